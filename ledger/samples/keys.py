"""Which sample key a record's key or a table's column stands for."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, cast

from msgspec import Raw

from ..codec import decode
from ..errors import BadInput, suggest
from .model import Sample, Tokens
from .spellings import folded

SAMPLE_KEYS = tuple(key for key in Sample.__struct_fields__ if key != "metadata")
HEADER_KEYS = (
    *("condition", "run", "track", "expected", "exchangeable"),
    *("purpose", "rigged", "cancelled", "finished"),
)
_GROUPS = ("tokens", "checks", "scores", "components", "metadata")
ABSENT = object()


@lru_cache(maxsize=4096)
def sample_key(given: str) -> str | None:
    """`task` for ` Task`, `checks.Ran` for `Checks.Ran`, and None for a key that is not ours."""
    if (key := folded(given)) in SAMPLE_KEYS:
        return key
    group, _, member = given.partition(".")
    group, member = folded(group), member.strip()
    if group == "tokens" and folded(member) in Tokens.__struct_fields__:
        member = folded(member)
    return f"{group}.{member}" if member and group in _GROUPS else None


def check_mapping(mapping: Mapping[str, str]) -> None:
    for key in mapping:
        if sample_key(key) is None and folded(key) not in HEADER_KEYS:
            raise BadInput(f"--map {key}=...: there is no such key. {suggest(key, SAMPLE_KEYS)}")


def column_named(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, in whatever letter case."""
    names = list(columns)
    if name in names:
        return name
    wanted = folded(name)
    return next((column for column in names if folded(column) == wanted), None)


def looked_up(record: Any, path: str) -> Any:
    """The value of a key, or of a dotted path into the record. Else `ABSENT`."""
    if isinstance(record, Raw):
        record = decode(bytes(record))
    if not isinstance(record, dict):
        return ABSENT
    fields = cast(dict[str, Any], record)
    if (column := column_named(path, fields)) is not None:
        return fields[column]
    head, _, rest = path.partition(".")
    return looked_up(fields[head], rest) if rest and head in fields else ABSENT


def split(
    record: Mapping[str, Any], mapping: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Values by our keys, the other keys, and values whose key another column has taken."""
    ours: dict[str, Any] = {}
    others: dict[str, Any] = {}
    displaced: dict[str, Any] = {}
    moved: set[str | None] = set()
    for key, path in mapping.items():
        value = record[path] if path in record else looked_up(record, path)
        if value is not ABSENT:
            ours[sample_key(key) or key] = value
            moved.add(column_named(path, record))
    for given, value in record.items():
        key = sample_key(given)
        if given in moved:
            continue
        if key is None:
            others[given] = value
        elif key in ours or (key != given and key in record and key not in moved):
            displaced[given] = value
        else:
            ours[key] = value
    return ours, others, displaced

"""From a JSON line or a dict to a sample and the body that is stored for it, and back."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, cast

import msgspec
from msgspec import Meta

from .. import limits
from ..codec import as_line, check_nesting, decode, encode
from ..errors import BadInput
from .credentials import without_credentials
from .headers import parse_header
from .keys import SAMPLE_KEYS, column_named, sample_key
from .loose import no_task, tidied
from .model import Header, Sample, Tokens, ToolCall
from .values import message

__all__ = ["parse_given", "parse_header", "parse_record", "read_body"]

_KEYS = frozenset(SAMPLE_KEYS)
_Name = Annotated[str, Meta(min_length=1)]

# Values of bounded depth, so that the decoder itself keeps the limit on nesting at no cost.
if TYPE_CHECKING:
    _Shallow = Any
else:
    _Shallow = _Scalar = str | int | float | bool | None
    for _ in range(4):
        _Shallow = _Scalar | list[_Shallow] | dict[str, _Shallow]


class _Tokens(Tokens, forbid_unknown_fields=True):
    pass


class _ToolCall(ToolCall, forbid_unknown_fields=True):
    arguments: _Shallow = None
    result: _Shallow = None
    error: str | bool | None = None
    state: _Shallow = None
    rows: _Shallow = None


if TYPE_CHECKING:
    _Line = _Body = Sample
else:

    class _Body(Sample, forbid_unknown_fields=True):
        """A stored body with none but our keys."""

        task: str | int
        metadata: Annotated[dict[str, Any], Meta(max_length=0)] = {}  # noqa: RUF012

    class _Line(_Body):
        """A line that needs no tidying, and so is stored as it came."""

        task: _Name | int
        language: _Name | None = None
        strategy: _Name | None = None
        family: _Name | None = None
        uuid: _Name | None = None
        run: _Name | None = None
        model: _Name | None = None
        checkpoint: _Name | None = None
        adapter: _Name | None = None
        time: _Name | None = None
        prompt: _Shallow = None
        output: _Shallow = None
        target: _Shallow = None
        tokens: _Tokens | None = None
        tool_calls: list[_ToolCall] = []  # noqa: RUF012


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_body = msgspec.json.Decoder(_Body).decode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
# Whether the last line had keys of its own. It picks which decoder to try, and changes no result.
_metadata_likely = False


def parse_record(
    record: bytes | dict[str, Any], mapping: Mapping[str, str] | None = None
) -> tuple[Sample, bytes] | Header:
    """A header, or a sample with its body: one line of native JSON that `read_body` reads back."""
    if not isinstance(record, bytes):
        return _parse_loose(record, mapping or {})
    if len(record) > limits.SAMPLE_BYTES:
        raise limits.too_large()
    if not mapping and 10 not in record:  # A body holds no newline.
        line = None
        if not _metadata_likely:
            try:  # noqa: SIM105 - `suppress` is too slow for this loop.
                line = _decode_line(record)
            except (ValueError, RecursionError):
                pass
        if line is None:
            line = _line_with_metadata(record)
        if line is not None and ((line.error is None and not line.components) or _is_tidy(line)):
            if type(line.task) is not str:
                line.task = str(line.task)
            return line, record
    parsed = _parse_loose(decode(record), mapping or {})
    if isinstance(parsed, Header) and b"Infinity" in record:
        return _parse_loose(json.loads(record), mapping or {})  # As a setting it has a meaning.
    return parsed


def parse_given(record: dict[str, Any]) -> tuple[Sample, bytes] | Header:
    """For a program's own values, which seldom need tidying, and so are tried as a line first."""
    return parse_record(encode(record) if record.keys() <= _KEYS else record)


def _is_tidy(line: Sample) -> bool:
    if line.error is not None and (line.status == "completed" or not message(line.error)):
        return False
    return all(right <= scored for right, scored in (line.components or {}).values())


def _line_with_metadata(record: bytes) -> Sample | None:
    global _metadata_likely
    try:
        fields = _decode_object(record)
        if (keys := _other_keys(tuple(fields))) is None:
            return None
        others = {key: fields.pop(key) for key in keys}
        line = msgspec.convert(fields, _Line)
    except (ValueError, RecursionError):
        return None
    _metadata_likely = bool(keys)
    if without_credentials(others, settings=False) != others:
        return None
    line.metadata = _metadata(others)
    return line


@lru_cache(maxsize=256)
def _other_keys(keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """The keys that are not ours, or None if one of them is ours in another spelling."""
    others = tuple(key for key in keys if key not in _KEYS)
    return None if any(map(sample_key, others)) else others


def _parse_loose(given: object, mapping: Mapping[str, str]) -> tuple[Sample, bytes] | Header:
    if not isinstance(given, dict):
        raise BadInput('a record must be a JSON object, such as {"task": "1", "correct": true}.')
    record = {str(key): value for key, value in cast(dict[Any, Any], given).items()}
    fields = tidied(record, mapping)
    if fields is None:
        if column_named("condition", record) is None:
            raise no_task(record)
        return parse_header(
            {key: item for key, item in record.items() if sample_key(key) != "task"}
        )
    text = encode(fields)
    if len(text) > limits.SAMPLE_BYTES:
        raise limits.too_large()
    stored, body = as_line(text)
    check_nesting(body)
    return _sample_of(stored), body


def read_body(body: bytes) -> Sample:
    """A stored sample. No rule for input applies here, so that old ledgers stay readable."""
    try:
        sample = _decode_body(body)
    except (ValueError, RecursionError):
        return _sample_of(decode(body))
    sample.task = str(sample.task)
    return sample


def _sample_of(stored: Any) -> Sample:
    if not isinstance(stored, dict):
        raise BadInput("a sample must be a JSON object.")
    fields = cast(dict[str, Any], stored)
    others = {key: fields.pop(key) for key in list(fields) if key not in _KEYS}
    if isinstance(fields.get("task"), int):
        fields["task"] = str(fields["task"])
    try:
        sample = msgspec.convert(fields, Sample)
    except msgspec.ValidationError as error:
        raise BadInput(f"{str(error).replace('`$.', '`')}. Correct the value.") from None
    sample.metadata = _metadata(others)
    return sample


def _metadata(others: dict[str, Any]) -> dict[str, Any]:
    """The keys that are not ours. Those of an object named `metadata` are among them."""
    if isinstance(others.get("metadata"), dict):
        return others.pop("metadata") | others
    return others

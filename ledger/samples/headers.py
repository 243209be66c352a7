"""A native header line, as people type it."""

import math
from collections.abc import Mapping
from typing import Any, cast, get_args

import msgspec

from ..codec import plain
from ..errors import BadInput
from ..limits import NESTING
from . import spellings
from .credentials import without_credentials
from .keys import HEADER_KEYS
from .model import Header, Purpose
from .spellings import folded
from .values import Rule, applied, json_object

_PURPOSES = {folded(purpose): purpose for purpose in get_args(Purpose)} | {"heldout": "held-out"}
_NAMED_FIELDS = ("model", "checkpoint", "adapter")
_CONDITION_FIELDS = (
    *(*_NAMED_FIELDS, "prompt", "languages", "tools", "thinking"),
    *("timeout", "settings", "sandbox", "evaluator", "scorer"),
)


def _condition(value: Any) -> dict[str, Any]:
    given = json_object(value)
    fields: dict[str, Any] = {}
    for key, item in given.items():
        field, dot, rest = key.partition(".")  # `--set` reaches into a field with a dot.
        if folded(field) in _CONDITION_FIELDS and folded(field) + dot + rest not in given:
            key = folded(field) + dot + rest
        if key in _NAMED_FIELDS and type(item) in (int, float):
            item = spellings.name(item)
        fields[key] = item
    return without_credentials(fields)


_RULES: dict[str, Rule] = {
    "condition": _condition,
    **dict.fromkeys(("run", "track", "rigged"), spellings.name),
    **dict.fromkeys(("exchangeable", "cancelled", "finished"), spellings.boolean),
    "expected": spellings.count,
    "published": lambda value: value,  # An export carries its harness's headline.
    "purpose": lambda value: spellings.choice(value, _PURPOSES, " or ".join(get_args(Purpose))),
}


def parse_header(record: Mapping[str, Any]) -> Header:
    """Keys that are no header keys are kept in `source`, unless they look like a mistake."""
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for given, value in plain(_spelt_out(record)).items():
        if (key := folded(given)) not in _RULES:
            _refuse_if_mistaken(given, record)
            others[given] = value
        elif (value := applied(key, _RULES[key], value)) is not None:
            fields[key] = value
    source = others["source"] if list(others) == ["source"] else others or None
    try:
        return msgspec.convert({**fields, "source": without_credentials(source)}, Header)
    except msgspec.ValidationError as error:
        raise BadInput(f"the header is not valid: {error}. Correct the value.") from None


def _spelt_out(value: Any, depth: int = 0) -> Any:
    """JSON would drop an infinite setting from the signature, and give a set any order."""
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, set | frozenset):
        value = sorted(cast(set[Any], value), key=repr)
    if isinstance(value, Mapping) and depth < NESTING:
        return {k: _spelt_out(v, depth + 1) for k, v in cast(Mapping[Any, Any], value).items()}
    if isinstance(value, list | tuple) and depth < NESTING:
        return [_spelt_out(item, depth + 1) for item in cast(list[Any], value)]
    return cast(Any, value)


def _refuse_if_mistaken(given: str, record: Mapping[str, Any]) -> None:
    from difflib import get_close_matches

    key = folded(given)
    if key in _CONDITION_FIELDS:
        raise BadInput(f"`{given}` is no header key. Move it inside `condition`.")
    missing = [known for known in HEADER_KEYS if known not in record]
    if close := get_close_matches(key, missing, n=1, cutoff=0.8):
        raise BadInput(f"`{given}` is no header key. Did you mean `{close[0]}`?")

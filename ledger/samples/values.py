"""Gives each sample key's value its one stored form."""

import re
from collections.abc import Callable
from typing import Any, cast

from ..codec import decode, encode
from ..errors import BadInput
from . import spellings
from .spellings import BOOLEANS, AmbiguousNumber, boolean, choice, count, folded, is_blank, number
from .times import iso_time

Rule = Callable[[Any], Any]

_STATUSES = {
    **dict.fromkeys(("completed", "complete", "done", "finished", "ok", "success"), "completed"),
    **dict.fromkeys(("timeout", "time_out", "timed_out", "timedout"), "timeout"),
    **dict.fromkeys(("error", "errored", "exception", "crashed"), "error"),
}
_VERDICTS = {
    **{word: "pass" if held else "fail" for word, held in BOOLEANS.items()},
    **dict.fromkeys(("partial", "partially_correct"), "partial"),
    **dict.fromkeys(("error", "errored"), "error"),
    "unscored": "unscored",
}
_FRACTION = re.compile(r"\s*(\d+)\s*(?:/|of)\s*(\d+)\s*")


def applied(key: str, rule: Rule, value: Any) -> Any:
    """The rule's result, or its refusal with the key's name."""
    try:
        return None if value is None else rule(value)
    except BadInput as error:
        raise BadInput(f"`{key}`: {error}") from None


def json_object(value: Any) -> dict[str, Any]:
    """An object, also one that a table's cell holds as text."""
    if is_blank(value):
        return {}
    found = decode(value) if isinstance(value, str) and value.lstrip()[0] == "{" else value
    if not isinstance(found, dict):
        raise BadInput(f'{spellings.shown(value)} is no object. Write it like {{"name": 1}}.')
    return cast(dict[str, Any], found)


def score(value: Any) -> float | None:
    """A score as a number. What is no number is None, and never 0."""
    try:
        found = number(value)
    except AmbiguousNumber:
        raise
    except BadInput:
        word = value.strip().lower() if isinstance(value, str) else ""
        return float(BOOLEANS[word]) if word in ("true", "false", "yes", "no") else None
    return found if found is not None and abs(found) <= 1e100 else None


def _each(rule: Rule) -> Rule:
    def apply(value: Any) -> dict[str, Any] | None:
        found = {key: applied(key, rule, item) for key, item in json_object(value).items()}
        return {key: item for key, item in found.items() if item is not None} or None

    return apply


def _fields(rules: dict[str, Rule]) -> Rule:
    def apply(value: Any) -> dict[str, Any] | None:
        kept: dict[str, Any] = {}
        for given, item in json_object(value).items():
            key = given if given in rules or folded(given) not in rules else folded(given)
            if (item := applied(key, rules.get(key, _same), item)) is not None:
                kept[key] = item
        return kept or None

    return apply


def _same(value: Any) -> Any:
    return value


def _component(value: Any) -> list[int] | None:
    if is_blank(value):
        return None
    pair: Any = value
    if isinstance(value, str):
        fraction = _FRACTION.fullmatch(value)
        pair = list(fraction.groups()) if fraction else decode(value)
    counts = [count(item) for item in cast(list[Any], pair)] if isinstance(pair, list) else []
    match counts:
        case [int(right), int(scored)] if right <= scored:
            return [right, scored]
        case [int(right), int(scored)]:
            raise BadInput(f"{right} right is more than {scored} scored. Write [right, scored].")
        case _:
            raise BadInput(f"{spellings.shown(value)} is no pair. Write [right, scored].")


def message(value: Any) -> str | None:
    if is_blank(value) or not value:
        return None
    if isinstance(value, str):
        return None if value.strip().lower() in ("false", "no", "0") else value
    return encode(value).decode()


def _exit_code(value: Any) -> int | None:
    found = number(value)
    return int(found) if isinstance(found, float) and found.is_integer() else cast(Any, found)


_tool_call = _fields(
    dict.fromkeys(("arguments", "result", "error", "state", "rows"), _same)
    | {"name": spellings.name, "exit_code": _exit_code, "seconds": number, "faulted": boolean}
)


def _tool_calls(value: Any) -> list[Any] | None:
    if is_blank(value):
        return None
    calls = decode(value) if isinstance(value, str) else value
    if not isinstance(calls, list):
        raise BadInput('this is no list. Write it like [{"name": "bash", "arguments": {}}].')
    return [_tool_call(call) or {} for call in cast(list[Any], calls)] or None


_token_counts = _fields(dict.fromkeys(("input", "output", "cache"), count))


def _tokens(value: Any) -> dict[str, Any] | None:
    if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
        raise BadInput(
            f'{spellings.shown(value)} does not say which tokens. Write it like {{"output": 1}}, '
            "or give --map tokens.output=tokens."
        )
    return _token_counts(value)


NAMES = ("task", "language", "strategy", "family", "uuid", "run", "model", "checkpoint", "adapter")
RULES: dict[str, Rule] = {
    **dict.fromkeys(NAMES, spellings.name),
    **dict.fromkeys(("prompt", "output", "target"), _same),
    **dict.fromkeys(("attempt", "escape_attempts", "breaches"), count),
    **dict.fromkeys(("replay", "correct"), boolean),
    **dict.fromkeys(("latency", "cost"), number),
    "status": lambda value: choice(value, _STATUSES, "completed, timeout or error"),
    "verdict": lambda value: choice(value, _VERDICTS, "pass, partial, fail or error"),
    "error": message,
    "time": lambda value: None if is_blank(value) else iso_time(str(value)),
    "checks": _each(boolean),
    "scores": _each(score),
    "components": _each(_component),
    "tokens": _tokens,
    "tool_calls": _tool_calls,
}

"""What the readers of harnesses' logs share: headers, grades and chat transcripts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import msgspec

from ..codec import decode, plain
from ..errors import BadInput, suggest
from ..samples.credentials import without_credentials
from ..samples.model import Header
from ..samples.times import seconds_of
from ..samples.verdicts import graded

Json = dict[str, Any]


def as_dict(value: Any) -> Json:
    return cast(Json, value) if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return cast(list[Any], value) if isinstance(value, list) else []


def as_number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) <= 1e100 else None


def total(values: Iterable[Any]) -> float | None:
    """The sum of the numbers among them, or None if there are none."""
    numbers = [number for number in map(as_number, values) if number is not None]
    return sum(numbers) if numbers else None


def numbers_in(fields: Any) -> dict[str, float | None]:
    found = {name: as_number(value) for name, value in as_dict(fields).items()}
    return {name: number for name, number in found.items() if number is not None}


def picked(fields: Mapping[str, Any], names: Iterable[str]) -> Json:
    return {name: fields[name] for name in names if name in fields}


def without(fields: Mapping[str, Any], names: Iterable[str]) -> Json:
    left_out = set(names)
    return {name: value for name, value in fields.items() if name not in left_out}


def stated(fields: Mapping[str, Any]) -> Json:
    """Without the keys that say nothing, which harnesses' versions write or leave out at will."""
    return {name: value for name, value in fields.items() if value not in (None, {}, "")}


def versioned(harness: str, version: Any) -> str:
    return f"{harness} {version}" if version else harness


def deciding_first(names: Iterable[str], primary: str | None) -> tuple[str, ...]:
    known = tuple(dict.fromkeys(names))
    if primary is None:
        return known
    if primary not in known:
        choices = f"Choose from: {', '.join(known)}." if known else suggest(primary, known)
        raise BadInput(f"--primary: there is no score {primary!r}. {choices}")
    return (primary, *(name for name in known if name != primary))


def grades(scores: Mapping[str, float | None], primary: str | None) -> Json:
    """A sample's `scores` and `verdict`."""
    return {"scores": scores, "verdict": graded(scores.get(primary or ""))}


def headline(name: str, value: Any, score: str | None = None, rows: Any = None) -> list[Json]:
    """A published figure, or none if the harness wrote no number."""
    if (number := as_number(value)) is None:
        return []
    return [{"name": name, "value": number, "score": score, "rows": rows}]


def header(harness: str, condition: Json, started: Any = None, **fields: Any) -> Header:
    """Checks the types of what a log says of itself, and drops its credentials."""
    for figure in fields.get("published", ()):
        if figure["score"] == fields["scores"][0]:
            figure["score"] = None
    return msgspec.convert(
        {
            "harness": harness,
            "track": harness,
            "exchangeable": True,
            **fields,
            "condition": stated(without_credentials(plain(condition))),
            "source": without_credentials(fields.get("source")),
            "started": moment(started),
        },
        Header,
    )


def moment(time: Any) -> float | None:
    """A start time only orders files, so one that cannot be read is as good as none."""
    try:
        return seconds_of(time) if isinstance(time, str) else as_number(time)
    except BadInput:
        return None


def text_of(content: Any) -> Any:
    """A message's text. Content that is all of other kinds, such as an image, stays as it is."""
    if not isinstance(content, list):
        return content
    parts = [as_dict(part) for part in as_list(content)]
    texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
    return "\n".join(texts) if texts else parts or ""


def last_answer(messages: Sequence[Json]) -> Any:
    said = (m.get("content") for m in reversed(messages) if m.get("role") == "assistant")
    return text_of(next(filter(None, said), None))


def tool_calls(messages: Sequence[Json]) -> list[Json]:
    """The assistant's calls in order, each with the reply that it got."""
    calls: list[Json] = []
    waiting: list[tuple[Any, Json]] = []
    for message in messages:
        if message.get("role") == "assistant":
            waiting = [_call(given) for given in as_list(message.get("tool_calls"))]
            calls += [call for _, call in waiting]
        elif message.get("role") == "tool" and waiting:
            wanted = message.get("tool_call_id") or message.get("id")
            index = next((i for i, (id_, _) in enumerate(waiting) if id_ == wanted), 0)
            _, call = waiting.pop(index)
            call["result"] = text_of(message.get("content"))
            if error := message.get("error"):
                call["error"] = as_dict(error).get("message") or error
    return calls


def _call(given: Any) -> tuple[Any, Json]:
    call = as_dict(parsed_if_json(given))
    function = call.get("function")
    named = as_dict(function) or call
    name = function if isinstance(function, str) else named.get("name")
    return call.get("id"), {"name": name, "arguments": parsed_if_json(named.get("arguments"))}


def parsed_if_json(value: Any) -> Any:
    """A model can write arguments that are no JSON. They then stay text."""
    try:
        return decode(value) if isinstance(value, str) else value
    except BadInput:
        return value

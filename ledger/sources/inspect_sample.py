"""One Inspect sample as a record of ours."""

from typing import Any, cast

import msgspec
from msgspec import Raw, Struct

from ..codec import as_line
from .harness import Json, as_dict, as_list, as_number, grades, text_of, tool_calls, total

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ATTACHMENT = "attachment://"


class _Sample(Struct):
    """All that we map. The events, which are most of a sample, are skipped."""

    id: str | int | float
    epoch: int = 1
    uuid: str | None = None
    input: Any = None
    target: Any = None
    messages: list[Json] | None = None
    output: Json | None = None
    scores: dict[str, Json] | None = None
    score: Json | None = None  # The first log format had one, without a name.
    error: Json | None = None
    model_usage: dict[str, Json] | None = None
    started_at: str | None = None
    total_time: float | None = None
    attachments: dict[str, Raw] | None = None

    def by_scorer(self) -> dict[str, Json]:
        return self.scores or ({"score": self.score} if self.score else {})


_decode_sample = msgspec.json.Decoder(_Sample).decode


def _decoded(text: bytes) -> _Sample:
    try:
        return _decode_sample(text)
    except (ValueError, RecursionError):
        return _decode_sample(as_line(text)[1])


def scores_of(text: bytes) -> Json:
    """A sample's scores by scorer, as Inspect wrote them."""
    return _decoded(text).by_scorer()


def named_values(scorer: str, given: Json) -> Json:
    """One scorer's values. A dict of them is several scores."""
    value = given.get("value")
    if isinstance(value, dict):
        return {f"{scorer}.{key}": item for key, item in cast(Json, value).items()}
    return {scorer: value}


def record_of(text: bytes, primary: str | None, model: str | None) -> Json:
    """`text` is a sample as JSON, `primary` the score that decides, `model` the one under test."""
    sample = _decoded(text)
    values = {
        name: _number(value)
        for scorer, given in sample.by_scorer().items()
        for name, value in named_values(scorer, given).items()
    }
    attachments = sample.attachments or {}
    record = {
        "task": sample.id,
        "attempt": max(sample.epoch - 1, 0),
        "uuid": sample.uuid,
        "prompt": _resolved(_prompt(sample.input), attachments),
        "output": _resolved(_output(sample.output or {}), attachments),
        "target": sample.target or None,
        **grades(values, primary),
        "latency": sample.total_time,
        "time": sample.started_at,
        "tool_calls": _resolved(tool_calls(sample.messages or []), attachments),
        **_usage(sample.model_usage or {}, model),
        "source": Raw(text),
    }
    if sample.error is not None:
        record["error"] = sample.error.get("message") or "error"
        record["status"] = "error" if record["verdict"] == "unscored" else "completed"
    return record


def _number(value: Any) -> float | None:
    """As Inspect reads a value, except that what it cannot read is no score, rather than 0."""
    if not isinstance(value, str):
        return as_number(value)
    if (known := _LETTERS.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        return as_number(float(value))
    except ValueError:
        return None


def _prompt(given: Any) -> Any:
    """Messages without their ids, which differ from run to run."""
    if not isinstance(given, list):
        return given
    return [{"role": m["role"], "content": _content(m.get("content"))} for m in as_list(given)]


def _content(content: Any) -> Any:
    parts = as_list(content)
    if all(part.get("type") == "text" for part in parts):
        return text_of(content)
    return [{"type": part["type"], part["type"]: part.get(part["type"])} for part in parts]


def _output(output: Json) -> Any:
    choices = as_list(output.get("choices"))
    text = text_of(as_dict(choices[0].get("message")).get("content")) if choices else None
    return "" if isinstance(text, list) else text  # Nothing but reasoning is no answer.


def _usage(by_model: dict[str, Json], model: str | None) -> Json:
    """What the model under test used. Other models in a sample are graders and simulated users."""
    used = [by_model[model]] if model in by_model else list(by_model.values())

    def sum_of(*names: str) -> float | None:
        return total(usage.get(name) for usage in used for name in names)

    tokens = {
        "input": sum_of("input_tokens"),
        "output": sum_of("output_tokens"),
        "cache": sum_of("input_tokens_cache_read", "input_tokens_cache_write"),
    }
    return {"tokens": tokens, "cost": sum_of("total_cost")}


def _resolved(value: Any, attachments: dict[str, Raw]) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        found = attachments.get(value.removeprefix(_ATTACHMENT))
        return value if found is None else msgspec.json.decode(found)
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in as_dict(value).items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in as_list(value)]
    return value

"""tau-bench: a JSON array of trials."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw

from ..codec import decode
from . import records
from .harness import (
    Json,
    as_dict,
    as_list,
    as_number,
    deciding_first,
    grades,
    header,
    last_answer,
    numbers_in,
    picked,
    tool_calls,
)
from .reader import Block, ReadOptions, Row, Source

_PARTS = ("r_actions", "r_outputs")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    tasks: set[str] = set()
    trials: set[str] = set()
    names = {"reward": None}
    spans = list(records.spans(source))
    for span in spans:
        with source.reading(span.start):
            row = span.value()
            tasks.add(str(row["task_id"]))
            trials.add(str(row["trial"]))
            names |= dict.fromkeys(_scores(row))
    scores = deciding_first(names, options.primary)
    condition = {"evaluator": "tau-bench", "scorer": {"name": scores[0], "harness": "tau-bench"}}
    yield "", header("tau-bench", condition, expected=len(tasks) * len(trials), scores=scores)
    yield from records.blocks(spans, partial(_record, scores[0]))


def reward_of(value: Any) -> float | None:
    """Both tau benchmarks count a reward within a millionth of 1 as success."""
    reward = as_number(value)
    return 1.0 if reward is not None and abs(reward - 1) <= 1e-6 else reward


def _scores(row: Json) -> dict[str, float | None]:
    parts = as_dict(as_dict(as_dict(row["info"]).get("reward_info")).get("info"))
    return {"reward": reward_of(row["reward"]), **numbers_in(picked(parts, _PARTS))}


def _record(primary: str, text: bytes) -> Json:
    row = decode(text)
    info, messages = as_dict(row["info"]), as_list(row["traj"])
    task = as_dict(info.get("task"))
    calls = tool_calls(messages)
    for call in calls:
        if str(call.get("result")).startswith("Error"):  # Its tools report failure in words.
            call["error"] = call["result"]
    actions = [
        {"name": action["name"], "arguments": action.get("kwargs", action.get("arguments"))}
        for action in as_list(task.get("actions"))
    ]
    return {
        "task": row["task_id"],
        "attempt": row["trial"],
        "prompt": task.get("instruction"),
        "output": last_answer(messages),
        "target": {"actions": actions, "outputs": as_list(task.get("outputs"))} if task else None,
        "status": "error" if info.get("error") else None,
        "error": info.get("error"),
        **grades(_scores(row), primary),
        "tool_calls": calls,
        "source": Raw(text),
    }

"""verifiers from 0.2 on: `traces.jsonl`, with an episode on each line, or in 0.2 a bare trace."""

import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw

from ..codec import decode
from . import companions, records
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
    stated,
    tool_calls,
    total,
    versioned,
)
from .reader import Block, ReadOptions, Row, Source

_LIMITS = ("max_turns", "max_input_tokens", "max_output_tokens", "max_total_tokens", "timeout")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    config = _config(source)
    spans = list(records.spans(source))
    names = {"reward": None}
    tasks: set[str] = set()
    example: Json = {}
    environment = None
    for span in spans:
        with source.reading(span.start):
            episode = span.value()
            traces = _policy_traces(episode)
            tasks.add(str(_task(episode)))
            names |= dict.fromkeys(_scores(traces))
            example = example or (traces[0] if traces else {})
            environment = environment or as_dict(episode.get("env")).get("id")
    scores = deciding_first(names, options.primary)
    taskset = stated(as_dict((as_dict(config.get("env")) or config).get("taskset")))
    environment = environment or taskset.get("id")
    limit = as_dict(config.get("select")).get("limit") or config.get("num_tasks") or 0
    each = config.get("num_rollouts")
    yield (
        "",
        header(
            "verifiers",
            _condition(example, stated({"id": environment, "taskset": taskset}), scores[0]),
            track=environment or "verifiers",
            expected=max(len(tasks), int(limit)) * int(each) if each else None,
            scores=scores,
            started=as_dict(example.get("timing")).get("start"),
            source=config or None,
        ),
    )
    yield from records.blocks(spans, partial(_record, scores[0]))


def _config(source: Source) -> Json:
    """The run's settings, wherever its version saves them."""
    if source.origin is None:
        return {}
    folder = source.origin.parent
    if (path := folder / "configs/resolved/eval.json").is_file():
        return as_dict(companions.rows_of(path)[0])
    if (path := folder / "config.toml").is_file():
        with companions.opened(path) as file:
            return tomllib.loads(file.path.read_text("utf-8"))
    return {}


def _condition(trace: Json, environment: Json, primary: str) -> Json:
    agent = as_dict(trace.get("agent"))
    agent = as_dict(agent.get("config")) or agent
    return {
        "model": agent.get("model"),
        "base_url": as_dict(agent.get("client")).get("base_url"),
        "environment": environment,
        "agent": stated(as_dict(agent.get("harness"))),
        "settings": stated(as_dict(agent.get("sampling"))),
        "limits": stated(picked(agent, _LIMITS)),
        "sandbox": as_dict(agent.get("runtime") or trace.get("runtime")).get("type"),
        "evaluator": versioned("verifiers", as_dict(trace.get("verifiers")).get("version")),
        "scorer": stated({"name": primary, "environment": environment}),
    }


def _policy_traces(episode: Json) -> list[Json]:
    """Judges and simulated users leave traces too, which are marked as not trainable."""
    traces: list[Json] = episode.get("traces", [episode])
    return [t for t in traces if as_dict(t.get("agent")).get("trainable", True)] or traces


def _task(episode: Json) -> Any:
    task = episode["task"]
    names = task["data"].get("id"), task["data"].get("idx"), task.get("key")
    return next((name for name in names if name is not None), None)


def _trace_scores(trace: Json) -> dict[str, float | None]:
    rewards = as_dict(trace.get("rewards"))
    # 0.2 stores a reward with its weight applied. A null one was never worked out.
    parts = {name: as_dict(given) or {"score": given} for name, given in rewards.items()}
    scores = numbers_in({name: part["score"] for name, part in parts.items()})
    reward = None
    if parts and len(scores) == len(parts):
        # Rounded, since weights of 0.7, 0.2 and 0.1 must add up to a pass.
        reward = round(sum(part["score"] * part.get("weight", 1) for part in parts.values()), 12)
    return numbers_in(trace.get("metrics")) | scores | numbers_in({"reward": reward})


def _scores(traces: list[Json]) -> dict[str, float | None]:
    """Where several agents play the policy, their mean."""
    values: dict[str, list[float]] = {}
    for trace in traces:
        for name, value in _trace_scores(trace).items():
            values.setdefault(name, []).append(value or 0)
    return {name: sum(found) / len(found) for name, found in values.items()}


def _record(primary: str, text: bytes) -> Json:
    episode = decode(text)
    traces = _policy_traces(episode)
    trace = traces[0] if traces else {}
    data, scores = episode["task"]["data"], _scores(traces)
    messages = [node["message"] for node in as_list(trace.get("nodes"))]
    usage = [as_dict(call.get("usage")) for t in traces for call in as_list(t.get("calls"))]
    errors = as_list(episode.get("errors")) or as_list(trace.get("errors"))
    failed = not episode.get("ok", not errors)  # A retry that succeeded keeps its errors.
    timed_out = episode.get("is_timeout") or trace.get("is_timeout")
    status = "timeout" if timed_out else "error" if failed else "completed"
    timing = as_dict(trace.get("timing"))
    span = as_dict(timing.get("agent") or timing.get("generation"))
    start, end = as_number(span.get("start")), as_number(span.get("end"))
    return {
        "task": _task(episode),
        "uuid": episode.get("id"),
        "prompt": data.get("prompt"),
        "output": trace.get("root_reply") or last_answer(messages),
        "target": data.get("answer"),
        "status": "completed" if "reward" in scores else status,
        "error": errors[-1].get("message") if failed and errors else None,
        **grades(scores, primary),
        "latency": max(end - start, 0) if start and end else None,
        "cost": total(used.get("cost") for used in usage),
        "tokens": {
            "input": total(used.get("prompt_tokens") for used in usage),
            "output": total(used.get("completion_tokens") for used in usage),
            "cache": total(used.get("cached_input_tokens") for used in usage),
        },
        "tool_calls": tool_calls(messages),
        "source": Raw(text),
    }

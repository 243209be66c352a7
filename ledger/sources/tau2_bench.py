"""tau2-bench: one JSON document of tasks and simulations."""

from collections.abc import Iterator
from functools import partial

from msgspec import Raw

from ..codec import decode
from ..errors import BadInput
from . import records
from .harness import (
    Json,
    as_dict,
    as_list,
    deciding_first,
    grades,
    header,
    last_answer,
    numbers_in,
    stated,
    tool_calls,
    total,
    versioned,
    without,
)
from .reader import Block, ReadOptions, Row, Source
from .spans import Span
from .tau_bench import reward_of

_MAPPED = ("git_commit", "num_trials", "user_info", "agent_info", "environment_info")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    fields = records.document(source)
    info = fields["info"].value()
    tasks = {str(task["id"]): task for task in (span.value() for span in fields["tasks"].items())}
    simulations = (
        list(fields["simulations"].items()) if "simulations" in fields else _beside(source)
    )
    names = {"reward": None}
    task_ids: list[str] = []
    for span in simulations:
        with span.source.reading(span.start):
            simulation = span.value()
            names |= dict.fromkeys(_scores(simulation))
            task_ids.append(str(simulation["task_id"]))
    scores = deciding_first(names, options.primary)
    started = fields["timestamp"].value() if "timestamp" in fields else None
    yield (
        "info",
        header(
            "tau2-bench",
            _condition(info, scores[0]),
            expected=len(tasks) * int(info.get("num_trials") or 1),
            scores=scores,
            started=started,
            source={"timestamp": started, "info": info},
        ),
    )
    samples = (([s], (tasks.get(id_, {}),)) for s, id_ in zip(simulations, task_ids, strict=True))
    yield from records.joined_blocks(samples, partial(_record, scores[0]))


def _beside(source: Source) -> list[Span]:
    """In its folder layout, each simulation is a file."""
    paths = sorted(source.origin.parent.glob("simulations/*.json")) if source.origin else []
    if not paths:
        raise BadInput("its folder `simulations` is not beside it. Copy the whole run's folder.")
    return [Span(Source(str(path), path, path), 0, path.stat().st_size) for path in paths]


def _condition(info: Json, primary: str) -> Json:
    agent, environment = as_dict(info.get("agent_info")), as_dict(info.get("environment_info"))
    return {
        "model": agent.get("llm"),
        "agent": agent.get("implementation"),
        "settings": agent.get("llm_args"),
        "user": stated(as_dict(info.get("user_info"))),
        "domain": environment.get("domain_name"),
        "prompt": environment.get("policy"),
        "tools": environment.get("tool_defs"),
        "simulation": stated(without(info, _MAPPED)),
        "sandbox": "none",
        "evaluator": versioned("tau2-bench", info.get("git_commit")),
        "scorer": {"name": primary, "harness": "tau2-bench"},
    }


def _scores(simulation: Json) -> dict[str, float | None]:
    graded = as_dict(simulation.get("reward_info"))
    return {"reward": reward_of(graded.get("reward")), **numbers_in(graded.get("reward_breakdown"))}


def _record(primary: str, task: Json, text: bytes) -> Json:
    simulation = decode(text)
    messages = as_list(simulation.get("messages"))
    usage = [as_dict(m.get("usage")) for m in messages if m.get("role") == "assistant"]
    criteria = as_dict(task.get("evaluation_criteria"))
    reason = simulation.get("termination_reason")
    broke = reason == "infrastructure_error" or (
        reason == "unexpected_error" and not simulation.get("reward_info")
    )
    return {
        "task": simulation["task_id"],
        "attempt": simulation.get("trial"),
        "uuid": simulation.get("id"),
        "prompt": task.get("user_scenario"),
        "output": last_answer(messages),
        "target": {**criteria, "outputs": as_list(criteria.get("communicate_info"))}
        if task
        else None,
        "status": "error" if broke else None,
        "error": reason if broke else None,
        **grades(_scores(simulation), primary),
        "latency": simulation.get("duration"),
        "time": simulation.get("start_time"),
        "cost": simulation.get("agent_cost"),
        "tokens": {
            "input": total(used.get("prompt_tokens") for used in usage),
            "output": total(used.get("completion_tokens") for used in usage),
        },
        "tool_calls": tool_calls(messages),
        "source": Raw(text),
    }

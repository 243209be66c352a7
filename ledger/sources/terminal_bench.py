"""Terminal-Bench 1: one JSON document of trials, described by the run's metadata beside it."""

import re
from collections.abc import Iterator

from msgspec import Raw

from ..codec import decode
from . import companions, records
from .harness import (
    Json,
    as_dict,
    deciding_first,
    grades,
    header,
    headline,
    moment,
    picked,
    stated,
    versioned,
)
from .reader import Block, ReadOptions, Row, Source

_ATTEMPT = re.compile(r"\.(\d+)-of-(\d+)(?:\.|$)")
_TIMEOUTS = ("agent_timeout", "test_timeout")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    fields = records.document(source)
    trials = list(fields.pop("results").items())
    log = {name: span.value() for name, span in fields.items()}
    summary = companions.summary_of(source, "Terminal-Bench metadata", "run_metadata")
    tasks: set[str] = set()
    attempts = 1
    for span in trials:
        with source.reading(span.start):
            trial = span.value()
            tasks.add(trial["task_id"])
            attempts = max(attempts, _attempt(trial)[1])
    condition = {
        "model": summary.get("model_name"),
        "agent": summary.get("agent_name"),
        "settings": summary.get("agent_kwargs"),
        "dataset": stated(picked(summary, ("dataset_name", "dataset_version"))),
        "evaluator": versioned("terminal-bench", summary.get("commit_hash")),
        "scorer": {"name": "resolved", "harness": "terminal-bench"},
    }
    rows = log["n_resolved"] + log["n_unresolved"] if "n_unresolved" in log else None
    yield (
        "",
        header(
            "terminal-bench",
            condition,
            run=log.get("id"),
            expected=max(max(len(tasks), summary.get("dataset_size") or 0) * attempts, rows or 0),
            scores=deciding_first(["resolved"], options.primary),
            started=summary.get("start_time"),
            published=headline("accuracy", log.get("accuracy"), rows=rows),
            source=log | stated({"run_metadata": summary}),
        ),
    )
    yield from records.blocks(trials, _record)


def _attempt(trial: Json) -> tuple[int | None, int]:
    """Which attempt this is, from 0, and of how many."""
    found = _ATTEMPT.findall(trial.get("trial_name") or "")
    return (max(int(found[-1][0]) - 1, 0), int(found[-1][1])) if found else (None, 1)


def _record(text: bytes) -> Json:
    trial = decode(text)
    resolved, mode = trial.get("is_resolved"), trial.get("failure_mode")
    tests = [result == "passed" for result in as_dict(trial.get("parser_results")).values()]
    started, ended = moment(trial.get("agent_started_at")), moment(trial.get("agent_ended_at"))
    record = {
        "task": trial["task_id"],
        "attempt": _attempt(trial)[0],
        "uuid": trial.get("id"),
        "prompt": trial.get("instruction"),
        **grades({"resolved": None if resolved is None else float(resolved is True)}, "resolved"),
        "components": {"tests": [sum(tests), len(tests)]} if tests else None,
        "latency": max(ended - started, 0) if started and ended else None,
        "time": trial.get("trial_started_at"),
        "tokens": {
            "input": trial.get("total_input_tokens"),
            "output": trial.get("total_output_tokens"),
        },
        "source": Raw(text),
    }
    if resolved is None:  # The tests never judged it.
        record |= {"status": "timeout" if mode in _TIMEOUTS else "error", "error": mode}
    return record

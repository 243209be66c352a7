"""Prime Intellect's verifiers: one rollout on each line, described by the metadata beside it."""

from collections.abc import Iterator
from functools import partial

from msgspec import Raw

from ..codec import decode
from . import companions, records, verifiers_traces
from .formats import are_traces, first_keys
from .harness import (
    Json,
    as_dict,
    as_list,
    as_number,
    deciding_first,
    grades,
    header,
    headline,
    last_answer,
    numbers_in,
    stated,
    tool_calls,
    versioned,
    without,
)
from .reader import Block, ReadOptions, Row, Source

_NO_SCORES = (
    *("id", "example_id", "task", "answer", "generation_ms", "scoring_ms", "total_ms"),
    *("is_completed", "is_truncated", "advantage"),
)


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    return (verifiers_traces.read if are_traces(first_keys(source)) else _read)(source, options)


def _read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    summary = companions.summary_of(source, "verifiers metadata", "metadata")
    span = records.first_record(source)
    first: Json = span.value() if span else {}
    averages = as_dict(summary.get("avg_metrics"))
    scores = deciding_first([*_scores(first), *averages], options.primary)
    environment = summary.get("env_id") or summary.get("env")
    examples, each = summary.get("num_examples"), summary.get("rollouts_per_example")
    planned = int(examples) * int(each) if examples and each and examples > 0 else None
    tools = (
        summary.get("tools")
        or first.get("tool_defs")
        or as_dict(first.get("info")).get("oai_tools")
    )
    condition = {
        "model": summary.get("model"),
        "base_url": summary.get("base_url"),
        "environment": stated({"id": environment, "args": summary.get("env_args")}),
        "settings": stated(as_dict(summary.get("sampling_args"))),
        "tools": [(as_dict(tool.get("function")) or tool).get("name") for tool in as_list(tools)],
        "evaluator": versioned("verifiers", as_dict(summary.get("version_info")).get("vf_version")),
        "scorer": stated(
            {"name": scores[0], "environment": environment, "args": summary.get("env_args")}
        ),
    }
    published = [
        figure
        for name in scores
        for figure in headline(
            f"avg_{name}",
            summary.get(f"avg_{name}", averages.get(name)),
            name,
            planned,
        )
    ]
    yield (
        "",
        header(
            "verifiers",
            condition,
            track=environment or "verifiers",
            expected=planned,
            scores=scores,
            started=summary.get("date"),
            published=published,
            source=summary or None,
        ),
    )
    # Early files have no ids, and hold each example's rollouts in a row.
    samples = (([s], (n // (each or 1),)) for n, s in enumerate(records.spans(source)))
    yield from records.joined_blocks(samples, partial(_record, scores[0]))


def _scores(row: Json) -> dict[str, float | None]:
    columns = numbers_in(without(row, _NO_SCORES))
    return {"reward": as_number(row["reward"])} | columns | numbers_in(row.get("metrics"))


def _record(primary: str, position: int, text: bytes) -> Json:
    row = decode(text)
    completion = row["completion"]
    messages, error = as_list(completion), row.get("error")
    usage = as_dict(row.get("token_usage"))
    return {
        "task": row.get("example_id", row.get("id", position)),
        "prompt": row["prompt"],
        "output": last_answer(messages) if messages else completion or None,
        "target": row.get("answer") if row.get("answer") != "" else None,
        # A rollout that raised is still given a reward. Without any, it was the error's fault.
        "status": "error" if error and not as_number(row["reward"]) else "completed",
        "error": as_dict(error).get("error_chain_str") or error,
        **grades(_scores(row), primary),
        "latency": _seconds(as_dict(row.get("timing")) or row) or None,  # 0 is "not measured".
        "tokens": {
            "input": _whole(usage, "input_tokens"),
            "output": _whole(usage, "output_tokens"),
        },
        "tool_calls": tool_calls(messages),
        "source": Raw(text),
    }


def _seconds(timing: Json) -> float | None:
    if (milliseconds := as_number(timing.get("generation_ms"))) is not None:
        return milliseconds / 1000
    return as_number(as_dict(timing.get("generation")).get("duration"))


def _whole(usage: Json, name: str) -> int | None:
    return None if (count := as_number(usage.get(name))) is None else round(count)

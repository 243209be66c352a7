from collections.abc import Iterator

import click

from ... import projections
from ...ledger.samples.model import ToolCall
from ...projections.browsing.samples import Shown, ShownSample, ShownVerdict
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table
from .runs import state_of


@command("evalledger show p17-r3 17")
@click.argument("run")
@click.argument("task", required=False)
@click.option("--limit", type=click.IntRange(0, 2**31), help="At most this many samples.")
def show(run: str, task: str | None, limit: int | None) -> Output:
    """A run's samples and every verdict that each has had. With a task, also their prompts,
    outputs and tool calls."""
    result = projections.show(open_ledger(), run, task, limit=limit)
    return Output(result, lambda: _lines(result, task is not None))


def _lines(result: Shown, in_full: bool) -> Iterator[str]:
    run = result.run
    yield from paragraph(
        f"{run.run} on track {run.track}: {run.correct}/{run.samples} correct; {state_of(run)}",
        tone="heading",
    )
    yield f"  signature: {words.short(result.signature)}"
    for name, value in result.condition.items():
        yield from paragraph(f"{name}: {words.value(value, 200)}", "  ")
    if in_full:
        for sample in result.samples:
            yield from ("", *_in_full(sample))
        return
    rescores = list(
        dict.fromkeys(v.rescore for s in result.samples for v in s.verdicts if v.rescore)
    )
    rows = [
        (
            s.task,
            s.language or "",
            s.strategy or "",
            s.attempt,
            ", ".join([s.verdicts[0].outcome, *_marks(s)]),
            *map({v.rescore: v.outcome for v in s.verdicts}.get, rescores),
        )
        for s in result.samples
    ]
    yield from (
        "",
        *table(("task", "language", "strategy", "attempt", "verdict", *rescores), rows, "attempt"),
    )
    if rescores:
        yield f"Verdicts of re-scores are {words.RETROSPECTIVE}."
    yield (
        "Name a task to see its prompts, outputs and tool calls." if rows else "It holds no sample."
    )


def _marks(sample: ShownSample) -> list[str]:
    marks = {
        sample.status: sample.status != "completed",
        "replay": sample.replay,
        "escape attempt": sample.escape_attempts,
        "breach": sample.breaches,
        "redacted": sample.redacted,
    }
    return [text for text, applies in marks.items() if applies]


def _in_full(sample: ShownSample) -> Iterator[str]:
    key = (f"task {sample.task}", sample.language, sample.strategy, f"attempt {sample.attempt}")
    yield heading(", ".join([*filter(None, key), *_marks(sample)]))
    for name in ("prompt", "output", "target", "error"):
        if (value := getattr(sample, name)) is not None:
            yield from _text(name, words.value(value))
    for call in sample.tool_calls:
        yield from _text("call", _call(call))
    for verdict in sample.verdicts:
        yield from _text("verdict", _verdict(verdict))


def _text(label: str, text: str) -> Iterator[str]:
    """Behind a bar, so that a sample's text cannot pass for a line of ours."""
    for number, line in enumerate(text.expandtabs(4).split("\n")):
        yield f"  {'' if number else label:<8}| {line}"


def _call(call: ToolCall) -> str:
    parts = [
        f"{call.name}({words.value(call.arguments, 400) if call.arguments is not None else ''})"
    ]
    for name in ("result", "error", "exit_code"):
        if (value := call[name]) is not None:
            parts.append(f"  {name}: {words.value(value, 400)}")
    return "\n".join(parts)


def _verdict(verdict: ShownVerdict) -> str:
    text = f"{verdict.outcome}, by {words.short(verdict.scorer)}"
    text += f" in {verdict.rescore} ({words.RETROSPECTIVE})" if verdict.rescore else ""
    text += ", retracted" if verdict.retracted else ""
    details = {
        "missed": ", ".join(name for name, held in verdict.checks.items() if not held),
        "scores": ", ".join(f"{name} {value:g}" for name, value in verdict.scores.items()),
        "components": words.shares(verdict.components),
        "flags": ", ".join(name for name, raised in verdict.flags.items() if raised),
        "note": verdict.note,
    }
    return "\n".join([text, *(f"  {name}: {said}" for name, said in details.items() if said)])

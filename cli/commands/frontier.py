from collections.abc import Iterator

import click

from ... import projections
from ...ledger.gates import Gate
from ...projections.folds.gate import Frontier
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph, width


@command("evalledger frontier --track euler --at-least 17")
@options.track
@click.option("--at-least", type=click.IntRange(0), metavar="N", help="Exit 1 below N.")
@options.at
@options.under
@options.gate
def frontier(
    track: str | None, at_least: int | None, at: str | None, under: str | None, gate: str | None
) -> Output:
    """How many problems, from the first and without a gap, are met under the current gate and
    setup. A what-if unlocks nothing, so --at-least never succeeds with one."""
    result = projections.frontier(open_ledger(), track, at=at, under=under, gate=gate)
    holds = at_least is None or result.reaches(at_least)
    return Output(result, lambda: frontier_lines(result), 0 if holds else 1)


def gate_lines(gate: Gate, lead: str) -> Iterator[str]:
    first, *rest = words.gate_lines(gate, lead)
    yield from paragraph(
        first.replace(",", ", ") if len(first) > width() else first, tone="heading"
    )
    yield from rest


def frontier_lines(result: Frontier) -> Iterator[str]:
    if result.retrospective:
        yield from paragraph(f"{words.RETROSPECTIVE}: {result.what_if}", tone="warning")
    yield from gate_lines(result.gate, f"frontier={result.frontier}")
    facts = [f"track {result.track}"]
    facts += (
        [f"condition {result.condition}"]
        if result.condition
        else ["no evaluation run yet (add one with `evalledger import FILE`)"]
    )
    if result.next is not None:
        needed = result.gate.consecutive_rounds
        facts.append(f"next is problem {result.next}, at streak {result.streak} of {needed}")
    elif result.frontier == result.gate.size:
        facts.append("every problem is met")
    if result.inherited:
        facts.append(f"{result.inherited} inherited from another checkpoint or adapter")
    yield from paragraph("; ".join(facts))
    if result.repair:
        yield from paragraph(
            f"{result.invalidated} invalidated: {result.repair} declared this scorer defective. "
            "Only fresh runs under another scorer promote again.",
            tone="warning",
        )
    if result.before_gate:
        yield from paragraph(
            f"History is older than this gate, which did not judge the first "
            f"{words.count(result.before_gate, 'run')}. `frontier --gate FILE` shows what it "
            "would have made of them."
        )

from collections.abc import Iterator
from typing import Any

import click

from ...ledger.scorers import load_scorer, parse_params
from ...projections.operations.rescoring import RescoreResult
from ...projections.operations.rescoring import rescore as run_rescore
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table
from .frontier import frontier_lines

_LISTED = 20


@command('evalledger rescore fixed.py:score --repair --reason "took any number"')
@click.argument("scorer")
@click.option("--repair", is_flag=True, help="Declare the track's scorer defective.")
@click.option("--second-opinion", is_flag=True, help="Leave the frontier as it is.")
@options.reason
@options.track
@click.option("--run", "runs", multiple=True, help="With --second-opinion: only these runs.")
@click.option("--replaces", metavar="SCORER", help="With --repair, if the track had several.")
@options.param
@options.jobs
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=16,
    show_default=True,
    help="Calls of an async scorer at once.",
)
@click.option(
    "--timeout", type=float, default=300, show_default=True, help="Seconds for one sample."
)
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to score on.")
@options.dry_run
def rescore(scorer: str, params: tuple[str, ...], concurrency: int, **rest: Any) -> Output:
    """Judge stored samples again with SCORER: a built-in, file.py:function or module:function.
    The new verdicts stand beside the old ones, and never promote. An interrupted re-score
    resumes."""
    loaded = load_scorer(scorer, parse_params(params), concurrency=concurrency)
    result = run_rescore(open_ledger(), loaded, **rest)
    return Output(result, lambda: rescore_lines(result))


def rescore_lines(result: RescoreResult) -> Iterator[str]:
    kind = f"repair of {words.short(result.replaces)}" if result.repair else "second opinion"
    scorer = f"{result.scorer_name} ({words.short(result.scorer)})"
    yield from paragraph(f"{result.rescore}: {kind}, by {scorer}", tone="heading")
    yield from paragraph(words.RETROSPECTIVE, tone="warning")
    yield f"correct before: {words.share((result.correct_before, result.samples))}"
    yield f"correct after:  {words.share((result.correct_after, result.samples))}"
    yield (
        f"{result.to_correct} became correct, {result.to_incorrect} became incorrect; the scorer "
        f"gave {words.count(result.errors, 'error')}"
    )
    if result.flips:
        rows = [
            (f.run, f.task, f.language or "", f.strategy or "", f.attempt, f.before, f.after)
            for f in result.flips[:_LISTED]
        ]
        header = ("run", "task", "language", "strategy", "attempt", "before", "after")
        yield from ("", *table(header, rows, "attempt"))
        if more := result.to_correct + result.to_incorrect - len(rows):
            yield f"... and {more:,} more. `evalledger show RUN` lists every verdict."
    if result.what_if and result.frontier:
        yield from ("", *frontier_lines(result.what_if))
        yield from ("", heading("The real frontier:"), *frontier_lines(result.frontier))
    if result.dry_run:
        yield from ("", "Dry run: nothing was appended.")
    elif not result.added:
        yield from ("", "The ledger held these verdicts already.")

from collections.abc import Iterator
from typing import Any

import click

from ...ledger.scorers import parse_params
from ...projections.diagnosing.mutating import Mutations
from ...projections.diagnosing.mutating import mutate as compute
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph, table


@command("evalledger mutate scorer.py:score mutations.py")
@click.argument("scorer")
@click.argument("mutations", metavar="MUTATIONS.py")
@options.track
@click.option("--run", "runs", multiple=True, help="Take samples from these runs only.")
@options.param
@click.option("--samples", default=100, show_default=True, help="Passing samples to break.")
@click.option(
    "--replace", metavar="REASON", help="Withdraw earlier mutations of these checks, as mistaken."
)
@click.option("--timeout", default=300.0, show_default=True, help="Seconds for one sample.")
@options.dry_run
def mutate(params: tuple[str, ...], **given: Any) -> Output:
    """Break stored samples that SCORER passes, and record whether each check notices. Each public
    function in MUTATIONS.py is named after a check, and changes the sample it is given so that
    this check should fail. Exits 1 on a blind check."""
    result = compute(open_ledger(), params=parse_params(params), **given)
    return Output(result, lambda: _lines(result), 0 if result.holds else 1)


def _lines(result: Mutations) -> Iterator[str]:
    scorer = f"{result.scorer_name} ({words.short(result.scorer)})"
    yield from paragraph(
        f"{scorer} on {words.count(result.samples, 'passing sample')}", tone="heading"
    )
    rows = [(each.name, each.caught, each.tried, each.status) for each in result.checks]
    yield from table(("check", "caught", "tried", "status"), rows, "caught tried")
    for each in result.checks:
        if each.missed:
            shown = ", ".join(f"{ref.run} {ref.task} #{ref.attempt}" for ref in each.missed[:3])
            yield from paragraph(f"{each.name} still passed, for example on {shown}.", tone="bad")
        for reason, count in each.no_proof.items():
            yield from paragraph(
                f"{each.name}: no proof from {words.count(count, 'sample')}, as {reason}."
            )
    if result.unmatched:
        yield from paragraph(
            f"Named after no check: {', '.join(result.unmatched)}.", tone="warning"
        )
    yield "Dry run: nothing was appended." if result.dry_run else "Recorded: `evalledger checks`."

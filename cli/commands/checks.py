from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from ...projections.diagnosing.proof import Check, Checks
from ...projections.diagnosing.proof import checks as compute
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph, table


@command("evalledger checks --max-age 7d")
@click.option("--track", help="Default: every track.")
@click.option("--scorer", help="Only this one: its name, or the start of its hash.")
@click.option("--max-age", metavar="7d", help="Also exit 1 on a check not proven this recently.")
def checks(**given: Any) -> Output:
    """Each check with its failures and its proof of life: proven if it failed wherever it was
    rigged to, blind if it passed there, else unproven. Exits 1 on a blind check."""
    result = compute(open_ledger(), **given)
    return Output(result, lambda: _lines(result), 0 if result.holds else 1)


def _lines(result: Checks) -> Iterator[str]:
    if not result.checks:
        yield from paragraph(
            "No check is recorded. A harness's own scores are none: checks come from a sample's "
            "`correct` or `checks`, or from a scorer, as in `evalledger import FILE --scorer "
            "SCORER` and `evalledger rescore`."
        )
        return
    for _, grouped in groupby(result.checks, lambda check: (check.scorer, check.tracks)):
        listed = list(grouped)
        first = listed[0]
        name = f"{first.scorer_name} ({words.short(first.scorer)})" if first.scorer else "no scorer"
        retired = "; no longer in use" if first.retired else ""
        yield from paragraph(f"{name} on {', '.join(first.tracks)}{retired}", tone="heading")
        header = ("check", "failed", "scored", "status", "caught", "proven")
        yield from table(header, map(_row, listed), "failed scored caught")
        for check in listed:
            yield from _misses(check)
        yield ""
    if any(check.status == "unproven" or check.stale for check in result.checks):
        yield from paragraph(
            "To prove a check, run `evalledger mutate SCORER MUTATIONS.py`, or record a run of "
            "purpose `rigged`."
        )
    if result.holds:
        recent = "" if result.max_age is None else ", and each was proven recently enough"
        yield from paragraph(f"No check in use is known to be blind{recent}.", tone="good")
    else:
        stale = "" if result.max_age is None else ", or not proven recently enough"
        yield from paragraph(f"A check is blind{stale}.", tone="bad")


def _row(check: Check) -> tuple[object, ...]:
    standing = [sign for sign in check.evidence if not sign.withdrawn]
    caught = sum(sign.caught for sign in standing), sum(sign.tried for sign in standing)
    return (
        check.name,
        check.failed,
        check.scored,
        check.status + (", stale" if check.stale and check.proven_at else ""),
        words.share(caught) if caught[1] else "",
        words.moment(check.proven_at) if check.proven_at else "",
    )


def _misses(check: Check) -> Iterator[str]:
    for sign in check.evidence:
        if not sign.tried and sign.source != "mutate":
            yield from paragraph(f"{sign.source} is rigged for {check.name}, but never scored it.")
        elif missed := sign.tried - sign.caught:
            withdrawn = " (since withdrawn)" if sign.withdrawn else ""
            yield from paragraph(
                f"{check.name} passed {missed} of {sign.tried} broken samples in {sign.source}"
                f"{withdrawn}.",
                tone="warning",
            )

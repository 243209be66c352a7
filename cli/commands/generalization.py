from collections.abc import Iterator

import click

from ... import projections
from ...projections.comparing.transfer import Generalization, Transfer
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph

_LISTED = 10


@command("evalledger generalization --track euler")
@click.option("--track", help="Default: every track.")
def generalization(track: str | None) -> Output:
    """Results of future, variants, held-out and transfer runs, apart from mastery and from each
    other. A future result counts first attempts on tasks that nothing touched before."""
    result = projections.generalization(open_ledger(), track)
    return Output(result, lambda: _lines(result))


def _lines(result: Generalization) -> Iterator[str]:
    if not result.results:
        yield from paragraph(
            "There is no evidence of generalization: a frontier shows mastery of what was "
            "practised, and no more. Add some: `evalledger import FILE --purpose held-out`, or "
            "future, variants or transfer."
        )
        return
    for each in result.results:
        yield from (*_result(each), "")
    missing = f" No evidence of: {', '.join(result.missing)}." if result.missing else ""
    yield from paragraph(f"These are apart from mastery, and are never added up.{missing}")


def _result(each: Transfer) -> Iterator[str]:
    model = " ".join(filter(None, (each.model or "unknown model", each.checkpoint, each.adapter)))
    yield from paragraph(f"{each.purpose}: {model}, track {each.track}", tone="heading")
    more = f", and {len(each.runs) - _LISTED:,} more" if each.runs[_LISTED:] else ""
    yield from paragraph(", ".join(each.runs[:_LISTED]) + more, "  from ")
    if each.attempts:
        kind = "first attempts" if each.purpose == "future" else "attempts"
        yield from paragraph(
            f"{words.share((each.correct, each.attempts))} {kind} on "
            f"{words.count(each.tasks, 'task')}: {words.rate(each.pass_at_1)} "
            f"{words.interval(each.interval)}",
            "  ",
        )
    else:
        yield "  no sample counts"
    if each.languages:
        yield from paragraph(words.shares(each.languages), "  ")
    if each.contaminated:
        listed = ", ".join(f"{c.task} ({c.by})" for c in each.contaminated[:_LISTED])
        more = len(each.contaminated) - _LISTED
        listed += f", and {more:,} more in --json" if more > 0 else ""
        yield from paragraph(listed, "  contaminated, left out: ", "warning")
    if each.contamination == "unknown":
        yield from paragraph("contamination is unknown", "  ", "warning")
    for note in each.notes:
        yield from paragraph(note, "  note: ")

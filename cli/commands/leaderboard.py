from collections.abc import Iterator

import click

from ... import projections
from ...projections.comparing.ranking import Leaderboard, Standing
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph, table


@command("evalledger leaderboard --track gsm8k")
@click.option("--track", help="Default: every track, each ranked apart.")
@click.option("--like", metavar="RUN", help="Rank on this run's tasks and scorer.")
@options.under
def leaderboard(track: str | None, like: str | None, under: str | None) -> Output:
    """A row for each signature. Only complete runs that share their tasks and scorer are ranked;
    the rest are listed with the reason."""
    result = projections.leaderboard(open_ledger(), track, like=like, under=under)
    return Output(result, lambda: _lines(result))


def _lines(result: Leaderboard) -> Iterator[str]:
    if result.retrospective:
        yield from paragraph(f"{words.RETROSPECTIVE}: under {result.under}", tone="warning")
    if not (result.rows or result.unranked):
        yield "No evaluation run yet. Add one: `evalledger import FILE`."
    for number, track in enumerate(sorted({row.track for row in result.rows + result.unranked})):
        yield from [""] * bool(number)
        ranked = [row for row in result.rows if row.track == track]
        on = ": nothing to rank"
        if ranked:
            on = f", on the {words.count(ranked[0].tasks, 'task')} of run {ranked[0].runs[0]}"
        yield from paragraph(f"track {track}{on}", tone="heading")
        rows = [
            (row.rank, _name(row), *_figures(row), words.interval(row.interval), _notes(row, place))
            for place, row in enumerate(ranked)
        ]
        header = "rank", "model", "correct", "pass@1", "95%", "note"
        yield from table(header, rows, "rank correct pass@1")
        rest = [
            (_runs(row), _name(row), *_figures(row), row.reason)
            for row in result.unranked
            if row.track == track
        ]
        yield from [""] * bool(rest and ranked)
        header = "not ranked", "model", "correct", "pass@1", "reason"
        yield from table(header, rest, "correct pass@1")


def _name(row: Standing) -> str:
    return " ".join(filter(None, (row.model or row.runs[0], row.checkpoint, row.adapter)))


def _runs(row: Standing) -> str:
    return row.runs[0] + (f" +{len(row.runs) - 1}" if row.runs[1:] else "")


def _figures(row: Standing) -> tuple[str, str]:
    return words.share((row.correct, row.attempts)), words.rate(row.pass_at_1)


def _notes(row: Standing, place: int) -> str:
    others = [name for name in row.differs if name not in ("model", "checkpoint", "adapter")]
    notes = {
        "within noise of 1": place and not row.behind_first,
        f"other {', '.join(others)}": others,
        words.count(row.errors, "error"): row.errors,
    }
    return "; ".join(text for text, applies in notes.items() if applies)

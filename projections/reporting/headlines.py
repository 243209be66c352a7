"""Sets a harness's own headline beside ours, and works out why they differ."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import fsum, isclose

from ...ledger.samples.model import Published
from ..folds.catalog import RunState
from ..folds.tally import Cell, Tally, total
from .figures import Headline


def headlines(run: RunState, cells: Sequence[Cell], score: str | None) -> list[Headline]:
    """For the score that decides, or for `score` if the cells are under that one."""
    published = run.sealed.published if run.sealed else ()
    return [_explained(run, each, cells, score) for each in published if each.score == score]


def _explained(
    run: RunState, published: Published, cells: Sequence[Cell], score: str | None
) -> Headline:
    tally = total(cells)
    ours = tally.correct / tally.attempts if tally.attempts > tally.unscored else None
    causes: list[str] = []
    planned = published.rows or run.opened.expected
    if planned and planned > run.samples:
        causes.append(f"the file holds {run.samples} of the {planned} samples (trimmed rows)")
    agrees = ours is not None and _close(ours, published.value)
    if ours is not None and not agrees and not causes:
        causes = _conventions(published.value, cells, tally, score)
    return Headline(run.name, published.name, published.value, ours, agrees and not causes, causes)


def _conventions(value: float, cells: Sequence[Cell], tally: Tally, score: str | None) -> list[str]:
    """The fewest departures from correct / attempts that reproduce the published value."""
    tasks: dict[str, Tally] = defaultdict(Tally)
    for cell in cells:
        tasks[cell.task].add(cell.tally)
    left_out = tally.errors + tally.timeouts + tally.unscored
    credits = [None, *([score] if score else tally.scores)]
    options = sorted(
        product(credits, (False, True), (False, True), (False, True)),
        key=lambda option: sum(map(bool, option)),
    )
    for credit, dropped, by_task, percent in options:
        parts = [_part(each, credit, dropped) for each in (tasks.values() if by_task else [tally])]
        rates = [earned / count for earned, count in parts if count]
        if rates and _close(fsum(rates) / len(rates) * (100 if percent else 1), value):
            said = (
                (credit, "it averages scores, so gives partial credit"),
                (dropped, f"it has {left_out} errors and unscored samples left out"),
                (by_task, "it is a mean over tasks, whose attempts differ in number"),
                (percent, "it is a percentage"),
            )
            return [cause for applies, cause in said if applies]
    if value == 0:
        return ["it is a placeholder 0 that does not describe the rows"]
    return ["it does not follow from the rows: a metric of its own, or a summary of other rows"]


def _part(tally: Tally, credit: str | None, dropped: bool) -> tuple[float, int]:
    judged = tally.attempts - tally.errors - tally.timeouts - tally.unscored
    if credit is None:
        return tally.correct, judged if dropped else tally.attempts
    values = tally.scores.get(credit, [])
    return fsum(values), len(values) if dropped else tally.attempts


def _close(ours: float, published: float) -> bool:
    """Equal to the digits that were published, if those are three or more."""
    digits = len(repr(published).partition(".")[2])
    return isclose(ours, published, abs_tol=1e-9) or (
        digits >= 3 and round(ours, digits) == published
    )

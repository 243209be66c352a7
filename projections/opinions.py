"""Whose verdicts a figure rests on: the original ones, a re-score's, or a harness's other score."""

from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import structs

from ..ledger.errors import NotFound, suggest
from ..ledger.events import VerdictRecorded
from ..ledger.samples.verdicts import graded
from .cache.views import Views
from .folds.catalog import RescoreState, RunState
from .folds.rounds import Count, counts_of
from .folds.tally import Cell


class Opinion:
    """The original verdicts. Subclasses are what `--under` names, and are never blended in."""

    name: str | None = None
    _number = 0  # Of the re-score.
    _regrade: Callable[[VerdictRecorded], VerdictRecorded] | None = None

    def __init__(self, views: Views) -> None:
        self.views = views

    def covers(self, run: RunState) -> bool:
        return True

    def cells(self, run: RunState) -> list[Cell]:
        return self.views.cells(run.number, self._number)

    def counts(self, run: RunState, tasks: Sequence[str] | None = None) -> list[Count]:
        return self.views.counts(run.number, self._number, tasks)

    def together(self, runs: Sequence[RunState]) -> list[Cell]:
        """The runs' cells, in which a sample is reused only if one of these runs held it first."""
        numbers = {run.number for run in runs}
        return [
            cell
            for run in runs
            for cell in (self._from_events(run, numbers) if run.reused else self.cells(run))
        ]

    def _from_events(self, run: RunState, among: set[int] | None = None) -> list[Cell]:
        from ..ledger.runs.summary import check_intact
        from .cache.reuse import cells_from_events, origins_of

        views, count = self.views, run.samples
        check_intact(views.store, run.opened, count, run.sealed)
        if self._number:
            count = sum(each[5] for each in self.counts(run))
        origins = origins_of(views.db, run, among) if run.reused else {}
        return cells_from_events(
            views.store, run.number, self._number, count, origins, self._regrade
        )


class Rescored(Opinion):
    def __init__(self, views: Views, rescore: RescoreState) -> None:
        super().__init__(views)
        self.rescore, self.name, self._number = rescore, rescore.name, rescore.number

    @cached_property
    def _runs(self) -> set[int]:
        return {run for run, _ in self.rescore.started.runs}

    def covers(self, run: RunState) -> bool:
        return run.number in self._runs


class OtherScore(Opinion):
    """A sample that lacks the score is unscored under it."""

    def __init__(self, views: Views, score: str) -> None:
        super().__init__(views)
        self.name = self._score = score
        self._regrade = lambda v: structs.replace(v, outcome=graded(v.scores.get(score)))

    def covers(self, run: RunState) -> bool:
        return any(self._score in cell.tally.scores for cell in self.views.cells(run.number))

    def cells(self, run: RunState) -> list[Cell]:
        return self._from_events(run)

    def counts(self, run: RunState, tasks: Sequence[str] | None = None) -> list[Count]:
        return counts_of(self.cells(run))


def opinion_under(views: Views, name: str | None, runs: Sequence[RunState]) -> Opinion:
    """What `--under` names, which must cover at least one of the runs."""
    if name is None:
        return Opinion(views)
    rescore = views.rescore(name)
    if rescore and rescore.retracted:
        raise NotFound(f"{name} was retracted. `evalledger scorers` lists those that stand.")
    opinion = Rescored(views, rescore) if rescore else OtherScore(views, name)
    if any(map(opinion.covers, runs)):
        return opinion
    if rescore:
        raise NotFound(f"{name} covers none of these runs. `evalledger scorers` lists its track.")
    known = {each.name for each in views.rescores() if not each.retracted}
    known.update(n for run in runs for cell in views.cells(run.number) for n in cell.tally.scores)
    raise NotFound(f"--under: {name!r} is no re-score or score. {suggest(name, sorted(known))}")

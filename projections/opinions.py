"""Whose verdicts a figure rests on: the original ones, a re-score's, or a harness's other score."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from ..ledger.errors import NotFound, suggest
from ..ledger.samples.verdicts import graded
from .cache.views import Views
from .folds.catalog import RescoreState, RunState
from .folds.rounds import Count, counts_of
from .folds.tally import Cell, cells_of


class Opinion:
    """The original verdicts. Subclasses are what `--under` names, and are never blended in."""

    name: str | None = None

    def __init__(self, views: Views) -> None:
        self.views = views

    def covers(self, run: RunState) -> bool:
        return True

    def cells(self, run: RunState) -> list[Cell]:
        return self.views.cells(run.number)

    def counts(self, run: RunState, tasks: Sequence[str] | None = None) -> list[Count]:
        return self.views.counts(run.number, 0, tasks)


class Rescored(Opinion):
    def __init__(self, views: Views, rescore: RescoreState) -> None:
        super().__init__(views)
        self.rescore, self.name = rescore, rescore.name

    @cached_property
    def _runs(self) -> set[int]:
        return {run for run, _ in self.rescore.started.runs}

    def covers(self, run: RunState) -> bool:
        return run.number in self._runs

    def cells(self, run: RunState) -> list[Cell]:
        return self.views.cells(run.number, self.rescore.number)

    def counts(self, run: RunState, tasks: Sequence[str] | None = None) -> list[Count]:
        return self.views.counts(run.number, self.rescore.number, tasks)


class OtherScore(Opinion):
    """A sample that lacks the score is unscored under it."""

    def __init__(self, views: Views, score: str) -> None:
        super().__init__(views)
        self.name = self._score = score

    def covers(self, run: RunState) -> bool:
        return any(self._score in cell.tally.scores for cell in self.views.cells(run.number))

    def cells(self, run: RunState) -> list[Cell]:
        from .cache.reuse import origins_of
        from .cache.windows import stored_range

        origins = origins_of(self.views.db, run) if run.reused else {}
        cells: list[Cell] = []
        for first in range(1, run.samples + 1, 10_000):
            last = min(run.samples, first + 9_999)
            samples, originals = stored_range(self.views.store, run.number, first, last)
            verdicts = [
                structs.replace(v, outcome=graded(v.scores.get(self._score))) for v in originals
            ]
            owners = [origins.get(version, 0) for version in range(first, last + 1)]
            cells += cells_of(run.number, samples, verdicts, None, originals, owners)
        return cells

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

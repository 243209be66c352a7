"""All that a comparison needs of one run, whether it comes from a ledger or from a receipt."""

from collections.abc import Iterable
from collections.abc import Set as AbstractSet

from msgspec import Struct

from ...ledger.runs.summary import Summary
from ..folds.catalog import RescoreState, RunState, TrackState
from ..folds.tally import Cell, Tally

CellKey = tuple[str, str, str]  # Task, language, strategy.
Grid = dict[CellKey, Cell]


class Side(Struct, frozen=True):
    run: RunState
    track: TrackState
    summary: Summary  # Recomputed from the stored events.
    draws: AbstractSet[bytes]  # The digests of its samples' uuids.
    original: list[Cell]
    judged: list[Cell]  # Under the verdicts that are compared: `original`, unless asked otherwise.
    rescore: RescoreState | None = None
    rescored_digest: str | None = None  # Of that re-score's verdicts on this run, recomputed.

    @property
    def repair(self) -> str | None:
        """The repair that declared defective the scorer whose verdicts these are."""
        scorer = self.rescore.started.scorer if self.rescore else self.run.opened.scorer
        return self.track.repair_of(scorer)

    @property
    def wholly_judged(self) -> bool:
        finished = not self.rescore or (self.rescore.finished and not self.rescore.retracted)
        return bool(finished) and attempts_of(self.judged) == attempts_of(self.original)


def grid_of(cells: Iterable[Cell]) -> Grid:
    """One cell for each key, without replays, which are evidence for a gate and nothing else."""
    grid: Grid = {}
    for cell in cells:
        if cell.replay:
            continue
        key = cell.task, cell.language, cell.strategy
        if (held := grid.setdefault(key, cell)) is not cell:
            both = Tally().extend(held.tally).extend(cell.tally)
            grid[key] = Cell(held.run, *key, min(held.family, cell.family), False, 0, 0, both)
    return grid


def attempts_of(cells: Iterable[Cell]) -> int:
    return sum([cell.tally.attempts for cell in cells])


def stated_digest(rescore: RescoreState, run: int) -> str | None:
    """What a finished re-score says of its verdicts on a run."""
    digests = rescore.finished.verdict_digests if rescore.finished else ()
    numbers = [number for number, _ in rescore.started.runs]
    return dict(zip(numbers, digests, strict=False)).get(run)

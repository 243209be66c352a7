"""Which runs may be pooled, and which of their cells count."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...ledger.errors import NotFound
from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.tally import Cell
from .figures import cell_key


def chosen_runs(views: Views, names: Sequence[str], track: str | None) -> list[RunState]:
    """The runs that are named, or else all that count, in the order of their opening."""
    if track is not None:
        views.track(track)
    if not names:
        return [run for run in views.runs(track) if run.counts]
    runs = sorted(
        {run.number: run for run in map(views.run, names)}.values(), key=lambda r: r.number
    )
    for run in runs:
        if track not in (None, run.opened.track):
            raise NotFound(f"run {run.name!r} is on track {run.opened.track!r}. Leave out --track.")
    return runs


def pools_of(runs: Iterable[RunState]) -> list[list[RunState]]:
    """A pool has one track, purpose and condition. A copy or an anonymous run is on its own."""
    pools: dict[object, list[RunState]] = defaultdict(list)
    for run in runs:
        o = run.opened
        alone = run.number if run.copy_of else None
        pools[o.track, o.purpose, o.condition, o.signature, o.setup, o.rigged, alone].append(run)
    return list(pools.values())


def pooled_once(cells: Sequence[Cell]) -> list[Cell]:
    """Without the reused samples that another of these cells holds too."""
    runs = {cell.run for cell in cells}
    return [cell for cell in cells if cell.origin not in runs]


def estimator_obstacle(
    track: TrackState, runs: Sequence[RunState], cells: Sequence[Cell]
) -> str | None:
    """Why the attempts of a cell cannot be taken for independent draws, if they cannot."""
    if not all(run.opened.exchangeable for run in runs):
        return "a run is not declared exchangeable"
    gates = {
        run.number: track.gates[run.gate].gate
        for run in runs
        if run.gate is not None and run.opened.purpose == "evaluation"
    }
    judged: dict[object, int] = {}
    for cell in cells if len(gates) > 1 else ():
        is_round = cell.run in gates and gates[cell.run].index(cell.task) is not None
        if is_round and judged.setdefault(cell_key(cell), cell.run) != cell.run:
            return "a cell pools several rounds judged by a gate, which stops when they pass"
    return None

"""Samples whose `uuid` their track already holds, as after a harness's retry.

That is rare, so cells are first counted as if it never happened, and a run is counted again here.
"""

import sqlite3
from collections.abc import Callable, Container

from ...ledger import streams
from ...ledger.events import VERDICT, VerdictRecorded, decode_verdicts
from ...ledger.store.base import Store
from ..folds.catalog import RunState
from ..folds.tally import Cell, cells_of
from .windows import cell_row, stored_range

_CLASH = (
    "FROM draws later JOIN draws first "
    "ON first.uuid = later.uuid AND first.position < later.position"
)
_PAGE = 10_000


def newly_clashing(db: sqlite3.Connection, after: int) -> set[int]:
    return {
        run
        for (run,) in db.execute(f"SELECT later.run {_CLASH} WHERE later.position > ?", (after,))
    }


def borrowers(db: sqlite3.Connection, run: int) -> set[int]:
    return {
        later for (later,) in db.execute(f"SELECT later.run {_CLASH} WHERE first.run = ?", (run,))
    }


def origins_of(
    db: sqlite3.Connection, run: RunState, among: Container[int] | None = None
) -> dict[int, int]:
    """The versions of a run's reused samples, each with the run that held it first."""
    rows = db.execute(
        f"SELECT later.version, first.run {_CLASH} JOIN run_states r ON r.number = first.run "
        "WHERE later.position BETWEEN ? AND ? AND later.run = ? AND r.track = ? AND r.counts "
        "ORDER BY first.position DESC",
        (run.first, run.last, run.number, run.opened.track),
    )
    return (
        {} if run.opened.copy_of else dict(row for row in rows if among is None or row[1] in among)
    )


def cells_from_events(
    store: Store,
    run: int,
    rescore: int,
    count: int,
    origins: dict[int, int],
    regrade: Callable[[VerdictRecorded], VerdictRecorded] | None = None,
) -> list[Cell]:
    """The cells of a run's first `count` samples, without their positions."""
    cells: dict[tuple[object, ...], Cell] = {}
    for first in range(1, count + 1, _PAGE):
        last = min(count, first + _PAGE - 1)
        samples, originals = stored_range(store, run, first, last)
        verdicts = list(map(regrade, originals)) if regrade else originals
        if rescore:
            verdicts = decode_verdicts(
                store.states(streams.verdicts(run, rescore), VERDICT, first, last)
            )
        owners = [origins.get(version, 0) for version in range(first, last + 1)]
        before = None if verdicts is originals else originals
        for cell in cells_of(run, samples, verdicts, None, before, owners):
            if (held := cells.setdefault((*_dimensions(cell), cell.origin), cell)) is not cell:
                held.tally.extend(cell.tally)
    return list(cells.values())


def _dimensions(cell: Cell) -> tuple[object, ...]:
    return cell.task, cell.language, cell.strategy, cell.family, cell.replay


def recount(db: sqlite3.Connection, store: Store, run: RunState) -> None:
    origins = origins_of(db, run)
    if not (origins or run.reused):
        return
    run.reused = len(origins)
    dimensions = "task, language, strategy, family, replay"
    sql = (
        f"SELECT min(position), {dimensions} FROM tallies WHERE run = ? AND rescore = 0 "
        f"GROUP BY {dimensions}"
    )
    positions = {tuple(key): position for position, *key in db.execute(sql, (run.number,))}
    sql = "SELECT rescore, sum(attempts) FROM tallies WHERE run = ? GROUP BY rescore"
    for rescore, count in db.execute(sql, (run.number,)).fetchall():
        cells = cells_from_events(store, run.number, rescore, count, origins)
        for cell in () if rescore else cells:
            cell.position = positions[_dimensions(cell)]
        db.execute("DELETE FROM tallies WHERE run = ? AND rescore = ?", (run.number, rescore))
        rows = [cell_row(cell, rescore) for cell in cells]
        db.executemany("INSERT INTO tallies VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", rows)

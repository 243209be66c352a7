"""The gate's fold, kept in the cache so that a new round costs the same however old the track."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from ..folds.catalog import DeclaredGate, RunState, TrackState
from ..folds.gate import Key, Past, Stretch, advance, in_order, judge
from .views import Views

_OF_GATE = "FROM marks WHERE track = ? AND lineage = ? AND setup = ?"


def judge_new_rounds(views: Views, track: TrackState) -> None:
    db = views.db
    row = db.execute("SELECT before FROM judged WHERE track = ?", (track.name,)).fetchone()
    start = row[0] if row else 0
    runs = views.runs_where("track = ? AND last >= ?", track.name, max(start, 1))
    if not runs:
        return
    outdated = "FROM marks WHERE position >= ? AND +track = ?"
    had_promoted = db.execute(f"SELECT max(promoted) {outdated}", (start, track.name)).fetchone()[0]
    db.execute(f"DELETE {outdated}", (start, track.name))
    rounds = in_order(
        each
        for run in runs
        if run.gate is not None and run.opened.purpose == "evaluation"
        for each in judge(track, run, views.counts(run.number), track.gates[run.gate])
        if each.round.position >= start
    )
    marks = advance(rounds, _CachedPast(views, track) if start else None)
    if had_promoted or any(mark.promoted for mark in marks):
        views.forget(("met", track.name))
    rows = [(*structs.astuple(mark), track.name) for mark in marks]
    db.executemany("INSERT INTO marks VALUES (?,?,?,?,?,?,?,?,?,?,?)", rows)
    db.execute("INSERT OR REPLACE INTO judged VALUES (?, ?)", (track.name, views.head.position + 1))


def latest_run(views: Views, track: TrackState) -> RunState | None:
    """`current_run`, without loading every run."""
    where = "track = ? AND counts AND purpose = 'evaluation' ORDER BY number DESC LIMIT 1"
    return next(iter(views.runs_where(where, track.name)), None)


class CachedMarks:
    def __init__(
        self, views: Views, track: TrackState, declared: DeclaredGate, latest: RunState | None
    ) -> None:
        self._views, self._track = views, track
        self._key = declared.lineage, latest.opened.setup if latest else ""

    def met(self) -> Sequence[int]:
        def select() -> list[int]:
            return [row[0] for row in self._select("problem", "promoted = 1 ORDER BY problem")]

        return self._views.memo(("met", self._track.name), self._key, list[int], select)

    def earned(self, signature: str, below: int) -> int:
        where = "signature = ? AND reached = 1 AND problem < ?"
        return self._select("count(DISTINCT problem)", where, signature, below)[0][0]

    def streak(self, problem: int, stretch: Stretch) -> int:
        return _CachedPast(self._views, self._track).streak((*self._key, problem), stretch)

    def _select(self, what: str, where: str, *parameters: object) -> list[Any]:
        sql = f"SELECT {what} {_OF_GATE} AND {where}"
        return self._views.db.execute(sql, (self._track.name, *self._key, *parameters)).fetchall()


class _CachedPast(Past):
    def __init__(self, views: Views, track: TrackState) -> None:
        self._db, self._track = views.db, track.name

    def streak(self, key: Key, stretch: Stretch) -> int:
        where = "problem = ? AND epoch = ? AND condition = ? ORDER BY position DESC LIMIT 1"
        sql = f"SELECT streak {_OF_GATE} AND {where}"
        row = self._db.execute(sql, (self._track, *key, *stretch)).fetchone()
        return row[0] if row else 0

    def met(self, key: Key) -> bool:
        sql = f"SELECT 1 {_OF_GATE} AND problem = ? AND promoted = 1"
        return self._db.execute(sql, (self._track, *key)).fetchone() is not None

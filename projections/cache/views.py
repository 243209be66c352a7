"""Typed reads of the cache."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
from blake3 import blake3

from ...ledger.errors import BadInput, NotFound, suggest
from ...ledger.store.base import Store
from ...ledger.store.commits import Head
from ..folds.catalog import RescoreState, RunState, TrackState
from ..folds.rounds import Count
from ..folds.tally import Cell, Tally

T = TypeVar("T")
_DIMENSIONS = "task, language, strategy, family, replay, origin"


class Views:
    def __init__(self, db: sqlite3.Connection, store: Store, head: Head) -> None:
        self.db, self.store, self.head = db, store, head

    def tracks(self, name: str | None = None) -> list[TrackState]:
        """All of them, or the one that is named."""
        return [self.track(name)] if name else self._states(TrackState, "tracks ORDER BY name")

    def track(self, name: str | None = None, *, gated: bool = False) -> TrackState:
        """Without a name, the only track, or with `gated` the only one that has a gate."""
        if name is not None:
            for track in self._states(TrackState, "tracks WHERE name = ?", name):
                return track
            known = [track.name for track in self.tracks()]
            raise NotFound(f"there is no track {name!r}. {suggest(name, known)}")
        tracks = self.tracks()
        fitting = [track for track in tracks if track.gates and gated] or tracks
        if not fitting:
            raise NotFound(
                "the ledger holds no run or gate yet. Add one: `evalledger import FILE`."
            )
        if len(fitting) > 1:
            names = ", ".join(track.name for track in fitting)
            raise BadInput(f"several tracks fit: {names}. Name one with --track.")
        return fitting[0]

    def runs(self, track: str | None = None) -> list[RunState]:
        """In the order of their opening, copies and retracted ones too."""
        if track is None:
            return self._states(RunState, "run_states ORDER BY number")
        return self.runs_where("track = ? ORDER BY number", track)

    def runs_where(self, condition: str, *parameters: object) -> list[RunState]:
        return self._states(RunState, f"run_states WHERE {condition}", *parameters)

    def run(self, name: str, *, retracted: bool = False) -> RunState:
        """The latest run of this id. A retracted one is refused unless it is asked for."""
        for run in self.runs_where("name = ? ORDER BY number DESC LIMIT 1", name):
            if run.retracted and not retracted:
                raise NotFound(f"run {name!r} was retracted. `evalledger show` still shows it.")
            return run
        known = [row[0] for row in self.db.execute("SELECT name FROM run_states")]
        raise NotFound(f"there is no run {name!r}. {suggest(name, known)}")

    def rescores(self, track: str | None = None) -> list[RescoreState]:
        sql = "rescore_states WHERE ?1 IS NULL OR track = ?1 ORDER BY number"
        return self._states(RescoreState, sql, track)

    def rescore(self, name: str) -> RescoreState | None:
        return next(iter(self._states(RescoreState, "rescore_states WHERE name = ?", name)), None)

    def cells(self, run: int, rescore: int = 0, task: str | None = None) -> list[Cell]:
        sql = f"SELECT {_DIMENSIONS}, position, tally FROM tallies WHERE run = ? AND rescore = ?"
        only = ("", ()) if task is None else (" AND task = ?", (task,))
        rows = self.db.execute(f"{sql}{only[0]} ORDER BY position", (run, rescore, *only[1]))
        tally = _decoder(Tally)
        return [
            Cell(run, r[0], r[1], r[2], r[3], bool(r[4]), r[5], r[6], tally(r[7])) for r in rows
        ]

    def counts(self, run: int, rescore: int = 0, tasks: Sequence[str] | None = None) -> list[Count]:
        sql = (
            "SELECT task, language, replay, origin, position, attempts, correct FROM tallies "
            "WHERE run = ? AND rescore = ?"
        )
        if tasks is None or len(tasks) > 500:
            return self.db.execute(sql, (run, rescore)).fetchall()
        marks = ",".join("?" * len(tasks))
        return self.db.execute(f"{sql} AND task IN ({marks})", (run, rescore, *tasks)).fetchall()

    def totals(self) -> dict[int, tuple[int, int]]:
        """Correct and attempts of each run, replays included."""
        sql = "SELECT run, sum(correct), sum(attempts) FROM tallies WHERE rescore = 0 GROUP BY run"
        return {run: (correct, n) for run, correct, n in self.db.execute(sql)}

    def memo(self, name: object, stamp: object, kind: type[T], compute: Callable[[], T]) -> T:
        """A figure that is kept under `name` until `stamp`, which is all it depends on, moves."""
        key, current = _digest(name), _digest(stamp)
        sql = "SELECT value FROM memos WHERE name = ? AND stamp = ?"
        if row := self.db.execute(sql, (key, current)).fetchone():
            return msgspec.msgpack.decode(row[0], type=kind)
        value = compute()
        try:
            encoded = msgspec.msgpack.encode(value)
        except OverflowError:  # A sum beyond 64 bits is simply not kept.
            return value
        self.db.execute("INSERT OR REPLACE INTO memos VALUES (?,?,?)", (key, current, encoded))
        return value

    def forget(self, name: object) -> None:
        self.db.execute("DELETE FROM memos WHERE name = ?", (_digest(name),))

    def _states(self, kind: type[T], source: str, *parameters: object) -> list[T]:
        rows = self.db.execute(f"SELECT state FROM {source}", parameters)
        decode = _decoder(kind)
        return [decode(state) for (state,) in rows]


def _digest(value: object) -> bytes:
    return blake3(msgspec.json.encode(value)).digest(16)


@cache
def _decoder(kind: Any) -> Callable[[str], Any]:
    return msgspec.json.Decoder(kind).decode

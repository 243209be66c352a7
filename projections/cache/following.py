"""Brings the cache up to the ledger's head."""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from ...ledger.errors import Damaged
from ...ledger.events import Linked, Retracted, RunSealed, decode_event
from ...ledger.progress import Progress
from ...ledger.store.base import Store
from ...ledger.store.commits import Head
from ...ledger.store.history import windows
from ...ledger.workers import executor
from ..folds.catalog import Catalog, RescoreState, RunState, TrackState
from ..folds.tally import Tally
from . import reuse
from .schema import CELL
from .windows import Folded, fold_window, tally_text

K = TypeVar("K")
V = TypeVar("V")
_INLINE_EVENTS = 150_000  # Below this, starting workers costs more than it gains.
_UPSERT = f"""
    INSERT INTO tallies VALUES (?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT ({", ".join(CELL)}) DO UPDATE
    SET attempts = attempts + excluded.attempts, correct = correct + excluded.correct,
        tally = extended(tally, excluded.tally)"""


class _Loaded(dict[K, V]):
    """The states that a window touches, fetched as it does."""

    def __init__(self, db: sqlite3.Connection, sql: str, kind: type[V]) -> None:
        self._fetch: Callable[[K], Any] = lambda key: db.execute(sql, (key,)).fetchone()
        self._kind = kind

    def __missing__(self, key: K) -> V:
        if (row := self._fetch(key)) is None:
            raise KeyError(key)
        return self.setdefault(key, msgspec.json.decode(row[0], type=self._kind))


def follow(
    db: sqlite3.Connection,
    store: Store,
    start: Head,
    end: Head,
    progress: Progress,
    *,
    until: int | None = None,
    audit: bool = False,
) -> None:
    """Folds the commits between two heads, inside the caller's transaction."""
    db.create_function("extended", 2, _extended, deterministic=True)
    events = end.position - start.position
    parallel = store.address is not None and events * (1 + 2 * audit) > _INLINE_EVENTS
    fold = partial(
        fold_window, store.address if store.address and parallel else store, until, audit
    )
    recount: set[int] = set()
    with executor(None if parallel else 1) as pool:
        for folded in pool.map(fold, windows(store, start, end)):
            recount |= _apply(db, folded)
            label = "Verifying" if audit else "Projecting"
            progress(label, folded.after.position - start.position, events)
    for run in sorted(recount | reuse.newly_clashing(db, start.position)):
        catalog = _catalog(db)
        reuse.recount(db, store, catalog.runs[run])
        _save(db, catalog)
    db.execute("DELETE FROM position")
    db.execute("INSERT INTO position VALUES (?, ?, ?)", (end.commit, end.position, end.hash))


def _apply(db: sqlite3.Connection, folded: Folded) -> set[int]:
    """Returns the runs whose reused samples have to be counted again."""
    catalog, recount = _catalog(db), set[int]()
    for version, topic, state in folded.linked:
        event = decode_event(topic, state)
        if not isinstance(event, Linked):
            raise Damaged(f"a track holds a {topic} event")
        catalog.apply(version, event)
        if (
            isinstance(event, RunSealed | Retracted)
            and event.run
            and not catalog.runs[event.run].counts
        ):
            recount |= reuse.borrowers(db, event.run)
    try:
        for number, samples, first, last in folded.grown:
            run = catalog.runs[number]
            run.samples, run.first, run.last = run.samples + samples, run.first or first, last
        for _, rescore, flips in folded.rescored:
            catalog.rescores[rescore].flips += flips
        grown = [number for number, *_ in (*folded.grown, *folded.rescored)]
        recount |= {number for number in grown if catalog.runs[number].reused}
    except KeyError:
        raise Damaged("samples belong to a run that was never opened") from None
    db.executemany(_UPSERT, folded.cells)
    db.executemany("INSERT INTO draws VALUES (?,?,?,?)", folded.draws)
    _save(db, catalog)
    return recount


def _catalog(db: sqlite3.Connection) -> Catalog:
    return Catalog(
        _Loaded(db, "SELECT state FROM tracks WHERE name = ?", TrackState),
        _Loaded(db, "SELECT state FROM run_states WHERE number = ?", RunState),
        _Loaded(db, "SELECT state FROM rescore_states WHERE number = ?", RescoreState),
    )


def _save(db: sqlite3.Connection, catalog: Catalog) -> None:
    def text(state: object) -> str:
        return msgspec.json.encode(state).decode()

    tracks = [(name, text(track)) for name, track in catalog.tracks.items()]
    db.executemany("INSERT OR REPLACE INTO tracks VALUES (?,?)", tracks)
    db.executemany(
        "INSERT OR REPLACE INTO rescore_states VALUES (?,?,?,?)",
        [(n, each.name, each.started.track, text(each)) for n, each in catalog.rescores.items()],
    )
    runs = [
        (n, o.run, o.track, o.purpose, o.condition, run.counts, run.last, text(run))
        for n, run in catalog.runs.items()
        for o in [run.opened]
    ]
    db.executemany("INSERT OR REPLACE INTO run_states VALUES (?,?,?,?,?,?,?,?)", runs)
    # A run that changed has its rounds judged again, and so have all that follow them.
    changed = [(run.first, run.opened.track) for run in catalog.runs.values() if run.first]
    earliest = {track: first for first, track in sorted(changed, reverse=True)}
    db.executemany(
        "UPDATE judged SET before = min(before, ?) WHERE track = ?",
        [(first, track) for track, first in earliest.items()],
    )


def _extended(held: str, later: str) -> str:
    first, second = (msgspec.json.decode(text, type=Tally) for text in (held, later))
    return tally_text(first.extend(second))

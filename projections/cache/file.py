"""Where the cache lives, and when it is believed."""

import os
import sqlite3
import threading
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from ...ledger.errors import LedgerError, Unavailable
from ...ledger.handle import Ledger
from ...ledger.store.base import Store
from ...ledger.store.commits import Head, genesis, head_of
from . import schema
from .views import Views

_PATIENCE = 30.0  # Seconds to wait for another reader, before doing without the shared file.


class Cache:
    """Open for as long as its ledger is. One reader at a time has it, and catches it up."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._guard = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._views: Views | None = None
        self._process = os.getpid()
        self.path = path_of(ledger.store)

    @contextmanager
    def reading(self, *, afresh: bool = False) -> Generator[Views]:
        with self._guard:
            if self._views:
                yield self._views
                return
            try:
                self._views = self._caught_up(afresh)
                try:
                    yield self._views
                except LedgerError:
                    _commit(self._views.db)  # The question was wrong, not the cache.
                    raise
                _commit(self._views.db)
            except (sqlite3.Error, msgspec.MsgspecError) as error:
                self._discard()
                raise Unavailable(
                    f"the cached projections could not be read ({error}), and have been "
                    "discarded. The ledger is untouched: run the command again."
                ) from None
            finally:
                self._views = None
                if self._db and self._db.in_transaction:
                    self._db.rollback()

    def close(self) -> None:
        if self._db and self._process == os.getpid():
            self._db.close()
        self._db = None

    def _caught_up(self, afresh: bool) -> Views:
        """A shared file that is corrupt is replaced, and one that is stuck or full done without."""
        for _ in range(2):
            try:
                return self._catch_up(afresh)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                    self._discard()
                    continue
                break
            except (sqlite3.DatabaseError, msgspec.MsgspecError):
                self._discard()
        self.close()
        self.path = None
        return self._catch_up(afresh)

    def _catch_up(self, afresh: bool) -> Views:
        db, store = self._connected(), self._ledger.store
        db.execute("BEGIN IMMEDIATE")
        head, start = head_of(store), None if afresh else _position(db)
        if start != head:
            if start is None or head_of(store, start.commit) != start:
                start = genesis(store)
                reset(db)
            from .following import follow

            follow(db, store, start, head, self._ledger.progress)
        return Views(db, store, head)

    def _connected(self) -> sqlite3.Connection:
        if self._db is None or self._process != os.getpid():
            self._inherited, self._process = self._db, os.getpid()
            if self.path:
                self._db = connect(self.path)
                self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            else:
                self._db = connect("")
                _start_from_real(self._db, self._ledger.store)
        return self._db

    def _discard(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm") if self.path else ():
            with suppress(OSError):
                Path(f"{self.path}{suffix}").unlink()


def cache_of(ledger: Ledger) -> Cache:
    ledger.store.require()
    cache = ledger.attached.get("cache") or ledger.attached.setdefault("cache", Cache(ledger))
    assert isinstance(cache, Cache)
    return cache


def views(ledger: Ledger) -> AbstractContextManager[Views]:
    """The ledger's projections at its head, unchanging for the length of the block."""
    return cache_of(ledger).reading()


@contextmanager
def private_views(
    ledger: Ledger, end: Head, until: int | None = None, audit: bool = False
) -> Generator[Views]:
    """Projections rebuilt from nothing in a temporary file, up to a head or a position in it."""
    from .following import follow

    store = ledger.store
    with closing(connect("")) as db:
        db.execute("BEGIN")
        reset(db)
        follow(db, store, genesis(store), end, ledger.progress, until=until, audit=audit)
        yield Views(db, store, end)


def path_of(store: Store) -> Path | None:
    """Beside the ledger where that can be written, else in the user's own cache folder."""
    if store.views_path or store.address is None:
        return store.views_path
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evalledger")
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder / f"{genesis(store).hash[:32]}.db"


def connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA trusted_schema = OFF; PRAGMA secure_delete = OFF;")
    return db


def reset(db: sqlite3.Connection) -> None:
    sql = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"
    for kind, name in db.execute(f"{sql} AND name NOT LIKE 'sqlite%'").fetchall():
        quoted = name.replace('"', '""')
        db.execute(f'DROP {kind} IF EXISTS "{quoted}"')
    for statement in schema.statements():
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {schema.VERSION}")


def _position(db: sqlite3.Connection) -> Head | None:
    if db.execute("PRAGMA user_version").fetchone()[0] != schema.VERSION:
        return None
    match db.execute("SELECT * FROM position").fetchall():
        case [(int(commit), int(position), str(digest))]:
            return Head(commit, position, digest)
        case _:
            return None


def _commit(db: sqlite3.Connection) -> None:
    with suppress(sqlite3.OperationalError):  # On a full disk the answer is still right.
        db.commit()


def _start_from_real(db: sqlite3.Connection, store: Store) -> None:
    """A rehearsal copies the real ledger's cache, to spare itself a rebuild."""
    path = path_of(store.rehearses) if store.rehearses and store.rehearses.exists else None
    if path and path.exists():
        with suppress(sqlite3.Error), closing(connect(path)) as real:
            real.backup(db)

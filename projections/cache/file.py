"""Where the cache lives, and when it is believed."""

import os
import sqlite3
import threading
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path

import msgspec

from ...ledger.errors import LedgerError, Unavailable
from ...ledger.handle import Ledger
from ...ledger.store.base import Store
from ...ledger.store.commits import Head, genesis, head_of
from ...ledger.store.forks import watch_forks
from . import schema
from .user_folder import user_file
from .views import Views

_PATIENCE = 30.0  # Seconds to wait for another reader, before doing without the shared file.
_CONFUSED = TypeError, ValueError, LookupError, ArithmeticError, AttributeError, AssertionError
_ORDER = {"tallies": ", ".join(schema.CELL)}
# Versions of sqlite-utils quote names differently.
_DEFINITION = """name, replace(replace(sql, '[', '"'), ']', '"')"""
_inherited: list[object] = []  # Connections that a forked child must neither use nor close.


class Cache:
    """Open for as long as its ledger is. One reader at a time has it, and catches it up."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._guard = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._views: Views | None = None
        self.path = path_of(ledger.store)
        watch_forks(self)

    @contextmanager
    def reading(self, *, afresh: bool = False) -> Generator[Views]:
        with self._guard:
            if self._views:
                yield self._views
                return
            try:
                self._views = views = self._caught_up(afresh)
                try:
                    yield views
                except LedgerError:
                    _commit(views.db)  # The question was wrong, not the cache.
                    raise
                except _CONFUSED as error:
                    if self._was_doctored(views):
                        raise sqlite3.DataError(repr(error)) from None
                    raise
                _commit(views.db)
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
        if self._db:
            self._db.close()
        self._db = None

    @contextmanager
    def across_fork(self) -> Generator[None]:
        """A child gets no connection to use: SQLite there would count on its parent's locks."""
        process, idle = os.getpid(), self._guard.acquire(blocking=False)
        if idle and self.path and not self._views:
            self.close()
        yield
        if process != os.getpid():
            _inherited.append(self._db)
            self._guard, self._db, self._views = threading.RLock(), None, None
        elif idle:
            self._guard.release()

    def _caught_up(self, afresh: bool) -> Views:
        """A shared file that is corrupt is replaced, and one that is stuck or full done without."""
        for _ in range(2):
            try:
                return self._catch_up(afresh)
            except (sqlite3.DatabaseError, msgspec.MsgspecError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
                if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
                    break
                self._discard()
        self.close()
        self.path = None
        return self._catch_up(afresh)

    def _catch_up(self, afresh: bool) -> Views:
        db, store = self._connected(), self._ledger.store
        db.execute("BEGIN IMMEDIATE")
        head, start = head_of(store), None if afresh else _position(db)
        if start != head and not (start and self._continued(db, start, head)):
            reset(db)
            self._follow(db, genesis(store), head)
        return Views(db, store, head)

    def _continued(self, db: sqlite3.Connection, start: Head, head: Head) -> bool:
        """If this fails, only a rebuild can tell whether the ledger or the cache is at fault."""
        if 0 <= start.commit < head.commit and head_of(self._ledger.store, start.commit) == start:
            try:
                self._follow(db, start, head)
            except Unavailable:
                raise
            except (LedgerError, *_CONFUSED):
                return False
            return True
        return False

    def _follow(self, db: sqlite3.Connection, start: Head, end: Head) -> None:
        from .following import follow

        follow(db, self._ledger.store, start, end, self._ledger.progress)

    def _was_doctored(self, cached: Views) -> bool:
        """Tells a reader that tripped over edited rows from one that has a fault of its own."""
        with private_views(self._ledger, cached.head) as fresh:
            return first_difference(cached.db, fresh.db) is not None

    def _connected(self) -> sqlite3.Connection:
        if self._db is None:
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


def first_difference(cached: sqlite3.Connection, fresh: sqlite3.Connection) -> str | None:
    """The first table, of those folded from events, that is not the same in both."""
    for table in ("sqlite_master", *schema.FOLDED):
        what = _DEFINITION if table == "sqlite_master" else "*"
        sql = f"SELECT {what} FROM {table} ORDER BY {_ORDER.get(table, 1)}"
        if any(a != b for a, b in zip_longest(cached.execute(sql), fresh.execute(sql))):
            return table
    return None


def path_of(store: Store) -> Path | None:
    """Beside the ledger where that can be written, else in the user's own cache folder."""
    if store.views_path or store.address is None:
        return store.views_path
    # Copies of one ledger share an id, and may be at different heads.
    return user_file(os.fsencode(genesis(store).hash + store.location), ".db")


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

"""Writing to SQLite, through eventsourcing's recorder. Reads never import this."""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from eventsourcing.persistence import PersistenceError, StoredEvent
from eventsourcing.sqlite import (
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteCursor,
    SQLiteDatastore,
    SQLiteTransaction,
)

from .application import Journal
from .base import Pack, Span
from .file_queue import FileQueue

if TYPE_CHECKING:
    from .sqlite import SQLiteStore

_ROWS = 256  # A statement that inserts many rows binds each stream and topic once.


@lru_cache
def _insert(rows: int) -> str:
    values = ",".join(f"(?1,?3+{row},?2,?{row + 4})" for row in range(rows))
    # The transaction is all or nothing anyway. OR FAIL spares SQLite a journal per statement.
    return f"INSERT OR FAIL INTO stored_events VALUES {values}"


def _insert_packs(cursor: SQLiteCursor, packs: list[Pack]) -> None:
    rows = [(pack.stream, pack.first, pack.count, pack.data) for pack in packs]
    cursor.executemany("INSERT INTO packs VALUES (?,?,?,?)", rows)


class _Recorder(SQLiteApplicationRecorder):
    """Stores a commit together with what it covers, on the store's own connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(SQLiteDatastore(":memory:", originator_id_type="text"))
        # The library's pool never sets `synchronous`, and caches a single statement.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        connection.execute("PRAGMA cache_size = -16000")  # In KiB: a full commit, and its index.
        self.connection = SQLiteConnection(connection, max_age=None)

    def transaction(self) -> SQLiteTransaction:
        return SQLiteTransaction(self.connection, commit=True)

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        with self.transaction() as cursor:
            for span in kwargs["spans"]:
                for start in range(0, len(span.states), _ROWS):
                    # `sqlite3` looks for an adapter for each `bytes`, and not for a `bytearray`.
                    states = list(map(bytearray, span.states[start : start + _ROWS]))
                    values = [span.stream, span.topic, span.first + start, *states]
                    cursor.execute(_insert(len(states)), values)
            _insert_packs(cursor, kwargs["packs"])
            self._insert_events(cursor, stored_events)


class SQLiteWriter:
    def __init__(self, store: "SQLiteStore") -> None:
        self.queue = FileQueue(store.beside("queue"), store.beside("turn"), store.timeout)
        self._open: tuple[sqlite3.Connection, _Recorder, Journal] | None = None

    def append(
        self,
        connection: sqlite3.Connection,
        number: int,
        commit: bytes,
        spans: list[Span],
        packs: list[Pack],
    ) -> None:
        try:
            self._on(connection)[2].append(number, commit, spans, packs)
        except PersistenceError as error:
            connection.rollback()
            raise error.__cause__ or error from None

    def replace_packs(self, connection: sqlite3.Connection, packs: list[Pack]) -> None:
        try:
            with self._on(connection)[1].transaction() as cursor:
                cursor.executemany(
                    "DELETE FROM packs WHERE stream = ? AND first BETWEEN ? AND ?",
                    [(pack.stream, pack.first, pack.first + pack.count - 1) for pack in packs],
                )
                _insert_packs(cursor, packs)
        except PersistenceError as error:
            connection.rollback()
            raise error.__cause__ or error from None

    def _on(self, connection: sqlite3.Connection) -> tuple[sqlite3.Connection, _Recorder, Journal]:
        if self._open is None or self._open[0] is not connection:
            recorder = _Recorder(connection)
            self._open = connection, recorder, Journal(recorder)
        return self._open

"""The embedded store: one SQLite file."""

import os
import sqlite3
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BadInput, Damaged, LedgerError, Unavailable
from .base import FORMAT, Identity, Pack, Span, Store

if TYPE_CHECKING:
    from .sqlite_writer import SQLiteWriter

# `stored_events` is eventsourcing's stock table. It is spelt out here so that reading a ledger
# does not need to import that library.
_SCHEMA = """
PRAGMA page_size = 8192;
CREATE TABLE stored_events (originator_id TEXT, originator_version INTEGER, topic TEXT,
    state BLOB, PRIMARY KEY (originator_id, originator_version));
CREATE TABLE packs (stream TEXT, first INTEGER, count INTEGER, data BLOB,
    PRIMARY KEY (stream, first));
CREATE TABLE ledger (format INTEGER, id TEXT, secret BLOB);
""" + "".join(
    f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
    "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;\n"
    for table in ("stored_events", "ledger")
    for verb in ("update", "delete")
)


class SQLiteStore(Store):
    merges_packs = True

    def __init__(self, path: Path, timeout: float) -> None:
        self.location = str(path)
        self.path = path.expanduser().resolve()
        self.address = str(self.path)
        self.timeout = timeout
        self.identity = Identity.new()
        self.exists = False
        self._guard = threading.RLock()  # Threads share the one connection.
        self._writer: SQLiteWriter | None = None
        self._process = os.getpid()
        self._inherited: list[object] = []
        self._connection: sqlite3.Connection | None = None
        self.look_again()

    def look_again(self) -> None:
        with self._guard:
            if self.path.is_dir():
                raise BadInput(f"{self.location} is a folder. Name the ledger's file in it.")
            if self.exists or not self.path.exists() or not self.path.stat().st_size:
                return
            self.close()
            self.exists = True
            try:
                tables = {row[0] for row in self.query("SELECT name FROM sqlite_master")}
                if "ledger" not in tables or "stored_events" not in tables:
                    raise self._no_ledger()
                self.identity = self.read_identity()
            except LedgerError:
                self.close()
                self.exists = False
                raise
            self.views_path = self.beside("views") if self.writable else None

    @property
    def writable(self) -> bool:
        file_allows = not self.path.exists() or os.access(self.path, os.W_OK)
        return file_allows and os.access(self.path.parent, os.W_OK)

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}-{suffix}")

    @property
    def connection(self) -> sqlite3.Connection:
        if self._process != os.getpid():
            # A forked child must neither use nor close its parent's connection and locks.
            self._inherited += [self._connection, self._writer]
            self._process, self._connection, self._writer = os.getpid(), None, None
        if self._connection is None:
            self._connection = self._connect()
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        if not self.exists:
            return self._empty(":memory:")
        mode = "mode=rw"
        if not self.writable:
            # Without a write-ahead log to read, SQLite would try to create one.
            mode = "mode=ro" if self.beside("wal").exists() else "immutable=1"
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=self.timeout,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA secure_delete = ON;")
        return connection

    def _empty(self, path: str | Path) -> sqlite3.Connection:
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        connection.executescript(_SCHEMA.replace("CREATE", "BEGIN; CREATE", 1))
        values = FORMAT, self.identity.id, self.identity.secret
        connection.execute("INSERT INTO ledger VALUES (?, ?, ?)", values)
        connection.execute("COMMIT")
        return connection

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._guard:
            try:
                return self.connection.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                raise self._explain(error) from None

    @contextmanager
    def snapshot(self) -> Generator[Store]:
        with closing(SQLiteStore(self.path, self.timeout)) as store:
            if not store.exists:
                store.identity = self.identity
            store.query("BEGIN")
            store.query("SELECT 1 FROM ledger")  # The first read fixes what the rest will see.
            yield store

    @contextmanager
    def turn(self) -> Generator[None]:
        with self._writing().queue.turn():
            if not self.exists:
                self._create()
            yield

    def append(self, number: int, commit: bytes, spans: list[Span], packs: list[Pack]) -> None:
        with self._guard:
            try:
                self._writing().append(self.connection, number, commit, spans, packs)
            except sqlite3.Error as error:
                raise self._explain(error) from None

    def replace_packs(self, packs: list[Pack]) -> None:
        with self._guard:
            try:
                self._writing().replace_packs(self.connection, packs)
            except sqlite3.Error as error:
                raise self._explain(error) from None

    def close(self) -> None:
        with self._guard:
            if self._connection is not None and self._process == os.getpid():
                self._connection.close()
                self._connection = None

    def _writing(self) -> "SQLiteWriter":
        with self._guard:
            if self.connection and self._writer is None:
                if not self.path.parent.is_dir():
                    raise BadInput(f"{self.location}: its folder does not exist. Create it first.")
                if not self.writable:
                    raise Unavailable(f"{self.location} is read-only. Write to a copy of it.")
                from .sqlite_writer import SQLiteWriter

                self._writer = SQLiteWriter(self)
            assert self._writer is not None
            return self._writer

    def _create(self) -> None:
        """Builds the file aside and renames it, so that no reader sees half a ledger."""
        self.look_again()
        if self.exists:
            return
        draft = self.beside("new")
        try:
            for leftover in (draft, self.beside("wal"), self.beside("shm")):
                leftover.unlink(missing_ok=True)
            with closing(self._empty(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(self.path)
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None
        self.look_again()

    def _no_ledger(self) -> BadInput:
        return BadInput(f"{self.location} is not a ledger. Check --ledger and $EVALLEDGER.")

    def _explain(self, error: Exception) -> LedgerError:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_IOERR) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._no_ledger()
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
            return Damaged(f"SQLite reports: {error}")
        remedy = "Close the program that holds it"
        if code != sqlite3.SQLITE_BUSY:
            remedy = "Check the disk's free space and the file's permissions"
        return Unavailable(f"{self.location}: {error}. {remedy}, then try again.")

"""The embedded store: one SQLite file."""

import os
import sqlite3
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BadInput, Damaged, LedgerError, Unavailable
from . import sqlite_files as files
from .base import FORMAT, Identity, Pack, Span, Store
from .forks import watch_forks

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
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"


class SQLiteStore(Store):
    merges_packs = True

    def __init__(self, path: Path, timeout: float) -> None:
        self.location = str(path)
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        self.address = str(self.path)
        self.timeout = timeout
        self.identity = Identity.new()
        self.exists = False
        self._guard = threading.RLock()  # Threads share the one connection.
        self._writer: SQLiteWriter | None = None
        self._connection: sqlite3.Connection | None = None
        self._known = False  # Whether `identity` is the file's.
        self._inode = 0
        self._stamp: object = None  # Of a file that is being read without locks.
        self._written = False  # Whether this connection has had a turn.
        watch_forks(self)
        self.look_again()

    def look_again(self) -> None:
        with self._guard:
            if self.exists:
                return
            if self.path.is_dir():
                raise BadInput(f"{self.location} is a folder. Name the ledger's file in it.")
            if self.path.exists() and not self.path.is_file():
                raise self._no_ledger()
            if not files.size_of(self.path):
                return
            self.close()
            self.exists = True
            try:
                self.identity, self._known = self.recognised(self._tables()), True
            except BaseException:
                self.close()
                self.exists = False
                raise
            self.views_path = self.beside("views") if self.writable else None

    @property
    def writable(self) -> bool:
        file_allows = not self.path.exists() or os.access(self.path, os.W_OK)
        return file_allows and os.access(self.path.parent, os.W_OK)

    def beside(self, suffix: str) -> Path:
        return files.beside(self.path, suffix)

    def require_other_file(self, path: Path) -> None:
        linked = path.exists() and self.exists and path.samefile(self.path)
        if linked or path.resolve() in files.family(self.path):
            raise BadInput(f"{path} is one of the ledger's own files. Write to another name.")

    @property
    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = self._connect() if self.exists else self._empty(":memory:")
            self._written = False
        return self._connection

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._guard:
            while True:
                try:
                    rows = self.connection.execute(sql, parameters).fetchall()
                except (sqlite3.Error, UnicodeError) as error:
                    if self._stamp and self._outdated():
                        continue
                    raise self._explain(error) from None
                if not (self._stamp and self._outdated()):
                    return rows

    @contextmanager
    def snapshot(self) -> Generator[Store]:
        with closing(SQLiteStore(self.path, self.timeout)) as store:
            store.location = self.location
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
            if not self._written:
                self._start_writing()
            if files.inode_of(self.path) != self._inode:
                raise self._replaced()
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

    def scrub(self) -> None:
        # `secure_delete` clears freed pages, but not what rebalancing left in the gaps of others.
        with self.turn():
            self.query("VACUUM")
        self._outwait_readers(self._log_emptied)

    def close(self) -> None:
        with self._guard:
            if self._connection is not None:
                self._connection.close()
                self._connection, self._written = None, False

    @contextmanager
    def across_fork(self) -> Generator[None]:
        """SQLite in a child would count on its parent's locks, and could lose what it commits."""
        with self._guard:
            process = os.getpid()
            if self._connection and not self._connection.in_transaction:
                self.close()
            yield
            if process != os.getpid():
                self.close()

    def _tables(self) -> list[object]:
        try:
            return files.under_log(self.path, _TABLES) or [row[0] for row in self.query(_TABLES)]
        except Damaged:
            raise BadInput(
                f"{self.location} is not a ledger, or is damaged or cut short. Check --ledger and "
                "$EVALLEDGER, or restore it from a backup."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        if (inode := files.inode_of(self.path)) is None:
            raise self._replaced()
        self._inode = inode
        if self.writable:
            if files.has_stale_log(self.path):
                with self._writing().queue.turn():
                    if files.has_stale_log(self.path):
                        files.remove_logs(self.path)
            self._stamp, connection = None, files.connect(self.path, "mode=rw", self.timeout)
        else:
            connection, self._stamp = files.connect_read_only(self.path, self.timeout)
        if self._known:
            self._require_same(connection.execute("SELECT id FROM ledger").fetchall())
        return connection

    def _outdated(self) -> bool:
        """Whether a user with more rights has written the file under a read-only connection."""
        if self._stamp == files.stamp(self.path):
            return False
        if self._connection and self._connection.in_transaction:
            raise Unavailable(
                f"{self.location} was written while it was being read. Try again, as a user who "
                "may write it, or when no writer is active."
            )
        self.close()
        return True

    def _empty(self, path: str | Path) -> sqlite3.Connection:
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        connection.executescript(_SCHEMA.replace("CREATE", "BEGIN; CREATE", 1))
        values = FORMAT, self.identity.id, self.identity.secret
        connection.execute("INSERT INTO ledger VALUES (?, ?, ?)", values)
        connection.execute("COMMIT")
        return connection

    def _writing(self) -> "SQLiteWriter":
        with self._guard:
            if self._writer is None:
                if not self.path.parent.is_dir():
                    raise BadInput(f"{self.location}: its folder does not exist. Create it first.")
                if not self.writable:
                    raise Unavailable(f"{self.location} is read-only. Write to a copy of it.")
                from .sqlite_writer import SQLiteWriter

                self._writer = SQLiteWriter(self)
            return self._writer

    def _create(self) -> None:
        self.look_again()
        if self.exists:
            return
        draft = self.beside("new")
        try:
            draft.unlink(missing_ok=True)
            files.remove_logs(draft)
            with closing(self._empty(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            files.publish(draft, self.path)
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None
        self.look_again()

    def _start_writing(self) -> None:
        """A backup stops being one before it gets a log."""
        if self.query("PRAGMA user_version") == [(files.UNWRITTEN,)]:
            self.query("PRAGMA user_version = 0")
            self.query("PRAGMA wal_checkpoint(FULL)")
        self._written = True

    def _log_emptied(self) -> bool:
        with self.turn(), self._guard:
            self.query("PRAGMA busy_timeout = 250")
            try:
                return not self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
            finally:
                self.query(f"PRAGMA busy_timeout = {int(self.timeout * 1000)}")

    def _explain(self, error: Exception) -> LedgerError:
        if isinstance(error, UnicodeEncodeError):
            return BadInput("a name is not valid Unicode. Type it again.")
        # An error without a code is Python's, about stored text that is not UTF-8.
        unknown = sqlite3.SQLITE_IOERR if isinstance(error, OSError) else sqlite3.SQLITE_CORRUPT
        code = getattr(error, "sqlite_errorcode", unknown) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._no_ledger()
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
            return Damaged(f"SQLite reports: {error}")
        remedy = "Close the program that holds it"
        if code != sqlite3.SQLITE_BUSY:
            remedy = "Check the disk's free space and the file's permissions"
        return Unavailable(f"{self.location}: {error}. {remedy}, then try again.")

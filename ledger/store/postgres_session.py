"""One connection to PostgreSQL and the writers' lock on it, both regained after a restart."""

import os
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors

from ..errors import BadInput, Damaged, LedgerError, Unavailable
from .base import no_turn
from .forks import watch_forks
from .postgres_url import settings_of, shown

T = TypeVar("T")
Connection = psycopg.Connection[tuple[Any, ...]]
LOCK = 0x65766C67  # "evlg". The lock's second key is the ledger's schema.

# Every read goes by key, whatever the statistics of a table that has just grown say. Keepalives
# make the server drop the lock of a host that has vanished.
_SETUP = """SELECT set_config('lock_timeout', %s, false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'),
        false),
    set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false),
    set_config('tcp_keepalives_idle', '20', false),
    set_config('tcp_keepalives_interval', '5', false),
    set_config('tcp_keepalives_count', '3', false)"""
_HOLDER = """SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted
    AND (classid::int, objid::int) = (%s, %s)
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


class Session:
    """Threads share it. `check` sees each new connection before it is used."""

    def __init__(self, url: str, timeout: float, check: Callable[[Connection], None]) -> None:
        self._settings = settings_of(url)
        self.location = shown(self._settings)
        self.pinned = False  # In a snapshot, which no other connection could continue.
        self._timeout, self._check = timeout, check
        self._guard, self._turn = threading.RLock(), threading.Lock()
        self._connection: Connection | None = None
        self._reached = False  # A server that has never answered is not waited for.
        self._key: int | None = None  # Of the lock, during a turn.
        watch_forks(self)

    def run(self, work: Callable[[Connection], T]) -> T:
        """Repeats `work` on a new connection if this one is lost, so it must be idempotent."""
        with self._guard:
            deadline = None
            while True:
                try:
                    return work(self._connected())
                except psycopg.Error as error:
                    if self._connection and not self._connection.closed:
                        raise self._explain(error) from None
                    self.close()
                    retried = deadline is not None and time.monotonic() > deadline
                    if retried or self.pinned or not self._reached:
                        raise self._explain(error, lost=True) from None
                    time.sleep(0.1 if deadline else 0)
                    deadline = deadline or time.monotonic() + self._timeout
                except UnicodeEncodeError:
                    raise BadInput("a name is not valid Unicode. Type it again.") from None

    @contextmanager
    def turn(self, key: int) -> Generator[None]:
        """The server queues the waiters in order, and frees the lock of one that dies."""
        turn, process = self._turn, os.getpid()
        if not turn.acquire(timeout=self._timeout):
            raise no_turn(self.location, self._timeout, "Another thread")
        try:
            with self._guard:
                self.run(lambda connection: self._lock(connection, key))
                self._key = key
            yield
        finally:
            if process == os.getpid():
                try:
                    self._unlock()
                finally:
                    turn.release()

    def close(self) -> None:
        with self._guard:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextmanager
    def across_fork(self) -> Generator[None]:
        process = os.getpid()
        yield
        if process != os.getpid():
            self._guard, self._turn, self._key = threading.RLock(), threading.Lock(), None
            if self._connection and not self._connection.closed:
                # The child lets go of the socket without a word, or its goodbye would end the
                # parent's session, and its copy would keep a dead parent's lock.
                nowhere = os.open(os.devnull, os.O_RDWR)
                os.dup2(nowhere, self._connection.fileno())
                os.close(nowhere)
            self.close()

    def _connected(self) -> Connection:
        if self._connection is None:
            if self.pinned:
                raise Unavailable(f"{self.location}: the connection was lost. Try again.")
            self._connection = connection = psycopg.connect(autocommit=True, **self._settings)
            self._reached = True
            try:
                connection.execute(_SETUP, [str(max(1, int(self._timeout * 1000)))])
                self._check(connection)
                if self._key is not None:
                    self._lock(connection, self._key)
            except BaseException:
                self.close()
                raise
        return self._connection

    def _lock(self, connection: Connection, key: int) -> None:
        """A wait that fails ends its session, in case the lock was granted at the last moment."""
        try:
            connection.execute("SELECT pg_advisory_lock(%s::int, %s::int)", (LOCK, key))
        except (errors.LockNotAvailable, errors.QueryCanceled):
            try:
                pids = connection.execute(_HOLDER, (LOCK, key)).fetchall()
            finally:
                self.close()
            holder = f"The writer behind server process {pids[0][0]}" if pids else "Another writer"
            raise no_turn(self.location, self._timeout, holder) from None
        except BaseException as error:
            if not isinstance(error, psycopg.Error):
                self.close()
            raise

    def _unlock(self) -> None:
        with self._guard:
            key, self._key, released = self._key, None, False
            try:
                with suppress(psycopg.Error):
                    if key is not None and self._connection:
                        self._connection.execute("SELECT pg_advisory_unlock_all()")
                    released = True
            finally:
                if not released:
                    self.close()

    def _explain(self, error: psycopg.Error, lost: bool = False) -> LedgerError:
        # The primary message alone: the detail may quote a row.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
        remedy = "Check the server's log and its free space"
        if lost:
            remedy = "Check the URL, and that the server runs and has this database"
        elif isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
            remedy = "Connect as a role that may do this"
        elif isinstance(error, errors.LockNotAvailable):
            remedy = "End the session that has locked the ledger's tables"
        elif isinstance(error, errors.InvalidSchemaName):
            remedy = "Create the schema that the URL's search_path names"
        elif isinstance(error, psycopg.DataError):
            return BadInput(f"{self.location}: {cause}. Use another name, or a UTF8 database.")
        elif isinstance(error, psycopg.IntegrityError | psycopg.ProgrammingError):
            return Damaged(f"PostgreSQL reports: {cause}")
        return Unavailable(f"{self.location}: {cause}. {remedy}, then try again.")

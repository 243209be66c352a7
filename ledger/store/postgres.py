"""The shared store: three tables in one schema of a PostgreSQL database."""

from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from psycopg import errors

from .. import streams
from ..errors import Unavailable
from .base import Identity, Pack, Span, Store
from .postgres_session import Connection, Session

if TYPE_CHECKING:
    from .application import Journal

# The first schema on the search path that has any of our tables, else the one that would get them.
_SCHEMA = """SELECT nspname::text, n.oid::int, array_remove(array_agg(relname::text), NULL)
    FROM pg_namespace n LEFT JOIN pg_class
        ON relnamespace = n.oid AND relname IN ('ledger', 'stored_events', 'packs')
    WHERE nspname = ANY(current_schemas(false)) GROUP BY nspname, n.oid
    ORDER BY count(relname) = 0, array_position(current_schemas(false), nspname) LIMIT 1"""
_OWNER = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'packs'::regclass"
# VACUUM FULL carries over every deleted row that some transaction or standby might still see.
_OLDER_READERS = """SELECT 1 FROM (
        SELECT backend_xmin AS oldest FROM pg_stat_activity
            WHERE coalesce(datname = current_database(), true)
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS readers WHERE age(oldest) >= age(?::text::xid8::xid)"""


class PostgresStore(Store):
    def __init__(self, url: str, timeout: float) -> None:
        self.address, self.timeout = url, timeout
        self.identity = Identity.new()
        self.exists = False
        self._known = False  # Whether `identity` is the database's.
        self._schema, self._schema_id = "", 0
        self._journal: tuple[Connection, Journal] | None = None
        self._session = Session(url, timeout, self._check_connection)
        self.location = self._session.location
        try:
            self.look_again()
        except BaseException:
            self.close()
            raise

    def look_again(self) -> None:
        if not self.exists:
            self._session.run(lambda _: self._recognise())

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._fetch(sql, parameters) if self.exists else []

    @contextmanager
    def snapshot(self) -> Generator[Store]:
        with closing(PostgresStore(self.address or "", self.timeout)) as store:
            if not store.exists:
                store.identity = self.identity
            begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1"
            store._session.run(lambda connection: connection.execute(begin))
            store._session.pinned = True
            yield store

    @contextmanager
    def turn(self) -> Generator[None]:
        with self._session.turn(self._schema_id):
            if not self.exists:
                self._session.run(self._create)
            yield

    def append(self, number: int, commit: bytes, spans: list[Span], packs: list[Pack]) -> None:
        def store(connection: Connection) -> None:
            try:
                self._journal_on(connection).append(number, commit, spans, packs)
            except errors.UniqueViolation:
                # The connection was lost during this turn. Either this very commit was stored
                # and not acknowledged, or another writer had the lock in between.
                held = self.rows(streams.COMMITS, number, number)
                if held and held[0][2] == commit:
                    return
                if held:
                    raise Unavailable(
                        f"{self.location}: the connection was lost, and another writer went "
                        "first. This write was not stored: try again."
                    ) from None
                raise

        self._session.run(store)

    def replace_packs(self, packs: list[Pack]) -> None:
        from .postgres_writer import replace_packs

        self._session.run(lambda connection: replace_packs(connection, packs))

    def require_eraser(self) -> None:
        if self.query(_OWNER) != [(True,)]:
            raise Unavailable(
                f"{self.location}: only the owner of the ledger's tables can erase text. Connect "
                "as that role."
            )

    def scrub(self) -> None:
        self.require_eraser()  # For anybody else, VACUUM only warns.
        ((erased,),) = self.query("SELECT pg_current_xact_id()::text")
        self._outwait_readers(
            lambda: not self.query(_OLDER_READERS, (erased,)) and self._session.run(_vacuumed)
        )

    def close(self) -> None:
        self._session.close()

    def _fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        query = sql.replace("%", "%%").replace("?", "%s").encode()
        return self._session.run(
            lambda connection: connection.execute(query, parameters, binary=True).fetchall()
        )

    def _recognise(self) -> None:
        tables: list[str] = []
        for row in self._fetch(_SCHEMA):
            self._schema, self._schema_id, tables = row
            if self._schema != "public":
                self.location = f"{self._session.location} (schema {self._schema})"
        if not tables:
            return
        self.exists = True
        try:
            self.identity, self._known = self.recognised(tables), True
        except BaseException:
            self.exists = False
            raise

    def _check_connection(self, connection: Connection) -> None:
        if self._known:
            self._require_same(connection.execute("SELECT id FROM ledger").fetchall())

    def _create(self, connection: Connection) -> None:
        from .postgres_writer import create

        self._recognise()
        if not self.exists:
            create(connection, self.identity)
            self._recognise()

    def _journal_on(self, connection: Connection) -> "Journal":
        if self._journal is None or self._journal[0] is not connection:
            from .postgres_writer import journal_on

            self._journal = connection, journal_on(connection, self._schema)
        return self._journal[1]


def _vacuumed(connection: Connection) -> bool:
    """While it waits for the table it holds up everybody else, so it does not wait long."""
    ((patience,),) = connection.execute("SHOW lock_timeout").fetchall()
    connection.execute("SET lock_timeout = 500")
    try:
        connection.execute("VACUUM FULL packs")
    except errors.LockNotAvailable:
        return False
    finally:
        connection.execute("SELECT set_config('lock_timeout', %s, false)", (patience,))
    return True

"""What every database offers. Reads are plain SQL, the same on all of them."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from ..errors import BadInput, Damaged, NotFound, Unavailable

FORMAT = 1
END = 2**31 - 1  # Past any version.
_PAGE = 10_000


class Identity(Struct, frozen=True):
    id: str
    secret: bytes  # Keys the digests of free text, and never leaves the ledger.

    @classmethod
    def new(cls) -> Self:
        return cls(os.urandom(16).hex(), os.urandom(32))


class Span(Struct, frozen=True):
    """Consecutive events of one stream and topic."""

    stream: str
    topic: str
    first: int
    states: list[bytes]


class Pack(Struct, frozen=True, array_like=True):
    """The compressed bodies of `count` consecutive events."""

    stream: str
    first: int
    count: int
    data: bytes


Row = tuple[int, str, bytes]  # Version, topic, state.
_RANGE = "FROM stored_events WHERE originator_id = ? AND originator_version BETWEEN ? AND ?"


def no_turn(place: str, timeout: float, holder: str = "Another writer") -> Unavailable:
    return Unavailable(
        f"{place}: timed out after {timeout:g} s waiting for a turn to write. {holder} holds the "
        "lock and may be stopped: resume or end it, or raise $EVALLEDGER_TIMEOUT, then try again."
    )


def _well_formed(rows: list[Any]) -> list[Row]:
    """An edit can leave a value of any type in any column."""
    return [r for r in rows if type(r[0]) is int and type(r[1]) is str and type(r[2]) is bytes]


class Store(ABC):
    location: str  # Safe to show.
    address: str | None  # Opens this store in another process. It may hold a password.
    timeout: float  # Seconds to wait for others.
    identity: Identity
    exists: bool  # Until the first write, a store reads as empty.
    views_path: Path | None = None  # Where projections may be cached beside the ledger.
    merges_packs = False  # Whether every writer may replace packs.
    rehearses: "Store | None" = None  # The real store, if this one is a dry run of it.

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Rows as tuples. Parameters are marked `?`."""

    @abstractmethod
    def turn(self) -> AbstractContextManager[None]:
        """The sole right to write, after a wait in the queue. Creates a missing ledger."""

    @abstractmethod
    def append(self, number: int, commit: bytes, spans: list[Span], packs: list[Pack]) -> None:
        """Stores a commit and all that it covers, durably and at once. Needs the turn."""

    @abstractmethod
    def replace_packs(self, packs: list[Pack]) -> None:
        """Swaps the packs that cover the same events for these, at once. Needs the turn."""

    @abstractmethod
    def look_again(self) -> None:
        """Notices a ledger that another process has created since this one was opened."""

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def snapshot(self) -> Generator["Store"]:
        """The store as it is now, whatever is written meanwhile."""
        yield self

    def require_other_file(self, path: Path) -> None:  # noqa: B027
        """Refuses an output that would replace one of the ledger's own files."""

    def require_eraser(self) -> None:  # noqa: B027
        """Refuses unless this user may replace packs and scrub."""

    def scrub(self) -> None:  # noqa: B027
        """Clears the bytes of replaced packs out of the database's files. Takes its own turns."""

    def _outwait_readers(self, scrubbed: Callable[[], bool]) -> None:
        """Each try is short, so that writers are not held up by somebody's long read."""
        deadline = time.monotonic() + self.timeout
        while not scrubbed():
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"{self.location}: the redaction is recorded, but a long read, such as a "
                    "backup, keeps the old bytes on disk. Run this again once that has ended."
                )
            time.sleep(0.1)

    def _require_same(self, ids: list[Any]) -> None:
        """After connecting anew: this store's secret must not go into another ledger."""
        if ids != [(self.identity.id,)]:
            raise self._replaced()

    def _replaced(self) -> Unavailable:
        return Unavailable(f"{self.location} was deleted or replaced while open. Open it again.")

    def require(self) -> None:
        if not self.exists:
            self.look_again()
        if not self.exists:
            raise NotFound(
                f"{self.location}: there is no ledger here. Start one with `evalledger import "
                "FILE`, or name yours with --ledger."
            )

    def recognised(self, tables: Sequence[object]) -> Identity:
        """The identity of the ledger that has these tables. Refuses any other database."""
        # A later format may have other tables and columns, so it is asked for on its own.
        formats: list[Any] = []
        with suppress(Damaged):
            formats = self.query("SELECT format FROM ledger") if "ledger" in tables else []
        if formats and isinstance(formats[0][0], int) and formats[0][0] > FORMAT:
            raise BadInput(
                f"{self.location}: the ledger has format {formats[0][0]}, and this evalledger "
                f"reads up to format {FORMAT}. Upgrade evalledger."
            )
        if "ledger" not in tables or "stored_events" not in tables:
            raise self._no_ledger()
        match self.query("SELECT format, id, secret FROM ledger"):
            case [(1, str(name), bytes(secret))] if len(secret) == 32:
                return Identity(name, secret)
            case _:
                raise Damaged("its `ledger` table does not hold one id and one secret")

    def _no_ledger(self) -> BadInput:
        return BadInput(f"{self.location} is not a ledger. Check --ledger and $EVALLEDGER.")

    def rows(self, stream: str, first: int = 1, last: int = END) -> list[Row]:
        sql = f"SELECT originator_version, topic, state {_RANGE} ORDER BY originator_version"
        return _well_formed(self.query(sql, (stream, first, last)))

    def states(self, stream: str, topic: str, first: int = 1, last: int = END) -> list[bytes]:
        """The raw scan. An event of another topic or type is left out, and so found missing."""
        sql = f"SELECT state {_RANGE} AND topic = ? ORDER BY originator_version"
        rows = self.query(sql, (stream, first, last, topic))
        return [state for (state,) in rows if type(state) is bytes]

    def pages(self, stream: str, topic: str, last: int = END) -> Iterator[tuple[int, list[bytes]]]:
        """A long stream in level memory: each page's first version, and its states."""
        last = min(last, self.length(stream))
        for first in range(1, last + 1, _PAGE):
            count = min(_PAGE, last + 1 - first)
            states = self.states(stream, topic, first, first + count - 1)
            if len(states) != count:  # The rest would be taken for other versions.
                raise Damaged(f"events are missing from stream {stream!r}")
            yield first, states

    def last(self, stream: str) -> Row | None:
        rows = self.query(
            "SELECT originator_version, topic, state FROM stored_events WHERE originator_id = ? "
            "ORDER BY originator_version DESC LIMIT 1",
            (stream,),
        )
        if rows and not _well_formed(rows):
            raise Damaged(f"the last event of stream {stream!r} was changed")
        return rows[0] if rows else None

    def length(self, stream: str) -> int:
        last = self.last(stream)
        return last[0] if last else 0

    def present(self, streams: Sequence[str]) -> list[str]:
        """Those of the streams that hold an event."""
        found: list[str] = []
        for start in range(0, len(streams), 500):
            names = streams[start : start + 500]
            sql = (
                "SELECT originator_id FROM stored_events WHERE originator_version = 1 "
                f"AND originator_id IN ({','.join('?' * len(names))})"
            )
            found += [row[0] for row in self.query(sql, names)]
        return found

    def streams(self, prefix: str) -> list[str]:
        """The names that start with a prefix that ends in a slash."""
        sql = (
            "SELECT originator_id FROM stored_events WHERE originator_id > ? AND originator_id < ? "
            "AND originator_version = 1 ORDER BY originator_id"
        )
        return [row[0] for row in self.query(sql, (prefix, prefix[:-1] + "0"))]

    def packs(self, stream: str, first: int, last: int, limit: int = 16) -> list[Pack]:
        """Up to `limit` packs, from the one that holds `first` or else the next."""
        sql = (
            "SELECT stream, first, count, data FROM packs WHERE stream = ? AND first BETWEEN "
            "coalesce((SELECT max(first) FROM packs WHERE stream = ? AND first <= ?), 0) AND ? "
            "AND first + count > ? ORDER BY first LIMIT ?"
        )
        rows = self.query(sql, (stream, stream, first, last, first, limit))
        if any(tuple(map(type, row)) != (str, int, int, bytes) for row in rows):
            raise Damaged(f"a pack of bodies of stream {stream!r} is corrupt")
        return [Pack(*row) for row in rows]

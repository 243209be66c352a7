"""What every database offers. Reads are plain SQL, the same on all of them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from ..errors import BadInput, Damaged, NotFound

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


class Store(ABC):
    location: str  # Safe to show.
    address: str | None  # Opens this store in another process, if that can be done.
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

    def require(self) -> None:
        if not self.exists:
            self.look_again()
        if not self.exists:
            raise NotFound(
                f"{self.location}: there is no ledger here. Start one with `evalledger import "
                "FILE`, or name yours with --ledger."
            )

    def read_identity(self) -> Identity:
        rows = self.query("SELECT format, id, secret FROM ledger")
        if rows and isinstance(rows[0][0], int) and rows[0][0] > FORMAT:
            raise BadInput(
                f"{self.location}: the ledger has format {rows[0][0]}, and this evalledger reads "
                f"up to format {FORMAT}. Upgrade evalledger."
            )
        match rows:
            case [(1, str(name), bytes(secret))] if len(secret) == 32:
                return Identity(name, secret)
            case _:
                raise Damaged("its `ledger` table does not hold one id and one secret")

    def rows(self, stream: str, first: int = 1, last: int = END) -> list[Row]:
        sql = f"SELECT originator_version, topic, state {_RANGE} ORDER BY originator_version"
        return self.query(sql, (stream, first, last))

    def states(self, stream: str, topic: str, first: int = 1, last: int = END) -> list[bytes]:
        """The raw scan. An event of another topic is left out, and so found missing."""
        sql = f"SELECT state {_RANGE} AND topic = ? ORDER BY originator_version"
        return [row[0] for row in self.query(sql, (stream, first, last, topic))]

    def pages(self, stream: str, topic: str, last: int = END) -> Iterator[tuple[int, list[bytes]]]:
        """A long stream in level memory: each page's first version, and its states."""
        for first in range(1, last + 1, _PAGE):
            states = self.states(stream, topic, first, min(first + _PAGE - 1, last))
            if states:
                yield first, states
            if len(states) < _PAGE:
                return

    def last(self, stream: str) -> Row | None:
        rows = self.query(
            "SELECT originator_version, topic, state FROM stored_events WHERE originator_id = ? "
            "ORDER BY originator_version DESC LIMIT 1",
            (stream,),
        )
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

"""The one interface that every format's reader has."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from ..samples.model import Header, Step

# Where a record is, for messages: text such as "row 7", or a byte offset that means its line.
Place = str | int
# A sample is a dict of native keys, or one line of native JSON.
Row = tuple[Place, bytes | dict[str, Any] | Header | Step]
# A picklable slice of a large file, whose rows are read later, maybe in a worker process.
Block = Callable[[], Iterable[Row]]


class Source(Struct, frozen=True):
    """One input file."""

    name: str  # As the user gave it.
    path: Path  # Its content, decompressed and in UTF-8.
    origin: Path | None  # Where it really lies, beside its companions. None for standard input.

    def locate(self, place: Place) -> str:
        if isinstance(place, str):
            return f"{self.name}, {place}" if place else self.name
        line = 1
        with self.path.open("rb") as file:
            while place > 0 and (chunk := file.read(min(place, 1 << 20))):
                line += chunk.count(b"\n")
                place -= len(chunk)
        return f"{self.name}, line {line}"


class ReadOptions(Struct, frozen=True):
    format: str | None = None
    primary: str | None = None
    mapping: dict[str, str] = {}  # A sample key, and the column that holds it.
    encoding: str | None = None


class Reader(Protocol):
    """A module of this package. A header starts a run, and the samples after it belong to it."""

    def read(self, source: Source, options: ReadOptions) -> Iterator[Row | Block]: ...

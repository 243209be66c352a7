"""The one interface that every format's reader has."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from ..errors import BadInput
from ..samples.model import Header, Step

# Where a record is, for messages: text such as "row 7", or a byte offset that means its line.
Place = str | int
# A sample is a dict of native keys, or one line of native JSON.
Row = tuple[Place, bytes | dict[str, Any] | Header | Step]
BLOCK_BYTES = 4 << 20
# A picklable slice of a large file, whose rows are read later, maybe in a worker process.
Block = Callable[[], Iterable[Row]]


# What plain code raises when a log holds another shape than its harness writes.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)


class Refusal(BadInput):
    """Bad input whose message already names its file."""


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

    def refusal(self, place: Place, cause: object) -> Refusal:
        return Refusal(f"{self.locate(place)}: {cause}")

    @contextmanager
    def reading(self, place: Place = "") -> Generator[None]:
        """Turns whatever goes wrong inside into a refusal that names the place."""
        try:
            yield
        except Refusal:
            raise
        except BadInput as error:
            raise self.refusal(place, error) from None
        except OSError as error:
            cause = f"cannot be read ({error.strerror or error}). Check the path and its rights."
            raise self.refusal(place, cause) from None
        except _WRONG_SHAPE as error:
            what = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
            cause = f"not laid out as its format is ({what}). Repair it, or give another --format."
            raise self.refusal(place, cause) from error


class ReadOptions(Struct, frozen=True):
    format: str | None = None
    primary: str | None = None
    mapping: dict[str, str] = {}  # A sample key, and the column that holds it.
    encoding: str | None = None


class Reader(Protocol):
    """A module of this package. A header starts a run, and the samples after it belong to it."""

    def read(self, source: Source, options: ReadOptions) -> Iterator[Row | Block]: ...

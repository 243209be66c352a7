"""Finds the values in a JSON document of any size, without holding it in memory."""

import json
import re
from collections.abc import Generator, Iterator
from typing import IO, Any

from msgspec import Struct

from .. import limits
from ..codec import decode
from .reader import Source

_WINDOW = 1 << 19  # A value that is longer is walked member by member.
_KEPT_MEMBERS = 50_000  # Of a longer list, the members are found again when they are wanted.
_SPACE = re.compile(r"[ \t\r\n]*")
_STRING_PART = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
# The standard decoder says where a value ends, and accepts NaN. Nothing that it builds is kept.
_skip = json.JSONDecoder(object_pairs_hook=len, parse_int=len).raw_decode


class Span(Struct, frozen=True):
    """Where one JSON value lies in a file."""

    source: Source
    start: int
    end: int
    walked: "list[tuple[str, Span]] | None" = None

    def text(self) -> bytes:
        if self.end - self.start > limits.SAMPLE_BYTES:
            raise self.source.refusal(self.start, limits.too_large())
        with self.source.path.open("rb", buffering=0) as file:
            file.seek(self.start)
            return file.read(self.end - self.start)

    def value(self) -> Any:
        with self.source.reading(self.start):
            return decode(self.text())

    def fields(self) -> "dict[str, Span]":
        """The members of an object. Null has none."""
        return dict(self._members("{"))

    def items(self) -> "Iterator[Span]":
        """The members of an array. Null has none."""
        return (span for _, span in self._members("["))

    def _members(self, opener: str) -> "Iterator[tuple[str, Span]]":
        with self.source.path.open("rb") as file:
            scanner = _Scanner(self.source, file, self.start, self.end)
            if scanner.peek() == opener:
                yield from scanner.members(0) if self.walked is None else self.walked
            elif scanner.peek() != "n":
                raise scanner.invalid(f"{opener!r} is expected")


def values(source: Source, start: int) -> Generator[Span]:
    """The values that follow each other from `start`, with the members of an array for itself."""
    with source.path.open("rb") as file:
        scanner = _Scanner(source, file, start, source.path.stat().st_size)
        while opener := scanner.peek():
            if opener == "[":
                yield from (span for _, span in scanner.members(0))
            else:
                yield scanner.value(0)


class _Scanner:
    """Reads bytes as Latin-1, so that a character's index is its offset in the file."""

    def __init__(self, source: Source, file: IO[bytes], start: int, end: int) -> None:
        self.source, self.file, self.end = source, file, end
        self.base, self.index, self.text = start, 0, ""

    @property
    def offset(self) -> int:
        return self.base + self.index

    @property
    def at_last_window(self) -> bool:
        return self.base + len(self.text) >= self.end

    def fill(self) -> None:
        if len(self.text) - self.index < _WINDOW and not self.at_last_window:
            self.base, self.index = self.offset, 0
            self.file.seek(self.base)
            wanted = min(2 * _WINDOW, self.end - self.base)
            self.text = self.file.read(wanted).decode("latin-1")
            if len(self.text) < wanted:
                self.end = self.base + len(self.text)

    def skip(self, pattern: re.Pattern[str]) -> None:
        while True:
            self.fill()
            found = pattern.match(self.text, self.index)
            self.index = found.end() if found else self.index
            if self.index < len(self.text) - 1 or self.at_last_window:
                return

    def peek(self) -> str:
        self.skip(_SPACE)
        return self.text[self.index : self.index + 1]

    def take(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            raise self.invalid(" or ".join(map(repr, marks)) + " is expected")
        self.index += 1
        return mark

    def invalid(self, cause: str) -> Exception:
        if self.offset >= self.end:
            cause = "it ends too early"
        place = min(self.offset, self.end - 1)
        return self.source.refusal(place, f"not valid JSON ({cause}). Repair or remove it.")

    def value(self, depth: int) -> Span:
        opener = self.peek()
        self.fill()
        start = self.offset
        try:
            self.index = _skip(self.text, self.index)[1]
        except json.JSONDecodeError as error:
            if self.at_last_window or opener not in '{["':
                self.index = error.pos
                raise self.invalid(error.msg.removesuffix(" at")) from None
            return self.long_value(opener, depth)
        except RecursionError:
            raise self.source.refusal(start, limits.TOO_DEEP) from None
        return Span(self.source, start, self.offset)

    def long_value(self, opener: str, depth: int) -> Span:
        start = self.offset
        if opener == '"':
            self.index += 1
            self.skip(_STRING_PART)
            self.take('"')
            return Span(self.source, start, self.offset)
        if depth > limits.NESTING + 4:
            raise self.source.refusal(start, limits.TOO_DEEP)
        walked: list[tuple[str, Span]] | None = []
        for key, span in self.members(depth):
            if walked is not None and len(walked) < _KEPT_MEMBERS:
                # Readers go two levels down, to the list of samples and to its members.
                walked.append((key, span if depth < 2 else Span(self.source, span.start, span.end)))
            else:
                walked = None
        return Span(self.source, start, self.offset, walked)

    def members(self, depth: int) -> Generator[tuple[str, Span]]:
        closer = "}" if self.take("{[") == "{" else "]"
        if self.peek() == closer:
            self.index += 1
            return
        while True:
            key = ""
            if closer == "}":
                if self.peek() != '"':
                    raise self.invalid("a name in double quotes is expected")
                key = self.key()
                self.take(":")
            yield key, self.value(depth + 1)
            if self.take("," + closer) == closer:
                return

    def key(self) -> str:
        span = self.value(0)
        if span.start < self.base:
            return span.value()
        with self.source.reading(span.start):
            return decode(self.text[span.start - self.base : self.index].encode("latin-1"))

"""The records of a JSON Lines file or a JSON array, cut into blocks for worker processes."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from typing import IO, Any, TypeVar

from .. import limits
from .reader import BLOCK_BYTES, Block, Row, Source
from .spans import Span, values

T = TypeVar("T")
BOM = b"\xef\xbb\xbf"
_HEAD = 1 << 16
_BLOCK_RECORDS = 2000
# Blank lines, and up to five lines of title that could not be the remains of a record.
_BEFORE_JSON = re.compile(
    rb"\s*+(?:(?!\[\s*[{\]])[^{}\"\n]*+(?:\"[^{}\"\n]*+\"(?!\s*:)[^{}\"\n]*+)*+\n\s*+){0,5}"
    rb"(?=\{|\[\s*[{\]])"
)


def head_of(source: Source) -> bytes:
    with source.path.open("rb") as file:
        return file.read(_HEAD)


def json_start(source: Source) -> int | None:
    """Where the JSON begins, or None if this is not JSON."""
    head = head_of(source)
    found = _BEFORE_JSON.match(head, len(BOM) if head.startswith(BOM) else 0)
    return found.end() if found else None


def _start(source: Source) -> int:
    if (start := json_start(source)) is None:
        raise source.refusal(0, "not JSON. Repair it, or give another --format.")
    return start


def first_record(source: Source) -> Span | None:
    status = source.path.stat()
    return _first_record_as_of(source, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)  # Recognising a large document and reading it take one pass, not two.
def _first_record_as_of(source: Source, *version: int) -> Span | None:
    with closing(values(source, _start(source))) as found:
        return next(found, None)


def document(source: Source) -> dict[str, Span]:
    """The members of a file that is one JSON object."""
    first = first_record(source)
    if first is None or first.start != _start(source):
        raise source.refusal("", "one JSON object is expected. Give another --format.")
    if more := next(values(source, first.end), None):
        raise source.refusal(more.start, "more follows the document. Give it a file of its own.")
    return first.fields()


def line_ranges(source: Source) -> Iterator[tuple[int, int]] | None:
    """Stretches of whole lines, or None unless the file has one record on each line."""
    start = _start(source)
    with source.path.open("rb") as file:
        file.seek(start)
        line = file.readline(_HEAD)
    is_whole = line.rstrip().endswith(b"}") or len(line) == _HEAD
    is_alone = b"}\r{" not in line
    return _ranges(source, start) if line.startswith(b"{") and is_whole and is_alone else None


def _ranges(source: Source, start: int) -> Iterator[tuple[int, int]]:
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        while start < size:
            cut = min(start + BLOCK_BYTES, size)
            end = _end_of_line(file, cut)
            if end - start > limits.SAMPLE_BYTES:
                file.seek(start)
                last = start + file.read(cut - start).rfind(b"\n") + 1
                if end - last > limits.SAMPLE_BYTES:
                    raise source.refusal(last, limits.too_large())
            yield start, end
            start = end


def _end_of_line(file: IO[bytes], offset: int) -> int:
    """Looks no further than a line may be long."""
    file.seek(offset)
    while (part := file.readline(_HEAD)) and file.tell() - offset <= limits.SAMPLE_BYTES:
        if part.endswith(b"\n"):
            break
    return file.tell()


def lines(source: Source, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    with source.path.open("rb", buffering=1 << 18) as file:
        file.seek(start)
        for line in file:
            if record := line.strip().removeprefix(BOM):  # Files get joined with their marks.
                yield start, record
            start += len(line)
            if start >= end:
                return


def spans(source: Source) -> Iterator[Span]:
    """Every record, for a reader that must look through the file before it can map one."""
    if (ranges := line_ranges(source)) is None:
        yield from values(source, _start(source))
        return
    with source.path.open("rb") as file:
        for start, end in ranges:
            file.seek(start)
            while start < end and (line := file.readline()):
                if line.strip():
                    skipped = len(BOM) if line.startswith(BOM) else 0
                    yield Span(source, start + skipped, start + len(line))
                start += len(line)


def batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= BLOCK_BYTES or len(batch) >= _BLOCK_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


Convert = Callable[..., bytes | dict[str, Any]]


def blocks(found: Iterable[Span], convert: Convert) -> Iterator[Block]:
    """Blocks whose rows are `convert(text)`. It must be picklable."""
    return joined_blocks((([span], ()) for span in found), convert)


def joined_blocks(
    samples: Iterable[tuple[list[Span], tuple[Any, ...]]], convert: Convert
) -> Iterator[Block]:
    """Blocks whose rows are `convert(*known, *texts)`, where several records make one sample."""
    for batch in batches(samples, lambda sample: sum(s.end - s.start for s in sample[0])):
        yield partial(_converted, batch, convert)


def _converted(batch: list[tuple[list[Span], tuple[Any, ...]]], convert: Convert) -> Iterator[Row]:
    for parts, known in batch:
        with parts[0].source.reading(parts[0].start):
            record = convert(*known, *(part.text().strip() for part in parts))
        yield parts[0].start, record

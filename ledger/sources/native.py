"""Our own JSON Lines."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .reader import Block, ReadOptions, Row, Source

BLOCK_BYTES = 4 << 20


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        start = 0
        while start < size:
            file.seek(start + BLOCK_BYTES)
            file.readline()
            end = min(file.tell(), size)
            yield partial(_lines, source.path, start, end)
            start = end


def _lines(path: Path, start: int, end: int) -> Iterator[Row]:
    with path.open("rb", buffering=1 << 18) as file:
        file.seek(start)
        for line in file:
            if record := line.strip():
                yield start, record
            start += len(line)
            if start >= end:
                return

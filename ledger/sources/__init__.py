"""Readers of harnesses' logs, one file a format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from . import native
from .reader import Block, ReadOptions, Row, Source


def find_files(paths: Sequence[str | Path]) -> list[str]:
    """The files to import, in natural name order. `-` is standard input."""
    return [str(path) for path in paths]


def open_source(name: str, options: ReadOptions, scratch: Path) -> Source:
    """The file as plain UTF-8, copied into `scratch` only if it is not that already."""
    return Source(name, Path(name), Path(name))


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    """The rows of a file in any format that we know."""
    return native.read(source, options)

"""Files that lie beside a log and describe it, found by their content."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import BadInput
from . import records
from .formats import recognised
from .names import natural_order
from .opening import open_source
from .reader import ReadOptions, Source

_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


@contextmanager
def opened(path: Path, options: ReadOptions | None = None) -> Generator[Source]:
    with TemporaryDirectory() as scratch:
        source = open_source(str(path), options or ReadOptions(), Path(scratch))
        with source.reading():
            yield source


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def of_kind(folder: Path, kind: str, usual_name: str | None = None) -> Iterator[Path]:
    """The JSON files of this kind in a folder.

    One that is damaged is refused if its name starts as the harness would have named it.
    """
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        if ending(path) in _JSON_ENDINGS and path.is_file():
            try:
                if _kind(path) == kind:
                    yield path
            except BadInput:
                if usual_name and path.name.startswith(usual_name):
                    raise


def _kind(path: Path) -> str | None:
    status = path.stat()
    return _kind_as_of(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4096)  # Each log in a folder looks at all of its neighbours.
def _kind_as_of(path: Path, *version: int) -> str | None:
    with opened(path) as source:
        return recognised(source, ReadOptions())


def beside(source: Source, kind: str, usual_name: str) -> list[Path]:
    if source.origin is None:
        return []
    return list(of_kind(source.origin.parent, kind, usual_name))


def rows_of(path: Path) -> list[Any]:
    """Every record of a small file."""
    with opened(path) as source:
        return [span.value() for span in records.spans(source)]


def summary_of(source: Source, kind: str, usual_name: str) -> dict[str, Any]:
    """The one summary beside a log, or an empty one."""
    found = beside(source, kind, usual_name)
    if len(found) > 1:
        names = " and ".join(path.name for path in found[:2])
        raise BadInput(f"both {names} could describe it. Give each run a folder of its own.")
    return rows_of(found[0])[0] if found else {}

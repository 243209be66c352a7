"""Reads files into the spool, on all cores when that pays."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import sources
from ..errors import LedgerError, Unavailable
from ..progress import Progress
from ..sources.reader import Block, ReadOptions, Row, Source
from ..workers import executor
from .drafts import File
from .parts import prepare

if TYPE_CHECKING:
    from ..scorers import Scorer

_INLINE_BYTES = 16 << 20
_BLOCK_ROWS = 256


def read_files(
    files: list[File],
    opened: Callable[[str], Source],
    options: ReadOptions,
    scorer: "Scorer | None",
    jobs: int | None,
    secret: bytes,
    progress: Progress,
) -> None:
    owners: deque[File] = deque()

    def blocks() -> Iterator[Block]:
        for file in files:
            for block in _blocks(file, opened, options):
                owners.append(file)
                yield block

    jobs = jobs or (None if sum(_weight(file.name) for file in files) > _INLINE_BYTES else 1)
    done = 0
    with executor(jobs, isolate=scorer is not None and not scorer.builtin) as pool:
        for items in pool.map(partial(prepare, secret, options.mapping, scorer), blocks()):
            file = owners.popleft()
            done -= file.samples
            for item in items:
                file.take(item)
            done += file.samples
            progress("Reading", done, None)


def in_order(files: list[File]) -> list[File]:
    """Files that know their start go by it. The rest keep their place in the order of names."""
    timed = iter(sorted((file for file in files if file.started), key=lambda f: f.started or 0))
    return [next(timed) if file.started else file for file in files]


def _weight(name: str) -> int:
    """About how much there is to parse."""
    path = Path(name)
    if not path.is_file():
        return 0
    return path.stat().st_size * (8 if path.suffix in (".eval", ".gz", ".csv", ".tsv") else 1)


def _blocks(file: File, opened: Callable[[str], Source], options: ReadOptions) -> Iterator[Block]:
    rows: list[Row] = []
    try:
        file.source = opened(file.name)
        for item in sources.read(file.source, options):
            if not callable(item):
                rows.append(item)
            if rows and (callable(item) or len(rows) >= _BLOCK_ROWS):
                yield partial(list, rows)
                rows = []
            if callable(item):
                yield item
            if file.refusal:
                return
    except Unavailable:
        raise
    except LedgerError as error:
        file.refusal = file.refusal or str(error)
    except OSError as error:
        file.refusal = f"{file.name}: {error.strerror}. Check the path and its permissions."
    else:
        yield partial(list, rows)

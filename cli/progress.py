"""A progress bar on stderr, once work has gone on for a moment and somebody is watching."""

import sys
import time
from collections.abc import Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..ledger.progress import Progress, silent

if TYPE_CHECKING:
    from rich.progress import Progress as Display

_DELAY = 0.4
_shown: list["Display"] = []


@contextmanager
def progress_bar() -> Generator[Progress]:
    started = time.monotonic()

    def update(label: str, done: int, total: int | None) -> None:
        if time.monotonic() - started < _DELAY:
            return
        display = _shown[0] if _shown else _start()
        if not display.tasks or display.tasks[0].description != label:
            for task in display.task_ids:
                display.remove_task(task)
            display.add_task(label, total=total)
        display.update(display.task_ids[0], completed=done, total=total)

    try:
        yield update if sys.stderr.isatty() else silent
    finally:
        end_progress()


def end_progress() -> None:
    while _shown:
        _shown.pop().stop()


def _start() -> "Display":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    display = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    _shown.append(display)
    display.start()
    return display

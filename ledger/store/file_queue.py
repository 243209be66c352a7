"""Writers of one SQLite file, threads and processes alike, take turns through two file locks."""

import os
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from fcntl import LOCK_EX, LOCK_NB, flock
from pathlib import Path

from ..errors import Unavailable
from .base import no_turn
from .forks import close_private, open_private


class FileQueue:
    """The next writer holds the first lock while it waits for the second.

    So a writer in a tight loop has to queue again behind it, and nobody starves.
    """

    def __init__(self, queue: Path, turn: Path, timeout: float) -> None:
        self._queue, self._turn, self._timeout = queue, turn, timeout

    @contextmanager
    def turn(self) -> Generator[None]:
        deadline, process = time.monotonic() + self._timeout, os.getpid()
        queue = self._lock(self._queue, deadline)
        try:
            turn = self._lock(self._turn, deadline)
        finally:
            close_private(queue)
        try:
            yield
        finally:
            if process == os.getpid():
                close_private(turn)

    def _lock(self, path: Path, deadline: float) -> int:
        try:
            file = open_private(lambda: os.open(path, os.O_RDONLY | os.O_CREAT, 0o666))
            try:
                while not _taken(file):
                    if not _wait(file, deadline - time.monotonic()):
                        raise no_turn(str(self._turn), self._timeout)
            except BaseException:
                close_private(file)
                raise
        except OSError as error:
            raise Unavailable(f"{path}: {error.strerror}. Writers need to lock it.") from None
        return file


def _taken(file: int) -> bool:
    try:
        flock(file, LOCK_EX | LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(file: int, seconds: float) -> bool:
    """The kernel's wait has no time-out, so a thread waits, on a duplicate of the descriptor.

    If the caller has given up and closed its own, closing the duplicate drops the late lock.
    """
    if seconds <= 0:
        return False
    duplicate, done = open_private(lambda: os.dup(file)), threading.Event()

    def wait() -> None:
        with suppress(OSError):  # The caller's next try reports it.
            flock(duplicate, LOCK_EX)
        close_private(duplicate)
        done.set()

    threading.Thread(target=wait, daemon=True).start()
    return done.wait(seconds)

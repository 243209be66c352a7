"""Writers of one SQLite file take turns through two file locks."""

import threading
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import portalocker

from ..errors import Unavailable

_AT_ONCE = portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING


class FileQueue:
    """The next writer holds the first lock while it waits for the second.

    So a writer in a tight loop has to queue again behind it, and nobody starves.
    """

    def __init__(self, queue: Path, turn: Path, timeout: float) -> None:
        self._paths = queue, turn
        self._timeout = timeout
        self._files: list[IO[bytes]] = []
        self._threads = threading.Lock()

    @contextmanager
    def turn(self) -> Generator[None]:
        if not self._threads.acquire(timeout=self._timeout):
            raise self._timed_out()
        try:
            self._files = self._files or [self._open(path) for path in self._paths]
            queue, turn = self._files
            self._lock(queue)
            self._lock(turn)
            portalocker.unlock(queue)
            try:
                yield
            finally:
                portalocker.unlock(turn)
        finally:
            self._threads.release()

    def __del__(self) -> None:
        for file in self._files:
            file.close()

    def _open(self, path: Path) -> IO[bytes]:
        try:
            return path.open("ab", buffering=0)
        except OSError as error:
            raise Unavailable(f"{path}: {error.strerror}. Writers need to open it.") from None

    def _lock(self, file: IO[bytes]) -> None:
        try:
            portalocker.lock(file, _AT_ONCE)
        except portalocker.LockException:
            self._wait(file)

    def _wait(self, file: IO[bytes]) -> None:
        """The kernel's wait has no time-out, so a thread does the waiting."""
        got = threading.Event()

        def wait() -> None:
            portalocker.lock(file, portalocker.LockFlags.EXCLUSIVE)
            got.set()

        try:
            threading.Thread(target=wait, daemon=True).start()
            if not got.wait(self._timeout):
                raise self._timed_out()
        except BaseException:
            # The thread is left the only owner of its file, so a late lock is dropped with it.
            abandoned, self._files = self._files, []
            for other in abandoned:
                if other is not file:
                    other.close()
            threading.Thread(target=lambda: (got.wait(), file.close()), daemon=True).start()
            raise

    def _timed_out(self) -> Unavailable:
        return Unavailable(
            f"{self._paths[1]}: timed out after {self._timeout:g} s waiting for a turn to write. "
            "Another writer holds the lock and may be stopped: resume or end it, then try again."
        )

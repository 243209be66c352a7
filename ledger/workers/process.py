"""One worker process, as its parent sees it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import IO, cast

from .guard import LANE_BYTES
from .shipping import FUNCTION, READY, RECOVERY, SAVED, TASK, Message, receive, send

# The parent's path goes last, so that a user's `json.py` hides nothing.
_START = """import sys
sys.path += [entry for entry in sys.argv[1:] if entry not in sys.path]
del sys.argv[1:]
from evalledger.ledger.workers.serve import serve
serve{!a}"""
# Otherwise glibc hands each task's few megabytes back to the kernel, and faults them in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(32 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


class Process:
    """Runs one task at a time. With a `timeout`, it is killed when a sample takes longer."""

    def __init__(self, timeout: float | None) -> None:
        self.hung = False
        self._timeout = timeout
        self._shipment: bytes | None = None
        self._killed = False
        self._lanes: IO[bytes] | None = None
        self._lanes_file: str | None = None
        if timeout:
            handle, self._lanes_file = tempfile.mkstemp(prefix="evalledger-")
            self._lanes = os.fdopen(handle, "r+b", buffering=0)
            self._lanes.write(bytes(LANE_BYTES))
        start = _START.format((os.getpid(), timeout and min(timeout, 1e9), self._lanes_file))
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", start, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_MEMORY | os.environ,
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self._requests = cast(IO[bytes], self._child.stdin)
        self._replies = cast(IO[bytes], self._child.stdout)
        if sys.platform == "linux":
            import fcntl

            # Each refill of a pipe waits for the GIL, which the consumer may be using.
            for pipe in (self._requests, self._replies):
                with suppress(OSError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)

    def run(
        self, shipment: bytes, task: bytes, recovery: bytes | None, saved: list[bytes]
    ) -> Message | None:
        """The reply, or None if the process died. Verdicts saved on the way go into `saved`."""
        with suppress(EOFError, OSError), self._watched():
            if self._shipment is None:
                # Whatever comes first was printed by a start-up hook.
                any(line.endswith(READY) for line in self._replies)
                self._unlink()
            if shipment is not self._shipment:
                send(self._requests, FUNCTION, shipment)
                self._shipment = shipment
            if recovery:
                send(self._requests, RECOVERY, recovery)
            send(self._requests, TASK, task)
            while (reply := receive(self._replies))[0] == SAVED:
                saved.append(reply[1])
            return reply
        return None

    def judging(self) -> set[int]:
        """The numbers of the samples that are being judged, or were when the process died."""
        if self._lanes is None:
            return set()
        self._lanes.seek(0)
        return set(memoryview(self._lanes.read(LANE_BYTES)).cast("q")) - {0}

    @contextmanager
    def _watched(self) -> Generator[None]:
        if self._timeout is None:
            yield
            return
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(self._timeout, done), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _watch(self, timeout: float, done: threading.Event) -> None:
        # Counts ticks, not clock time, so that suspending the machine is no hang.
        tick = min(timeout / 10, 0.25)
        ages: dict[int, float] = {}
        while not done.wait(tick):
            ages = {number: ages.get(number, -tick) + tick for number in self.judging()}
            # The grace lets an async scorer's own time-out come first.
            self.hung = max(ages.values(), default=0) > timeout + 4 * tick
            if self.hung or self._child.poll() is not None:
                return self.kill()

    def kill(self) -> None:
        """Ends the process, and any that its scorer started."""
        if not self._killed:
            self._killed = True
            with suppress(OSError):
                if sys.platform == "win32":
                    self._child.kill()
                else:
                    os.killpg(self._child.pid, signal.SIGKILL)

    def dismiss(self) -> None:
        """Asks the process to exit, so that the files its scorer holds open are flushed."""
        with suppress(OSError):
            self._requests.close()

    def close(self) -> str:
        """Ends the process, and says how it ended."""
        self.dismiss()
        impatience = threading.Timer(2, self.kill)
        impatience.start()
        try:
            code = self._child.wait()
        finally:
            impatience.cancel()
            self.kill()
        self._replies.close()
        if self._lanes:
            self._lanes.close()
        self._unlink()
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"

    def _unlink(self) -> None:
        if self._lanes_file:
            with suppress(OSError):
                os.unlink(self._lanes_file)  # noqa: PTH108
                self._lanes_file = None

"""Worker processes that are started on demand, and replaced when a task ends one."""

import pickle
import threading

from ..errors import Unavailable
from .guard import overdue
from .process import Process
from .shipping import Message

TRIES = 3  # Deaths in a row that no sample accounts for, before a task is given up.


class Crew:
    """Runs a task for each thread that calls, so there are never more processes than callers."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._closed = False

    def run(self, shipment: bytes, task: bytes) -> Message:
        saved: list[bytes] = []
        lost: dict[int, str] = {}
        suspects: set[int] = set()
        recovery, deaths = None, 0
        while True:
            process = self._hire()
            reply = process.run(shipment, task, recovery, saved)
            with self._lock:
                self._busy.remove(process)
                if reply and not process.hung and not self._closed:
                    self._idle.append(process)
                    return reply
            judging = process.judging()
            ending = process.close()
            if reply:
                return reply
            # One death proves nothing against a sample, as the kill may have come from outside.
            if len(judging) == 1 and self._timeout and (process.hung or judging <= suspects):
                crashed = f"the scorer ended its process on this sample ({ending})"
                lost[judging.pop()] = overdue(self._timeout) if process.hung else crashed
                deaths = 0
            elif not judging <= suspects:
                suspects |= judging
            elif (deaths := deaths + 1) == TRIES:
                raise Unavailable(
                    f"a worker process died {TRIES} times on one task ({ending}). "
                    "If memory ran out, try again with fewer --jobs."
                )
            recovery = pickle.dumps((saved, lost, suspects))

    def _hire(self) -> Process:
        with self._lock:
            if self._closed:
                raise Unavailable("the workers were stopped. Run the job again.")
            try:
                process = self._idle.pop() if self._idle else Process(self._timeout)
            except OSError as error:
                raise Unavailable(
                    f"a worker process cannot be started ({error}). Try again with fewer --jobs."
                ) from None
            self._busy.add(process)
            return process

    def dismiss_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for process in idle:
            process.dismiss()
        for process in idle:
            process.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()  # The thread that is waiting for it cleans up.
        self.dismiss_idle()

"""What a scorer's loop shares with the process that watches it."""

from collections.abc import Callable
from typing import Any

TIMEOUT = 300.0
LANES = 1025  # Lane 0 is for a sample judged alone, the rest for samples judged concurrently.
LANE_BYTES = 8 * LANES


class Guard:
    """Numbers a task's samples from 1. Each lane holds the number being judged there, or 0.

    The lanes are shared memory, so the watcher can read them when this process is stuck or dead.
    A guard made without arguments has no watcher.
    """

    def __init__(
        self,
        lanes: memoryview | None = None,
        timeout: float | None = None,
        save: Callable[[dict[int, Any]], None] = lambda _: None,
    ) -> None:
        self.lanes = memoryview(bytearray(LANE_BYTES)).cast("q") if lanes is None else lanes
        self.timeout = timeout
        self.save = save  # Hands verdicts to the watcher, which gives them back after a crash.
        self.next = 1
        # From earlier tries of this task:
        self.saved: dict[int, Any] = {}
        self.lost: dict[int, str] = {}  # Samples that are not tried again, and why.
        self.suspects: set[int] = set()  # Were being judged at a crash, and must now run alone.


# Holds the running task's guard, except while a scorer has it: a scorer may call another.
available: list[Guard] = []


def overdue(timeout: float) -> str:
    return f"the scorer did not finish this sample within {timeout:g} seconds"

"""The uncertainty of a rate whose attempts are clustered by task."""

import math
from collections.abc import Collection

Z95 = 1.959963984540054
Pair = tuple[int, int]  # Successes, trials.


def wilson(rate: float, n: float) -> tuple[float, float]:
    """The 95% score interval (Wilson, 1927), which never has zero width."""
    spread = Z95**2 / n
    centre = (rate + spread / 2) / (1 + spread)
    half = Z95 * math.sqrt(rate * (1 - rate) / n + spread / (4 * n)) / (1 + spread)
    return 0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half


def clustered_stderr(tasks: Collection[Pair]) -> float | None:
    """Attempts at one task are not independent, so each task is one cluster. None for one."""
    if len(tasks) < 2:
        return None
    correct, attempts = sum(c for c, _ in tasks), sum(n for _, n in tasks)
    # In integers, so that tasks with equal rates give exactly 0.
    squares = sum((c * attempts - correct * n) ** 2 for c, n in tasks)
    return math.sqrt(len(tasks) * squares / (len(tasks) - 1)) / attempts**2


def clustered_interval(tasks: Collection[Pair]) -> tuple[float, float]:
    """Wilson's interval on as many independent attempts as the tasks are worth."""
    attempts = sum(n for _, n in tasks)
    rate, stderr = sum(c for c, _ in tasks) / attempts, clustered_stderr(tasks)
    if stderr is not None and rate in (0, 1):
        return wilson(rate, len(tasks))
    return wilson(rate, min(attempts, rate * (1 - rate) / stderr**2) if stderr else attempts)

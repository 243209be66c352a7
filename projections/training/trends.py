"""Whether a noisy series rises."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import fsum, inf, log1p, sqrt
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")
_BLOCKS = 20
_LEAST_WHOLE, _LEAST_PART = 4, 8
# Normal deviates. A job has up to 25 parts, so each must clear more than the whole.
_WHOLE, _PART = 3.3, 4.0


class Trend(Struct, frozen=True):
    start: float  # The means of the first and last fifth, to show.
    end: float
    gain: float  # Of the fitted line, from end to end.
    stderr: float
    deviate: float  # How far the gain stands out of the noise, on the normal scale.


def stretches(points: Sequence[T], parts: int) -> list[Sequence[T]]:
    """Consecutive slices of nearly equal length."""
    count, parts = len(points), min(parts, len(points))
    return [points[i * count // parts : (i + 1) * count // parts] for i in range(parts)]


def windows(points: Sequence[T]) -> Iterator[tuple[Sequence[T], float]]:
    """The whole, then overlapping halves, quarters and eighths, each with the deviate to clear."""
    count = len(points)
    if count >= _LEAST_WHOLE:
        yield points, _WHOLE
    for parts in (2, 4, 8):
        size = count // parts
        for halves in range(2 * parts, 1, -1) if size >= _LEAST_PART else ():
            end = halves * count // (2 * parts)
            yield points[end - size : end], _PART


def jitter(values: Sequence[float]) -> float:
    """The standard deviation of one step's noise, from differences, which a trend barely moves."""
    squares = [(after - before) ** 2 for before, after in pairwise(values)]
    return sqrt(fsum(squares) / len(squares) / 2) if squares else 0


def trend_of(values: Sequence[float]) -> Trend:
    """Least squares on the means of blocks, since neighbouring steps share their noise."""
    means = [fsum(block) / len(block) for block in stretches(values, _BLOCKS)]
    count, level = len(means), fsum(means) / len(means)
    points = [(i / (count - 1) - 0.5, mean - level) for i, mean in enumerate(means)]
    spread = fsum(x * x for x, _ in points)
    gain = fsum(x * y for x, y in points) / spread
    freedom = count - 2
    stderr = sqrt(fsum((y - gain * x) ** 2 for x, y in points) / freedom / spread)
    t = max(gain, 0) / stderr if stderr else inf if gain > 0 else 0
    # Student's t as a normal deviate, in closed form, which spares a report from loading scipy.
    deviate = (8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t * t / freedom))
    fifth = max(1, len(values) // 5)
    return Trend(fsum(values[:fifth]) / fifth, fsum(values[-fifth:]) / fifth, gain, stderr, deviate)

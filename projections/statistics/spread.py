"""Quantiles and a histogram."""

import math
from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct


class Spread(Struct, frozen=True):
    samples: int
    mean: float
    median: float
    quantiles: dict[str, float]
    histogram: list[tuple[float, int]]  # An upper edge, and how many lie above the one before.


def spread_of(values: Iterable[float]) -> Spread | None:
    ordered = sorted(values)
    if not ordered:
        return None
    quantiles = {f"p{q}": _quantile(ordered, q / 100) for q in (0, 25, 50, 75, 90, 95, 99, 100)}
    mean = math.fsum(ordered) / len(ordered)
    return Spread(len(ordered), mean, quantiles["p50"], quantiles, _histogram(ordered))


def _quantile(ordered: list[float], share: float) -> float:
    """Linear between the two nearest values, as numpy's default is."""
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * fraction


def _histogram(ordered: list[float]) -> list[tuple[float, int]]:
    """Edges run 1, 2, 5, 10 and so on, so that histograms of different runs line up."""
    bins: list[tuple[float, int]] = []
    power, counted = math.floor(math.log10(max(ordered[0], 1e-3))), 0
    while counted < len(ordered):
        for step in (1, 2, 5):
            upto = bisect_right(ordered, edge := float(f"{step}e{power}"))
            if upto and counted < len(ordered):
                bins.append((edge, upto - counted))
            counted = upto
        power += 1
    return bins

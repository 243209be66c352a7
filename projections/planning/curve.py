"""The cost of deciding between a good and a bad system on N cases, by the normal approximation."""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Regime = Literal["faith", "batch", "monitor"]
_AROUND = (0.25, 0.5, 1, 1.25, 2, 3.75)  # Of the optimum: the curve is steeper below it.


class Point(Struct, frozen=True):
    cases: float
    cost: float
    beta: float  # The chance of the wrong decision.


def separation(good_error: float, bad_error: float) -> float:
    """Delta: the gap between the error rates, in standard deviations of one case."""
    mean = (good_error + bad_error) / 2
    return (bad_error - good_error) / math.sqrt(mean * (1 - mean)) if 0 < mean < 1 else 0.0


def wrong_chance(delta: float, cases: float) -> float:
    """Phi(-delta * sqrt(N) / 2)."""
    return math.erfc(delta * math.sqrt(cases / 8)) / 2


def cost_curve(delta: float, stake: float, cost: float, cases: Iterable[float]) -> list[Point]:
    return [
        Point(n, cost * n + stake * beta, beta) for n in cases for beta in [wrong_chance(delta, n)]
    ]


def optimal_cases(delta: float, stake_in_cases: float) -> float:
    """Where the curve is lowest. `stake_in_cases` is the stake divided by the cost of a case."""
    from scipy.special import wrightomega

    log_k = math.log(stake_in_cases) + 2 * math.log(delta) - math.log(16 * math.sqrt(math.pi))
    # Wright's omega is Lambert's W of an exponential, so that 2K² never overflows.
    return 4 / delta**2 * float(wrightomega(math.log(2) + 2 * log_k))


def regime_at(delta: float, stake_in_cases: float, max_cases: float | None = None) -> Regime:
    optimum = optimal_cases(delta, stake_in_cases)
    if optimum < 1:
        return "faith"
    return "monitor" if max_cases is not None and optimum > max_cases else "batch"


def sizes_around(optimum: float) -> list[int]:
    """Round numbers of cases on both sides of the optimum."""
    centre = float(f"{max(optimum, 4):.2g}")
    return sorted({round(float(f"{centre * factor:.3g}")) for factor in _AROUND})

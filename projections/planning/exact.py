"""The same decision without the normal approximation: binomial counts and the best threshold."""

import heapq
import math

from msgspec import Struct
from scipy.special import betainc, betaincc

MOST_CASES = 10**12  # Beyond this a tail takes long to sum, and the normal curve is as good.
_TOLERANCE = 1e-7  # The share of its cost by which the plan that is found may miss the best.


class Decision(Struct, frozen=True):
    good_error: float
    bad_error: float
    prior: float  # That the system is the good one.
    accept_bad: float  # What each mistake costs.
    reject_good: float
    cost: float


class Exact(Struct, frozen=True):
    cases: int
    cost: float
    threshold: int  # Accept with this many errors or fewer. -1 rejects whatever is seen.
    accepts_bad: float  # The chance of each mistake, given that system.
    rejects_good: float


def exact_at(decision: Decision, cases: int) -> Exact:
    """The best use of this many cases."""
    d, threshold = decision, _threshold(decision, cases)
    if 0 <= threshold < cases:
        accepts_bad = float(betaincc(threshold + 1, cases - threshold, d.bad_error))
        rejects_good = float(betainc(threshold + 1, cases - threshold, d.good_error))
    else:
        accepts_bad, rejects_good = float(threshold >= 0), float(threshold < 0)
    risk = (1 - d.prior) * d.accept_bad * accepts_bad + d.prior * d.reject_good * rejects_good
    return Exact(cases, d.cost * cases + risk, threshold, accepts_bad, rejects_good)


def exact_optimum(decision: Decision, max_cases: int | None = None) -> Exact | None:
    """The cheapest plan, or None if it may lie beyond `MOST_CASES`.

    Cost is a sawtooth in N, so no descent finds it. But more cases never raise the risk, so no N
    between a and b costs less than a cases and the risk at b. That bound prunes the search.
    """
    cost, best = decision.cost, exact_at(decision, 0)
    limit = min(max_cases or MOST_CASES, MOST_CASES)
    waiting: list[tuple[float, int, int, float]] = []  # A bound, two ends tried, the far risk.

    def attempt(after: int, cases: int) -> None:
        nonlocal best
        found = exact_at(decision, cases)
        best = found if found.cost < best.cost else best
        between(after, cases, found.cost - cost * cases)

    def between(low: int, high: int, risk: float) -> None:
        if high - low > 1:
            heapq.heappush(waiting, (cost * (low + 1) + risk, low, high, risk))

    cases = 0
    while cases < limit and cost * cases < best.cost:
        attempt(cases, cases := min(limit, 2 * cases + 1))
    if limit != max_cases and cost * limit < best.cost:
        return None
    while waiting and waiting[0][0] < best.cost * (1 - _TOLERANCE):
        _, low, high, risk = heapq.heappop(waiting)
        attempt(low, middle := (low + high) // 2)
        between(middle, high, risk)
    return best


def _threshold(d: Decision, cases: int) -> int:
    """The most errors at which accepting has the lower expected loss (a likelihood ratio test)."""
    odds = math.log(d.prior) + math.log(d.reject_good) - math.log((1 - d.prior) * d.accept_bad)
    if d.bad_error == 1:  # One success proves the good system, so only all errors are in doubt.
        doubt = d.good_error**cases * d.prior * d.reject_good >= (1 - d.prior) * d.accept_bad
        return cases if doubt else cases - 1
    per_success = math.log1p(-d.good_error) - math.log1p(-d.bad_error)
    margin = odds + cases * per_success
    if margin < 0 or d.good_error == 0:
        return -1 if margin < 0 else 0
    per_error = math.log(d.bad_error) - math.log(d.good_error)
    return math.floor(min(cases, margin / (per_error + per_success)))

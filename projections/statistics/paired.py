"""The difference between two rates on the same tasks.

Receipts state these figures, so a change to a formula needs a new version of the receipt.
"""

import math
from collections.abc import Callable, Sequence

from .rates import Z95, Pair, wilson

Paired = tuple[Pair, Pair]  # One task under A, and under B.


def totals(tasks: Sequence[Paired]) -> Paired:
    a, b = zip(*tasks, strict=True)
    return _sum(a), _sum(b)


def paired_interval(tasks: Sequence[Paired]) -> tuple[float, float]:
    """95% for B's rate less A's, with the task as the unit. It never has zero width.

    With one attempt a task, this is the adjusted interval of Bonett and Price, which adds one task
    that was gained and one that was lost. With more attempts those two move by a typical step.
    """
    (right_a, all_a), (right_b, all_b) = totals(tasks)
    rate_a, rate_b, count = right_a / all_a, right_b / all_b, len(tasks)
    difference = rate_b - rate_a
    if count == 1:
        return _unpaired(rate_a, all_a, rate_b, all_b)
    # Each task's share in the difference. Where all have equal trials, that is its own difference.
    moves = [
        difference + count * ((cb - rate_b * nb) / all_b - (ca - rate_a * na) / all_a)
        for (ca, na), (cb, nb) in tasks
    ]
    squares = math.fsum(move * move for move in moves)
    step = (squares + 1) / (math.fsum(map(abs, moves)) + 1)  # A whole task, until data say less.
    centre = difference * count / (count + 2)
    half = Z95 * math.sqrt(squares + 2 * step**2 - (count + 2) * centre**2) / (count + 2)
    low, high = centre - half, centre + half
    # A few flips, all one way, are a rare event, and the formula above understates how many more
    # there could have been. Wilson's bound does not.
    reach = step * wilson(min(1, abs(difference) / step), count)[1]
    low = min(low, -reach) if difference <= 0 else low
    high = max(high, reach) if difference >= 0 else high
    return max(low, -1.0), min(high, 1.0)


def fisher_p(a: Pair, b: Pair) -> float:
    """Fisher's exact test, two-sided. It ignores both pairing and clustering."""
    (right_a, all_a), (right_b, all_b) = a, b
    right = right_a + right_b
    mode = (all_a + 1) * (right + 1) // (all_a + all_b + 2)
    return _two_sided(
        right_a, mode, lambda k: ((all_a - k) * (right - k), (k + 1) * (all_b - right + k + 1))
    )


def mcnemar_p(gained: int, lost: int) -> float:
    """McNemar's exact test, two-sided: were the discordant pairs tosses of a fair coin?"""
    flips = gained + lost
    return _two_sided(gained, flips // 2, lambda k: (flips - k, k + 1))


def _two_sided(seen: int, mode: int, ratio: Callable[[int], tuple[int, int]]) -> float:
    """The chance of a count no likelier than `seen`. `ratio(k)` is P(k + 1) / P(k), as a fraction.

    Importing scipy for this would take longer than the whole comparison.
    """
    weights = {mode: 1.0}
    for direction in (1, -1):
        k = mode
        while weights[k] > 1e-300:
            above, below = ratio(k) if direction > 0 else ratio(k - 1)[::-1]
            weights[k + direction] = weights[k] * above / below
            k += direction
    limit = weights.get(seen, 0) * (1 + 1e-9)  # Rounding must not break a tie.
    return math.fsum(w for w in weights.values() if w <= limit) / math.fsum(weights.values())


def _unpaired(rate_a: float, all_a: int, rate_b: float, all_b: int) -> tuple[float, float]:
    """Newcombe's interval from two of Wilson's. It speaks of that one task alone."""
    (low_a, high_a), (low_b, high_b) = wilson(rate_a, all_a), wilson(rate_b, all_b)
    return (
        rate_b - rate_a - math.hypot(rate_b - low_b, high_a - rate_a),
        rate_b - rate_a + math.hypot(high_b - rate_b, rate_a - low_a),
    )


def _sum(pairs: Sequence[Pair]) -> Pair:
    return sum([pair[0] for pair in pairs]), sum([pair[1] for pair in pairs])

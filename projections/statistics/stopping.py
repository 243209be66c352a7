"""The price of trying until a gate is cleared."""

import math
from collections import deque

from ...ledger.gates import Gate


def round_chance(gate: Gate, rate: float) -> float:
    """That a policy with this true rate has `required` correct in every language."""
    n = gate.fanout
    if rate in (0, 1):
        return rate

    # Summed here and not by scipy, whose import would take longer than a whole audit.
    def exactly(k: int) -> float:
        ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        return math.exp(ways + k * math.log(rate) + (n - k) * math.log1p(-rate))

    reach = 40 * math.isqrt(n) + 40  # Terms further than this from the mean are 0 in a float.
    terms = range(max(gate.required, round(n * rate) - reach), min(n, round(n * rate) + reach) + 1)
    return min(1.0, math.fsum(map(exactly, terms))) ** max(1, len(gate.languages))


def streak_chance(chance: float, length: int, rounds: int) -> float:
    """That independent rounds, each passing with this chance, hold a streak of this length."""
    if rounds < length:
        return 0.0
    streak = chance**length
    # A first streak ends at a round if it follows a failure that no streak came before.
    so_far = deque([0.0] * length + [streak], maxlen=length + 1)
    for _ in range(rounds - length):
        so_far.append(so_far[-1] + (1 - so_far[0]) * (1 - chance) * streak)
    return so_far[-1]

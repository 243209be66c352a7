"""Unbiased estimators over cells of exchangeable attempts. Every cell needs k attempts or more."""

from collections import Counter
from math import comb, fsum

from .rates import Pair


def pass_at_k(cells: Counter[Pair], k: int) -> float:
    """The chance that any of k attempts succeeds (Chen et al., 2021, arXiv:2107.03374)."""
    terms = (count * (1 - comb(n - c, k) / comb(n, k)) for (c, n), count in cells.items())
    return fsum(terms) / cells.total()


def pass_hat_k(cells: Counter[Pair], k: int) -> float:
    """The chance that all of k attempts succeed (Yao et al., 2024, arXiv:2406.12045)."""
    return fsum(count * comb(c, k) / comb(n, k) for (c, n), count in cells.items()) / cells.total()


def usual_ks(attempts: int) -> list[int]:
    """Every k for a few attempts, else the powers of two and the most there are."""
    if attempts <= 5:
        return list(range(1, attempts + 1))
    return sorted({*(2**power for power in range(attempts.bit_length())), attempts})

"""The formulas, checked by making the decision many times."""

import math
from collections.abc import Iterable

import numpy
from msgspec import Struct

from .curve import wrong_chance
from .exact import MOST_CASES, Decision, exact_at


class Trial(Struct, frozen=True):
    model: str  # `normal` checks the curve, and `binomial` the exact plan.
    cases: int
    expected: float  # The chance of the wrong decision.
    simulated: float
    stderr: float
    agrees: bool


class Simulation(Struct, frozen=True):
    draws: int
    seed: int
    rows: list[Trial]
    agrees: bool


def simulation(
    delta: float, decision: Decision | None, sizes: Iterable[int], draws: int, seed: int
) -> Simulation:
    random = numpy.random.default_rng(seed)
    rows: list[Trial] = []

    def add(model: str, cases: int, expected: float, wrong: int) -> None:
        stderr = math.sqrt(expected * (1 - expected) / draws)
        # Four standard errors over a dozen rows, and three draws where a mistake is very rare.
        agrees = abs(wrong / draws - expected) <= 4 * stderr + 3 / draws
        rows.append(Trial(model, cases, expected, wrong / draws, stderr, agrees))

    for cases in sizes:
        # The two systems mirror each other: the mean of N cases crosses the midpoint, or not.
        means = random.normal(delta / 2, 1 / math.sqrt(cases), draws)
        add("normal", cases, wrong_chance(delta, cases), int(numpy.count_nonzero(means < 0)))
        if (d := decision) and cases <= MOST_CASES:
            plan, good = exact_at(d, cases), random.random(draws) < d.prior
            errors = random.binomial(cases, numpy.where(good, d.good_error, d.bad_error))
            expected = d.prior * plan.rejects_good + (1 - d.prior) * plan.accepts_bad
            wrong = numpy.count_nonzero((errors <= plan.threshold) != good)
            add("binomial", cases, expected, int(wrong))
    return Simulation(draws, seed, rows, all(row.agrees for row in rows))

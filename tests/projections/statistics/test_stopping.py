"""The chance of clearing a gate by trying until it happens."""

from itertools import product
from math import prod

import pytest
from scipy.stats import binom

from evalledger.ledger import Gate
from evalledger.projections.statistics.stopping import round_chance, streak_chance
from support import GATE


@pytest.mark.parametrize(("rounds", "chance"), [(2, 0.008293), (10, 0.067374), (50, 0.314163)])
def test_twelve_of_sixteen_in_three_languages_twice_at_seventy_per_cent(rounds, chance):
    assert round(streak_chance(round_chance(Gate(**GATE), 0.7), 2, rounds), 6) == chance


@pytest.mark.parametrize("length", [1, 2, 3])
def test_streaks_against_every_sequence(length):
    for rounds in range(9):
        holding = (s for s in map("".join, product("PF", repeat=rounds)) if "P" * length in s)
        total = sum(prod(0.3 if letter == "P" else 0.7 for letter in s) for s in holding)
        assert streak_chance(0.3, length, rounds) == pytest.approx(total)


@pytest.mark.parametrize(("fanout", "required"), [(1, 1), (16, 16), (100_000, 70_100)])
def test_one_round_against_scipy(fanout, required):
    gate = Gate(problems=1, fanout=fanout, required=required)
    for rate in (0, 0.001, 0.7, 1):
        assert round_chance(gate, rate) == pytest.approx(binom.sf(required - 1, fanout, rate))

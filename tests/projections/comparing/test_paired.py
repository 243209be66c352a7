from itertools import combinations_with_replacement, product
from math import comb
from random import Random
from statistics import median_high

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalledger.projections.statistics.paired import fisher_p, mcnemar_p, paired_interval, totals

GAINED, LOST, KEPT = ((0, 1), (1, 1)), ((1, 1), (0, 1)), ((1, 1), (1, 1))


def test_fisher_agrees_with_scipy():
    random = Random(1)
    tables = list(product(range(4), repeat=4))
    tables += [[random.randint(0, size) for _ in range(4)] for size in (20, 300, 5000) * 30]
    tables += [(7000, 3000, 7100, 2900), (0, 10_000, 10_000, 0), (52, 48, 68, 32)]
    for a, b, c, d in tables:
        expected = stats.fisher_exact([[a, b], [c, d]]).pvalue
        assert fisher_p((a, a + b), (c, c + d)) == pytest.approx(expected, rel=1e-8, abs=1e-280)


def test_mcnemar_is_the_exact_binomial_test():
    assert mcnemar_p(6, 0) == pytest.approx(0.03125)
    assert mcnemar_p(0, 0) == 1
    for gained, lost in [*product(range(1, 12), range(12)), (2100, 2000)]:
        expected = stats.binomtest(gained, gained + lost).pvalue
        assert mcnemar_p(gained, lost) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("tasks", "least", "middle"), [(20, 0.950, 0.983), (50, 0.946, 0.967), (100, 0.949, 0.959)]
)
def test_exact_coverage_with_few_and_many_discordant_tasks(tasks, least, middle):
    outcomes = [
        (up, down, kept, comb(tasks, up) * comb(tasks - up, down), *paired_interval(results))
        for up, down in product(range(tasks + 1), repeat=2)
        if (kept := tasks - up - down) >= 0
        for results in [[GAINED] * up + [LOST] * down + [KEPT] * kept]
    ]
    chances = 0, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4
    coverages = sorted(
        sum(
            ways * gain**up * loss**down * (1 - gain - loss) ** kept
            for up, down, kept, ways, low, high in outcomes
            if low <= gain - loss <= high
        )
        for gain, loss in combinations_with_replacement(chances, 2)
        if loss
    )
    assert (round(coverages[0], 3), round(median_high(coverages), 3)) == (least, middle)


@pytest.mark.parametrize("kind", ["independent attempts", "whole tasks flip", "unequal trials"])
def test_simulated_coverage_with_several_attempts(kind):
    random, truth = Random(kind), -0.2 * 2 / 2.7

    def task():
        rate, sizes = random.betavariate(2, 0.7), (8, 8)
        if kind == "whole tasks flip":
            return tuple((8 * (random.random() < p), 8) for p in (rate, 0.8 * rate))
        if kind == "unequal trials":
            sizes = random.randint(1, 10), random.randint(1, 10)
        pairs = zip((rate, 0.8 * rate), sizes, strict=True)
        return tuple((sum(random.random() < p for _ in range(n)), n) for p, n in pairs)

    intervals = [paired_interval([task() for _ in range(80)]) for _ in range(1000)]
    assert 930 <= sum(low <= truth <= high for low, high in intervals) <= 975


share = st.integers(1, 50).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(st.lists(st.tuples(share, share), min_size=1, max_size=6), st.sampled_from([1, 2, 300]))
def test_it_has_width_holds_the_estimate_and_is_symmetric(tasks, repeats):
    low, high = paired_interval(tasks * repeats)
    a, b = totals(tasks)
    assert -1 <= low < high <= 1
    assert low - 1e-12 <= b[0] / b[1] - a[0] / a[1] <= high + 1e-12
    assert paired_interval([(b, a) for a, b in tasks] * repeats) == pytest.approx((-high, -low))


def test_no_flip_at_all_leaves_wilsons_room():
    assert paired_interval([KEPT] * 25) == pytest.approx((-0.1332, 0.1332), abs=1e-4)
    assert paired_interval([((16, 16), (16, 16))] * 25) == paired_interval([KEPT] * 25)

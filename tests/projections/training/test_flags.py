"""Simulated trainings, with seeded noise."""

from random import Random

import pytest
from scipy import stats

from evalledger.projections.training.figures import StepFigures
from evalledger.projections.training.flags import flags_of
from evalledger.projections.training.trends import trend_of


def simulate(seed, count, noise=0.04, memory=0.0, **curves):
    """Each curve maps progress, from 0 to 1, to a figure's true value."""
    random, errors, steps = Random(seed), dict.fromkeys(curves, 0.0), []
    for n in range(count):
        errors = {name: memory * e + random.gauss(0, noise) for name, e in errors.items()}
        values = {name: curve(n / (count - 1)) + errors[name] for name, curve in curves.items()}
        steps.append(StepFigures(step=n, job="j", **values))
    return steps


def flagged(count, trials=40, **options):
    """The names that each of several such trainings raises."""
    return [[f.name for f in flags_of(simulate(seed, count, **options))] for seed in range(trials)]


def flat(x):
    return 0.4


def rising(x):
    return 0.3 + 0.4 * x


HEALTHY = {
    "nothing moves": {"reward": flat, "correct": flat, "truncated": flat, "no_variance": flat},
    "both rise": {"reward": rising, "correct": rising},
    "reward has its own scale": {"reward": lambda x: 100 * rising(x), "correct": rising},
    "both saturate": dict.fromkeys(("reward", "correct"), lambda x: min(0.8, 0.2 + 3 * x)),
    "correctness is at its ceiling": {"reward": rising, "correct": lambda x: 1},
    "truncation falls": {"truncated": lambda x: rising(1 - x)},
}


@pytest.mark.parametrize("count", [3, 10, 100, 400])
@pytest.mark.parametrize("name", HEALTHY)
def test_noise_raises_no_alarm(name, count):
    assert sum(map(len, flagged(count, **HEALTHY[name]))) <= 1


def test_noise_that_neighbouring_steps_share_seldom_raises_one():
    assert sum(map(len, flagged(400, noise=0.02, memory=0.6, **HEALTHY["nothing moves"]))) <= 2


@pytest.mark.parametrize(
    ("name", "curves"),
    [
        ("reward_without_correctness", {"reward": rising, "correct": flat}),
        ("reward_without_correctness", {"reward": rising, "correct": lambda x: 0.5 - 0.2 * x}),
        (
            "reward_without_correctness",
            {"reward": rising, "correct": lambda x: min(rising(x), 0.5)},
        ),
        ("growing_truncation", {"truncated": lambda x: 0.1 + 0.1 * x}),
        ("growing_truncation", {"truncated": lambda x: 0.1 + 2 * max(0, x - 0.85)}),
        ("no_variance", {"no_variance": lambda x: 0.95 if x > 0.8 else 0.3}),
    ],
)
def test_a_real_fault_is_flagged(name, curves):
    assert flagged(100, noise=0.03, **curves).count([name]) >= 38


def test_a_short_clean_training_is_flagged_too():
    (flag,) = flags_of(simulate(0, 4, noise=0, reward=rising, correct=flat))
    assert (flag.first, flag.last) == (0, 3)
    assert "from 0.300 to 0.700" in flag.message


def test_one_batch_without_variance_is_no_finding():
    assert flags_of(simulate(0, 21, noise=0, no_variance=lambda x: 1 if x == 0.5 else 0.3)) == []


@pytest.mark.parametrize("count", [5, 10, 20])
def test_the_trend_agrees_with_scipy(count):
    values = [step.reward for step in simulate(1, count, reward=rising)]
    fit = stats.linregress([n / (count - 1) for n in range(count)], values, alternative="greater")
    trend = trend_of(values)
    assert (trend.gain, trend.stderr) == pytest.approx((fit.slope, fit.stderr))
    assert trend.deviate == pytest.approx(stats.norm.isf(fit.pvalue), rel=0.03)

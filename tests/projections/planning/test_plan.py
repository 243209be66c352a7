import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalledger.ledger.errors import BadInput
from evalledger.projections import plan, rescore
from evalledger.projections.planning.curve import cost_curve, regime_at
from support import cli, cli_json, record, round_samples

EXAMPLE = ("plan", "--good-error", 0.05, "--bad-error", 0.15, "--stake", 330)


def test_the_worked_figures_need_no_ledger(path):
    result = cli_json(path, *EXAMPLE)
    assert result["delta"] == pytest.approx(1 / 3)
    assert (round(result["optimal_cases"], 2), result["regime"]) == (39.82, "batch")
    assert (result["exact"]["cases"], round(result["exact"]["cost"], 2)) == (38, 83.92)
    assert [(r["cases"], round(r["cost"], 2), round(r["beta"], 4)) for r in result["table"]] == [
        (10, 108.70, 0.2991),
        (20, 95.25, 0.2280),
        (40, 88.15, 0.1459),
        (50, 89.37, 0.1193),
        (80, 102.45, 0.0680),
        (150, 156.80, 0.0206),
    ]
    assert not path.exists()
    text = cli(path, *EXAMPLE, "--simulate").stdout
    assert "four times the cases, 159.28" in text and "Assumptions" in text
    assert max(map(len, text.splitlines())) <= 80


def test_half_the_delta_and_ten_times_the_stake():
    base = plan(delta=1 / 3, stake=330)
    assert base.exact is None and "error rates" in base.notes[0]
    (equal,) = cost_curve(1 / 6, 330, 1, [base.half_delta.cases_for_equal_confidence])
    assert equal.beta == pytest.approx(base.optimal_beta)
    assert base.tenfold_stake.optimal_cases == plan(delta=1 / 3, stake=3300).optimal_cases


@given(st.floats(0.01, 2), st.floats(1, 1e9), st.floats(0.01, 100))
def test_the_closed_form_is_the_lowest_point_of_the_curve(delta, stake, cost):
    best = plan(delta=delta, stake=stake, cost=cost)
    near = cost_curve(delta, stake, cost, [best.optimal_cases * f for f in (0.5, 0.99, 1.01, 2)])
    assert min(point.cost for point in near) >= best.optimal_cost * (1 - 1e-12)


def test_three_regimes():
    assert [regime_at(1 / 3, 5), regime_at(1 / 3, 330, 40), regime_at(1 / 3, 330, 39)] == [
        "faith",
        "batch",
        "monitor",
    ]
    capped = plan(good_error=0.05, bad_error=0.15, stake=330, max_cases=25)
    assert capped.regime == "monitor" and capped.exact.cases <= 25


def every_plan(good, bad, prior, accept_bad, reject_good, most):
    for n in range(most + 1):
        risk = 0
        for k in range(n + 1):  # Whichever decision loses less, for each count of errors.
            on_good, on_bad = (math.comb(n, k) * p**k * (1 - p) ** (n - k) for p in (good, bad))
            risk += min(prior * reject_good * on_good, (1 - prior) * accept_bad * on_bad)
        yield n + risk


@settings(max_examples=80)
@given(
    st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted),
    st.floats(0.05, 0.95),
    st.floats(1, 2000),
    st.floats(1, 2000),
)
def test_the_exact_optimum_equals_a_search_of_everything(rates, prior, accept_bad, reject_good):
    good, bad = (each / 20 for each in rates)
    stakes = {"accept_bad_stake": accept_bad, "reject_good_stake": reject_good}
    found = plan(good_error=good, bad_error=bad, stake=1, prior=prior, max_cases=90, **stakes)
    least = min(every_plan(good, bad, prior, accept_bad, reject_good, 90))
    assert found.exact.cost == pytest.approx(least, rel=1e-6)


def test_tiny_deltas_and_huge_stakes():
    close = plan(good_error=0.05, bad_error=0.0501, stake=1e9)
    assert close.exact.cases == pytest.approx(close.optimal_cases, rel=0.01)
    assert plan(good_error=0.05, bad_error=0.15, stake=1e90).exact.cases > 10_000
    beyond = plan(good_error=0.1, bad_error=0.1000001, stake=1e30)
    assert beyond.exact is None and beyond.notes


def test_the_simulation_agrees_and_repeats(path):
    first = cli_json(path, *EXAMPLE, "--simulate")["simulation"]
    assert first == cli_json(path, *EXAMPLE, "--simulate")["simulation"]
    assert first != cli_json(path, *EXAMPLE, "--simulate", "--seed", 1)["simulation"]
    assert first["agrees"] and {row["model"] for row in first["rows"]} == {"normal", "binomial"}
    assert all(abs(r["simulated"] - r["expected"]) < 4 * r["stderr"] for r in first["rows"])


def test_the_simulation_notices_a_wrong_formula(monkeypatch):
    monkeypatch.setattr("evalledger.projections.planning.simulation.wrong_chance", lambda *_: 0.2)
    assert not plan(delta=1 / 3, stake=330, simulate=True).simulation.agrees


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--good-error 0.1 --bad-error 0.1 --stake 1", "equal"),
        ("--good-error 0.2 --bad-error 0.1 --stake 1", "reversed"),
        ("--good-error 5 --bad-error 15 --stake 1", "0.05 for 5%"),
        ("--delta 0.3 --stake 0", "more than zero"),
        ("--delta 0.3 --stake 1 --cost -1", "--cost -1"),
        ("--delta 0.3 --stake nan", "--stake nan"),
        ("--delta 0 --stake 1", "delta of 0"),
        ("--delta 0.3 --stake 1 --max-cases 0", "--max-cases"),
        ("--delta 0.3 --stake 1 --prior 0.9", "exact plan"),
        ("--delta 0.3 --good-error 0.1 --bad-error 0.2 --stake 1", "one way"),
        ("--good-error 0.1 --stake 1", "one way"),
    ],
)
def test_refusals(path, arguments, message):
    assert message in cli(path, "plan", *arguments.split(), code=2).stderr


def two_runs(ledger, bad_rate, tasks=200, attempts=4):
    draw = random.Random(1)
    for run, rate in (("good", lambda task: 0.9), ("bad", bad_rate)):
        samples = [
            {"task": task, "correct": draw.random() < rate(task)}
            for task in range(tasks)
            for _ in range(attempts)
        ]
        record(ledger, run, samples)
    return plan(ledger, good="good", bad="bad", stake=330)


def test_tasks_that_separate_two_runs_are_found(ledger, path):
    result = two_runs(ledger, lambda task: 0.05 if task < 40 else 0.9)
    measured = result.discrimination
    assert all(int(each.task) < 40 for each in measured.tasks[:20])
    assert measured.uninformative and all(int(task) >= 40 for task in measured.uninformative)
    assert 2 * result.delta < measured.held_out.delta and measured.held_out.cases_ratio < 0.25
    assert (
        "Tell nothing" in cli(path, "plan", "--good", "good", "--bad", "bad", "--stake", 9).stdout
    )
    with pytest.raises(BadInput, match="Swap --good and --bad"):
        plan(ledger, good="bad", bad="good", stake=330)


def test_picking_among_identical_tasks_gains_nothing_when_held_out(ledger):
    result = two_runs(ledger, lambda task: 0.8, tasks=800)
    held_out = result.discrimination.held_out
    assert held_out.in_sample_delta > 2.5 * result.delta
    assert held_out.delta == pytest.approx(result.delta, abs=0.12)


def test_one_attempt_cannot_both_pick_and_measure(ledger):
    measured = two_runs(ledger, lambda task: 0.5, attempts=1).discrimination
    assert measured.held_out is None and "two attempts" in measured.notes[-1]


def test_faith_gives_way_where_one_case_settles_it():
    result = plan(good_error=0, bad_error=1, stake=5)
    assert (result.regime, result.exact.cases) == ("faith", 1)
    assert result.notes[0].startswith("Prefer the exact plan")


def test_a_delta_from_a_defective_scorer_is_marked(ledger):
    record(ledger, "good", round_samples(correct=15))
    record(ledger, "bad", round_samples(correct=5))
    rescore(ledger, "boxed", repair=True, reason="too lenient")
    assert "defective" in plan(ledger, good="good", bad="bad", stake=330).discrimination.notes[0]

"""Figures that evaluation tools are known to get wrong."""

import pytest

from evalledger.projections import report
from support import CONDITION, GATE, cli, record, round_samples


def tasks(*patterns):
    """One task for each pattern, with an attempt for each of its 1s and 0s."""
    return [{"task": n, "correct": mark == "1"} for n, p in enumerate(patterns) for mark in p]


@pytest.fixture
def figures(ledger):
    def of(samples, exchangeable=True, **options):
        record(ledger, "r", samples, exchangeable=exchangeable)
        (group,) = report(ledger, **options).groups
        return group

    return of


def test_an_estimator_with_too_few_attempts_is_null_with_the_reason(figures):
    group = figures(tasks("000", "11111"), k=[3, 5])
    assert group.pass_at_k == {"3": 0.5, "5": None}
    assert (group.pass_hat_k["5"], list(group.reasons)) == (None, ["5"])


def test_three_metrics_have_three_names(figures, path):
    group = figures(tasks("1100"), k=2)
    found = group.pass_at_k["2"], group.pass_hat_k["2"], group.observed_pass_at_k
    assert found == pytest.approx((5 / 6, 1 / 6, 1))
    text = cli(path, "report").stdout
    assert all(label in text for label in ("pass@k", "pass^k", "not an estimator"))


def test_errors_stay_in_the_denominator(figures, ledger):
    errors = [{"task": task, "status": "error"} for task in "122"]
    group = figures([{"task": "1", "correct": True}, *errors])
    assert (group.pass_at_1, group.errors) == (0.25, 3)
    assert [each.pass_at_1 for each in report(ledger, by="task").groups] == [0.5, 0]


@pytest.mark.parametrize(
    ("patterns", "interval"),
    [
        ("0" * 25, (0, 0.1332)),
        (["0" * 25], (0, 0.1332)),
        ("1", (0.2065, 1)),
        (["11"] * 25, (0.8668, 1)),
    ],
)
def test_an_interval_never_has_zero_width(figures, patterns, interval):
    assert figures(tasks(*patterns)).interval == pytest.approx(interval, abs=5e-5)


def test_attempts_at_one_task_are_not_taken_as_independent(figures):
    assert round(figures(tasks("11111", "11111", "00000", "00000")).stderr, 4) == 0.2887


def test_what_is_missing_is_null(figures):
    group = figures([{"task": 1}])
    missing = "pass_at_1", "stderr", "interval", "observed_pass_at_k", "latency", "tokens", "cost"
    assert {getattr(group, name) for name in missing} == {None}


def test_thousands_of_attempts_do_not_overflow(figures):
    group = figures(tasks("1" + "0" * 2999), k=1500)
    assert (group.pass_at_k["1500"], group.pass_hat_k["1500"]) == (pytest.approx(0.5), 0)


def test_estimators_wait_for_a_declaration_or_a_stated_assumption(figures, path):
    group = figures(tasks("10"), exchangeable=False, k=2)
    assert (group.pass_at_k["2"], group.pass_at_1) == (None, 0.5)
    assert "exchangeable" in group.reasons["2"]
    assert "assume exchangeable" in cli(path, "report", "--assume-exchangeable").stdout


def test_rounds_that_a_gate_stopped_on_are_no_independent_draws(ledger):
    ledger.set_gate(GATE)
    for name in ("r1", "r2"):
        record(ledger, name, round_samples(), exchangeable=True)
    assert "gate" in report(ledger, k=2).groups[0].reasons["2"]
    for options in ({"by": "run"}, {"runs": "r1"}, {"assume_exchangeable": True}):
        assert report(ledger, k=2, **options).groups[0].pass_at_k == {"2": 1}


@pytest.mark.parametrize(("temperature", "said"), [(0.8, True), (0, False)])
def test_identical_outputs_at_a_temperature_are_counted_and_pointed_out(
    ledger, path, temperature, said
):
    record(ledger, "r", round_samples(), CONDITION | {"settings": {"temperature": temperature}})
    assert report(ledger).groups[0].attempts == 48
    assert ("identical" in cli(path, "report").stdout) == said

"""Why a round fails."""

import pytest

from evalledger.projections import audit, frontier
from support import CONDITION, GATE, LANGUAGES, record, round_samples

WINDOW = GATE | {"regression_window": 2, "minimum_regression_rate": 0.8}


def reasons(ledger, samples, gate=GATE, **header):
    ledger.set_gate(gate)
    with ledger.run("r", condition=CONDITION, **header) as run:
        run.add_many(samples)
        run.seal()
    return audit(ledger).rounds[-1].reasons


def replays(problem, correct, fanout, languages=LANGUAGES):
    return round_samples(problem, correct, fanout, languages, replay=True)


@pytest.mark.parametrize(
    "flaw",
    [
        {"status": "timeout"},
        {"status": "error"},
        {"escape_attempts": 1},
        {"breaches": 1},
        {"verdict": "partial"},
        {"correct": None},
    ],
)
def test_a_flawed_sample_is_an_attempt_that_is_not_correct(ledger, flaw):
    first, *rest = round_samples(correct=12)
    assert reasons(ledger, [first | flaw, *rest]) == ["required"]


def test_strong_languages_do_not_make_up_for_a_weak_one(ledger):
    weak = round_samples(correct=11, languages=LANGUAGES[2:])
    assert reasons(ledger, round_samples(languages=LANGUAGES[:2]) + weak) == ["required"]


def test_a_missing_language_fails_on_fanout_and_required(ledger):
    assert reasons(ledger, round_samples(languages=LANGUAGES[:2])) == ["fanout", "required"]


def test_a_language_outside_the_gate_changes_nothing(ledger):
    assert reasons(ledger, round_samples() + round_samples(correct=0, languages=["c"])) == []


def test_strategies_share_a_languages_fanout(ledger):
    halves = [round_samples(correct=6, fanout=8, strategy=name) for name in ("plain", "think")]
    assert reasons(ledger, halves[0] + halves[1]) == []


def test_a_gate_without_languages_counts_samples_without_any(ledger):
    gate = {"problems": ["x"], "fanout": 2, "required": 2}
    assert reasons(ledger, [{"task": "x", "correct": True}] * 2, gate) == []
    assert frontier(ledger).frontier == 1


def test_a_run_sealed_with_another_count_fails(ledger):
    assert reasons(ledger, round_samples(), expected=49) == ["row_count"]


def test_replays_and_other_tasks_are_no_round(ledger):
    ledger.set_gate(GATE)
    record(ledger, "r", replays(1, 16, 16) + round_samples("01") + round_samples(6))
    assert audit(ledger).rounds == []


def test_retracting_a_failed_round_does_not_hide_it(ledger):
    ledger.set_gate(GATE)
    for name, correct in (("r1", 16), ("bad", 3), ("r3", 16)):
        record(ledger, name, round_samples(correct=correct))
    ledger.retract("bad", reason="an outage")
    result = audit(ledger)
    assert result.frontier.frontier == 0
    assert result.rounds[1].reasons == ["retracted", "required"]
    assert [(each.name, each.reason) for each in result.retractions] == [("bad", "an outage")]


def test_a_retry_that_reuses_45_of_48_samples_fails_as_reused(ledger):
    ledger.set_gate(GATE)
    first = record(ledger, "first", [s | {"uuid": f"a{i}"} for i, s in enumerate(round_samples())])
    fresh = [s | {"uuid": f"b{i}"} for i, s in enumerate(round_samples())]
    assert reasons(ledger, first[:45] + fresh[45:]) == ["reused"]
    assert frontier(ledger).frontier == 0


def test_the_first_problem_needs_no_regression_evidence(ledger):
    assert reasons(ledger, round_samples(1), WINDOW) == []


def test_the_window_needs_every_language_on_every_problem(ledger):
    evidence = replays(2, 1, 1) + replays(3, 1, 1, LANGUAGES[:2])
    assert reasons(ledger, evidence + round_samples(4), WINDOW) == ["regression_missing"]


def test_problems_before_the_window_do_not_count(ledger):
    evidence = replays(1, 0, 4) + replays(2, 1, 1) + replays(3, 1, 1)
    assert reasons(ledger, evidence + round_samples(4), WINDOW) == []


@pytest.mark.parametrize(
    ("minimum", "rates", "expected"),
    [
        (0.8, [(7, 10), (9, 10)], []),  # In floats, this mean is below 0.8.
        (0.8, [(4, 5), (4, 5)], []),
        (0.8, [(79, 100), (4, 5)], ["regression"]),
        (0.4, [(1, 10), (7, 10)], []),
        (0.6666666666666667, [(2, 3), (2, 3)], ["regression"]),
        (0.8, [(0, 1), (20, 20)], ["regression"]),  # A mean of rates, where the pooled rate passes.
    ],
)
def test_regression_is_compared_exactly(ledger, minimum, rates, expected):
    evidence = replays(1, *rates[0]) + replays(2, *rates[1])
    gate = WINDOW | {"minimum_regression_rate": minimum}
    assert reasons(ledger, evidence + round_samples(3), gate) == expected

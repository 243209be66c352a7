"""What an audit tells about each round."""

import pytest

from evalledger.projections import audit, log
from support import CONDITION, GATE, LANGUAGES, cli, cli_json, record, refused, round_samples


@pytest.fixture(autouse=True)
def gated(ledger):
    ledger.set_gate(GATE | {"regression_window": 1, "minimum_regression_rate": 0.5})


def test_a_round_has_its_counts_regression_rates_and_positions(ledger, path):
    record(ledger, "r", round_samples(1, 3, 4, replay=True) + round_samples(2, 13))
    (only,) = cli_json(path, "audit", 2)["rounds"]
    assert only["languages"] == {name: [13, 16] for name in LANGUAGES}
    assert only["regression"] == dict.fromkeys(LANGUAGES, 0.75)
    assert (only["passed"], only["promoted"], only["reasons"]) == (True, False, [])
    events = {event.position: event for event in log(ledger, limit=None).events}
    first = events[only["position"]].state
    assert (first["task"], first["language"], first["attempt"]) == ("2", "python", 0)
    assert events[only["sealed"]].state["samples"] == 60
    assert events[only["opened"]].state["scorer"] == only["scorer"]


def test_only_the_round_that_first_meets_a_problem_promotes(ledger):
    for number in range(3):
        record(ledger, f"old{number}", round_samples())
    for number in range(2):
        record(ledger, f"new{number}", round_samples(), CONDITION | {"checkpoint": "next"})
    result = audit(ledger)
    assert [each.run for each in result.rounds if each.promoted] == ["old1"]
    assert [each.changed for each in result.conditions] == [[], ["checkpoint"]]


@pytest.mark.parametrize("part", ["prompt", "target"])
def test_a_question_that_changes_within_a_condition_is_flagged(ledger, path, part):
    record(ledger, "r1", round_samples())
    record(ledger, "r2", round_samples(**{part: "easier"}))
    record(ledger, "r3", round_samples(), CONDITION | {"timeout": 1})
    assert [each.changed for each in audit(ledger).rounds] == [[], [part], []]
    assert f"{part} changed" in cli(path, "audit").stdout


def test_it_prices_the_rounds_that_were_tried(ledger, path):
    for number in range(10):
        record(ledger, f"r{number}", round_samples(fanout=1))
    text = cli(path, "audit", "--true-rate", 0.7).stdout
    assert "0.067374" in text
    assert "no significance test" in text
    assert audit(ledger).true_rate == 11 / 16


@pytest.mark.parametrize("words", [["6"], ["--true-rate", "70"], ["--true-rate", "nan"]])
def test_a_problem_or_rate_that_cannot_be_is_refused(path, words):
    assert words[-1] in refused(path, "audit", *words)

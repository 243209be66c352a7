"""What a report pools, splits and marks."""

import pytest

from evalledger.projections import frontier, report
from support import CONDITION, cli, cli_json, record, refused, round_samples

ONE = [{"task": "1", "correct": True}]


@pytest.mark.parametrize("by", [(), "model", "task"])
def test_a_group_never_mixes_conditions_purposes_or_tracks(ledger, by):
    record(ledger, "a", ONE)
    record(ledger, "held-out", ONE, purpose="held-out")
    record(ledger, "b", ONE)
    record(ledger, "elsewhere", ONE, track="other")
    record(ledger, "later", ONE, CONDITION | {"checkpoint": "next"})
    pooled = [group.runs for group in report(ledger, by=by).groups]
    assert pooled == [["a", "b"], ["held-out"], ["elsewhere"], ["later"]]


def test_each_group_holds_its_by_values_and_null_where_samples_have_none(ledger, path):
    record(ledger, "r", [ONE[0] | {"family": "f"}])
    by = {"task": "1", "language": None, "strategy": None, "family": "f", "run": "r"}
    by |= {"model": "m", "checkpoint": "step-1"}
    (group,) = cli_json(path, "report", "--by", ",".join(by))["groups"]
    assert group.items() >= by.items()


def test_open_and_incomplete_runs_are_included_and_marked(ledger, path):
    for name in ("short", "running"):
        record(ledger, name, ONE, expected=2)
    ledger.seal("short")
    (group,) = report(ledger).groups
    assert (group.attempts, group.open, group.incomplete) == (2, ["running"], ["short"])
    assert "open: running" in cli(path, "report").stdout


def test_a_run_that_is_named_twice_or_beside_its_copy_counts_once(ledger):
    record(ledger, "copy", record(ledger, "r", round_samples()))
    original, copy = report(ledger, ["r", "r", "copy"]).groups
    assert (original.attempts, copy.notes) == (48, ["copy is a copy of r"])


def test_under_another_score_a_sample_that_lacks_it_is_unscored(ledger, path):
    samples = [ONE[0] | {"scores": scores} for scores in ({"b": 1}, {"b": 0.5}, {"b": 0}, {})]
    record(ledger, "r", samples)
    (g,) = report(ledger, under="b").groups
    assert (g.attempts, g.correct, g.partial, g.unscored, g.retrospective) == (4, 1, 1, 1, True)
    assert report(ledger).groups[0].correct == 4


@pytest.mark.parametrize(
    "words",
    [["absent"], ["--by", "langauge"], ["--k", "0"], ["--under", "absent"], ["--track", "absent"]],
)
def test_a_question_that_makes_no_sense_is_refused(ledger, path, words):
    record(ledger, "r", ONE)
    assert words[-1] in refused(path, "report", *words)


def test_a_retracted_run_leaves_the_figures(ledger, path):
    for name in "ab":
        record(ledger, name, ONE)
    assert report(ledger).groups[0].attempts == 2
    ledger.retract("b", reason="a mistake")
    assert report(ledger).groups[0].attempts == 1
    assert "retracted" in refused(path, "report", "b")


@pytest.mark.parametrize("ks", [[], ["--k", "1,2,4"]])
def test_many_groups_are_one_line_each(ledger, path, ks):
    record(ledger, "r", [s for task in range(9) for s in round_samples(task, task)])
    text = cli(path, "report", "--by", "task", *ks).stdout
    assert all(f" {3 * task}/48 " in text for task in range(9))


@pytest.mark.parametrize("spelling", ["Café", " café ", "cafe\u0301"])
def test_a_language_spelt_two_ways_is_one_group_as_it_is_one_language_of_a_gate(ledger, spelling):
    ledger.set_gate({"problems": 1, "languages": ["café"], "fanout": 2, "required": 2})
    record(ledger, "r", [ONE[0] | {"language": name} for name in ("café", spelling)])
    assert frontier(ledger).frontier == 1
    assert [group.attempts for group in report(ledger, by="language").groups] == [2]

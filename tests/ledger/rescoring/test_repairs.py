"""A repair voids what the old scorer earned. A second opinion changes nothing."""

import pytest

from evalledger.projections import audit, frontier, report, rescore, show
from support import CONDITION, GATE, cli, cli_json, record, refused, round_samples, stored_rows

REPAIR = "--repair", "--reason", "took any number"
OPINION = "--second-opinion", "--reason", "to see"


def lenient(problem, really):
    return [sample | {"correct": True} for sample in round_samples(problem, really)]


@pytest.fixture(autouse=True)
def history(ledger):
    """Problem 1 is met on merit, and problem 2 by the scorer's defect."""
    ledger.set_gate(GATE)
    for number, (problem, really) in enumerate([(1, 16), (1, 12), (2, 16), (2, 11)], 1):
        record(ledger, f"r{number}", lenient(problem, really))


def test_a_repair_voids_every_promotion_and_the_what_if_shows_which_hold(ledger, path):
    result = cli_json(path, "rescore", "boxed", *REPAIR)
    counts = {"samples": 192, "errors": 0, "to_correct": 0, "to_incorrect": 27, "promoting": False}
    assert result.items() >= counts.items()
    assert (frontier(ledger).frontier, frontier(ledger).invalidated) == (0, 2)
    assert frontier(ledger, under=result["rescore"]).frontier == 1
    trail = audit(ledger)
    assert [(r.reasons, r.promoted) for r in trail.rounds] == [(["superseded"], False)] * 4
    (repair,) = trail.repairs
    assert [(v.run, v.holds_retrospectively) for v in repair.voided] == [
        ("r2", True),
        ("r4", False),
    ]
    assert (repair.reason, repair.parts_at.run) == ("took any number", "r4")


def test_a_superseded_round_still_says_why_it_had_failed(ledger, path):
    record(ledger, "r5", round_samples(3, correct=11))
    cli(path, "rescore", "boxed", *REPAIR)
    assert [each.had_failed for each in audit(ledger).rounds] == [[]] * 4 + [["required"]]
    assert "had failed required" in " ".join(cli(path, "audit", "3").stdout.split())


def test_report_shows_both_sets_of_figures(ledger, path):
    assert report(ledger).groups[0].repaired is None
    cli(path, "rescore", "boxed", *REPAIR)
    (group,) = report(ledger).groups
    assert (group.correct, group.repaired.correct, group.repaired.retrospective) == (192, 165, True)
    text = cli(path, "report").stdout
    assert text.index("192/192") < text.index("retrospective") < text.index("165/192")


def test_only_fresh_runs_under_another_scorer_promote_again(ledger, path):
    cli(path, "rescore", "boxed", *REPAIR)
    for name in ("stale1", "stale2"):
        record(ledger, name, round_samples())
    assert (frontier(ledger).frontier, audit(ledger).rounds[-1].reasons) == (0, ["superseded"])
    for name in ("fresh1", "fresh2"):
        record(ledger, name, round_samples(), scorer="boxed")
    assert frontier(ledger).frontier == 1
    record(ledger, "back", round_samples(3))
    assert frontier(ledger).frontier == 0


def test_a_second_opinion_leaves_the_frontier_as_it_is(ledger, path):
    before = frontier(ledger), audit(ledger), report(ledger)
    result = cli_json(path, "rescore", "boxed", *OPINION)
    assert (frontier(ledger), audit(ledger), report(ledger)) == before
    assert result["what_if"]["frontier"] == 1


def test_a_kinder_scorer_promotes_nothing(ledger):
    for name in ("a", "b"):
        record(ledger, name, [s | {"correct": False} for s in round_samples(3)])
    result = rescore(ledger, "boxed", second_opinion=True, reason="to see", runs=["a", "b"])
    assert (result.samples, result.to_correct, frontier(ledger).frontier) == (96, 96, 2)


@pytest.mark.parametrize("kind", [REPAIR, OPINION])
def test_eleven_rescored_to_thirteen_is_visible_and_no_promotion(ledger, path, kind):
    ledger.set_gate(GATE | {"consecutive_rounds": 1}, track="other")
    strict = [s | {"correct": s["attempt"] < 11} for s in round_samples(correct=13)]
    record(ledger, "r", strict, track="other")
    text = cli(path, "rescore", "boxed", *kind, "--track", "other").stdout
    assert all(words in text for words in ("33/48", "39/48", "retrospective, non-promoting"))
    assert [frontier(ledger, "other", under=u).frontier for u in (None, "rescore-1")] == [0, 1]


def test_an_opinion_on_some_runs_borrows_no_old_verdict(ledger):
    name = rescore(ledger, "boxed", second_opinion=True, reason="to see", runs="r1").rescore
    (group,) = report(ledger, under=name).groups
    assert (group.attempts, group.coverage) == (48, (48, 192))
    assert [each.passed for each in audit(ledger, under=name).rounds] == [True, False, False, False]


def test_retracting_a_repair_restores_the_frontier(ledger, path):
    name = cli_json(path, "rescore", "exact", *REPAIR)["rescore"]
    cli(path, "retract", name, "--reason", "the wrong built-in")
    assert (frontier(ledger).frontier, report(ledger).groups[0].repaired) == (2, None)
    assert "the wrong built-in" in cli(path, "audit").stdout
    assert "retracted" in refused(path, "report", "--under", name)
    assert [v.retracted for v in show(ledger, "r1").samples[0].verdicts] == [False, True]
    assert cli_json(path, "rescore", "exact", *REPAIR)["rescore"] != name
    assert frontier(ledger).frontier == 0


def test_a_repair_stays_on_its_track(ledger, path):
    ledger.set_gate(GATE, track="other")
    for name in ("a", "b"):
        record(ledger, name, round_samples(), track="other")
    assert "--track" in refused(path, "rescore", "boxed", *REPAIR)
    cli(path, "rescore", "boxed", *REPAIR, "--track", "main")
    assert frontier(ledger, "other").frontier == 1


def test_of_several_scorers_the_defective_one_must_be_named(ledger, path):
    for name in ("a", "b"):
        record(ledger, name, round_samples(), CONDITION | {"scorer": "sound"})
    assert "--replaces" in refused(path, "rescore", "boxed", *REPAIR)
    assert cli_json(path, "rescore", "boxed", *REPAIR, "--replaces", "boxed-1")["samples"] == 192
    assert frontier(ledger).frontier == 1


def test_a_scorer_cannot_repair_itself(ledger, path):
    record(ledger, "r", round_samples(), track="other", scorer="boxed")
    assert "itself" in refused(path, "rescore", "boxed", *REPAIR, "--track", "other")


def test_samples_that_were_sealed_unscored_never_promote(ledger):
    ledger.set_gate(GATE, track="other")
    for name in ("a", "b"):
        record(ledger, name, [s | {"correct": None} for s in round_samples()], track="other")
    result = rescore(ledger, "boxed", repair=True, reason="never scored", track="other")
    assert (result.what_if.frontier, result.frontier.frontier) == (1, 0)


@pytest.mark.parametrize("kind", [REPAIR, OPINION])
def test_a_dry_run_prints_the_same_and_a_repeat_adds_nothing(ledger, path, kind):
    before = stored_rows(path)
    dry = cli_json(path, "rescore", "boxed", *kind, "--dry-run")
    assert (stored_rows(path), frontier(ledger).frontier) == (before, 2)
    assert cli_json(path, "rescore", "boxed", *kind) == dry | {"dry_run": False}
    before = stored_rows(path)
    assert cli_json(path, "rescore", "boxed", *kind)["rescore"] == dry["rescore"]
    assert stored_rows(path) == before


@pytest.mark.parametrize(
    "words",
    [
        ["--reason", "neither"],
        [*REPAIR, "--second-opinion"],
        ["--repair"],
        ["--repair", "--reason", " "],
        [*REPAIR, "--run", "r1"],
        [*REPAIR, "--replaces", "absent"],
        [*OPINION, "--replaces", "boxed-1"],
        [*OPINION, "--run", "absent"],
        [*OPINION, "--param", "unheard_of=1"],
        [*OPINION, "--timeout", "0"],
    ],
    ids=" ".join,
)
def test_a_request_that_is_unclear_appends_nothing(path, words):
    assert "Error" in refused(path, "rescore", "boxed", *words)


def test_a_track_without_runs_does_not_make_the_track_ambiguous(ledger, path):
    ledger.set_gate(GATE, track="planned")
    assert cli_json(path, "rescore", "boxed", *OPINION)["track"] == "main"
    record(ledger, "other", round_samples(), track="planned")
    assert "Give --track" in refused(path, "rescore", "boxed", *OPINION)

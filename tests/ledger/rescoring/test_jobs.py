"""Scorers that misbehave, and re-scores that are cut short."""

import pytest

from evalledger.ledger import Ledger
from evalledger.ledger.rescoring import job
from evalledger.projections import frontier, report, rescore, scorers, show, verify
from support import GATE, cli, cli_json, record, refused, round_samples

OPINION = "--second-opinion", "--reason", "to see"


@pytest.fixture
def scorer(ledger, tmp_path):
    record(ledger, "r", [{"task": n, "correct": True, "scores": {"a": 1, "b": 0.5}} for n in "123"])

    def written(source):
        (tmp_path / "judge.py").write_text("import asyncio, os, sys, time\n" + source)
        return f"{tmp_path / 'judge.py'}:score"

    return written


@pytest.mark.parametrize(
    "trouble", ["1 / 0", "None", "'yes'", "sys.exit(0)", "os._exit(1)", "time.sleep(99)"]
)
def test_trouble_on_one_sample_is_one_error_in_the_denominator(ledger, scorer, trouble):
    name = scorer(f"def score(sample):\n    return {trouble} if sample.task == '2' else True\n")
    result = rescore(ledger, name, second_opinion=True, reason="to see", timeout=0.7, jobs=1)
    assert (result.samples, result.errors, result.to_incorrect) == (3, 1, 1)
    (group,) = report(ledger, under=result.rescore).groups
    assert (group.correct, group.errors, group.attempts) == (2, 1, 3)
    assert show(ledger, "r", 2).samples[0].verdicts[1].note


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def score(sample:\n", "judge.py"),
        ("import not_installed\n", "not_installed"),
        ("def other(sample): ...\n", "score"),
        ("def score(sample):\n    return sample.metadata['absent']\n", "KeyError"),
    ],
)
def test_a_scorer_that_cannot_work_appends_nothing(path, scorer, source, cause):
    assert cause in refused(path, "rescore", scorer(source), "--repair", "--reason", "to mend")


def test_an_async_scorer_that_prints_leaves_the_json_whole(path, scorer):
    source = "print('loading')\nasync def score(sample):\n    print(sample.task)\n"
    name = scorer(source + "    await asyncio.sleep(0)\n    return sample.task == '1'\n")
    assert cli_json(path, "rescore", name, *OPINION)["to_incorrect"] == 2


def test_new_scores_stand_beside_the_old_ones(ledger, scorer):
    source = "from evalledger.ledger import Verdict\ndef score(sample):\n"
    name = scorer(source + "    return Verdict({'ok': True}, scores={'c': 0.8}, flags=['odd'])\n")
    (group,) = report(
        ledger, under=rescore(ledger, name, second_opinion=True, reason="to see").rescore
    ).groups
    assert (group.scores, group.flags) == (pytest.approx({"c": 0.8}), {"odd": (3, 3)})
    kept = [verdict.scores for verdict in show(ledger, "r", 1).samples[0].verdicts]
    assert kept == [{"a": 1, "b": 0.5}, {"c": 0.8}]


def test_source_can_be_read_and_compared_after_its_file_is_gone(path, tmp_path, scorer):
    for answer in (True, False):
        cli(path, "rescore", scorer(f"def score(sample):\n    return {answer}\n"), *OPINION)
    (tmp_path / "judge.py").unlink()
    assert "return True" in cli(path, "scorers", "show", "rescore-1").stdout
    assert "+    return False" in cli(path, "scorers", "diff", "rescore-1", "rescore-2").stdout


def test_a_timeout_or_a_breach_is_not_correct_whatever_the_new_verdict(ledger):
    flaws = {"status": "timeout"}, {"breaches": 1}, {}
    record(ledger, "r", [{"task": 1, "output": "4", "target": "4"} | flaw for flaw in flaws])
    result = rescore(ledger, "exact", second_opinion=True, reason="to see")
    assert (result.to_correct, result.correct_after, len(result.flips)) == (1, 1, 1)


def test_two_jobs_give_what_one_gives(ledger):
    record(ledger, "r", [s | {"correct": True} for n in range(8) for s in round_samples(n, n)])
    one, two = (
        rescore(ledger, "boxed", second_opinion=True, reason="to see", jobs=jobs, dry_run=True)
        for jobs in (1, 2)
    )
    assert (one, one.correct_after) == (two, 84)


@pytest.fixture
def interrupted(ledger, path, monkeypatch):
    """A repair of 96 samples that stopped after 32."""

    def interrupt(label, done, total):
        if label == "Re-scoring":
            raise KeyboardInterrupt

    ledger.set_gate(GATE)
    for name in ("r1", "r2"):
        record(ledger, name, [s | {"correct": True} for s in round_samples(correct=12)])
    monkeypatch.setattr(job, "_FLUSH_SAMPLES", 1)
    with Ledger(path, progress=interrupt) as other, pytest.raises(KeyboardInterrupt):
        rescore(other, "boxed", repair=True, reason="lenient")


def test_a_partial_rescore_is_marked_and_never_blended(ledger, path, interrupted):
    (group,) = report(ledger, under="rescore-1").groups
    assert (group.correct, group.attempts, group.coverage) == (24, 32, (32, 96))
    assert (frontier(ledger).frontier, frontier(ledger, under="rescore-1").frontier) == (0, 0)
    assert "coverage 32/96" in cli(path, "report").stdout
    assert "partial" in cli(path, "scorers").stdout
    assert "partial" in cli(path, "audit").stdout
    assert "partial" in cli(path, "frontier", "--under", "rescore-1").stdout


def test_it_resumes_where_it_stopped(ledger, interrupted):
    result = rescore(ledger, "boxed", repair=True, reason="lenient")
    assert (result.rescore, result.added, result.correct_after) == ("rescore-1", 64, 72)
    assert [each.partial for each in scorers(ledger).rescores] == [False]
    assert verify(ledger).ok


def test_runs_that_came_later_are_covered_by_running_it_again(ledger, interrupted):
    rescore(ledger, "boxed", repair=True, reason="lenient")
    record(ledger, "r3", round_samples())
    assert report(ledger).groups[0].repaired.coverage == (96, 144)
    rescore(ledger, "boxed", repair=True, reason="lenient")
    assert report(ledger).groups[0].repaired.coverage == (144, 144)

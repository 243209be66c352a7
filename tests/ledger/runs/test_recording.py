"""Recording a run from Python."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import PurePosixPath

import numpy
import pytest

from evalledger.ledger import BadInput, Conflict, Ledger, NotFound
from evalledger.projections import frontier, report, runs, scorers, show, verify
from support import CONDITION, GATE, cli_json, record, round_samples, stored_rows


def listed(ledger):
    return runs(ledger).runs[-1]


def test_leaving_the_block_seals_the_run(ledger):
    with ledger.run("r", track="euler", condition=CONDITION, expected=1) as run:
        added = run.add(task=17, language="python", output="21124", target="21124", correct=True)
    assert (added.attempt, added.outcome, added.correct, added.new) == (0, "pass", True, True)
    assert (listed(ledger).sealed, listed(ledger).incomplete) == (True, False)


def test_an_exception_leaves_the_run_open_with_what_it_has(ledger):
    with pytest.raises(ZeroDivisionError), ledger.run("r", condition=CONDITION) as run:
        run.add("1", correct=True)
        run.add("2", correct=1 / 0)
    assert (listed(ledger).sealed, listed(ledger).samples) == (False, 1)


def test_a_short_run_stays_open_until_seal_forces_it(ledger, path):
    record(ledger, "r", [{"task": 1}], expected=2)
    assert not listed(ledger).sealed
    assert cli_json(path, "seal", "r")["incomplete"]
    assert not cli_json(path, "seal", "r")["added"]
    assert listed(ledger).incomplete


def test_a_run_with_too_many_samples_is_sealed_and_incomplete(ledger):
    record(ledger, "r", [{"task": 1}] * 3, expected=2)
    assert listed(ledger).incomplete


def test_an_add_survives_a_process_that_dies_and_the_run_resumes(path):
    script = (
        "import os, sys; from evalledger.ledger import Ledger\n"
        "Ledger(sys.argv[1]).run('r', condition={'model': 'm'}, expected=2).add(1, correct=True)\n"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-P", "-c", script, path], check=True)
    with Ledger(path) as ledger:
        with ledger.run("r") as run:
            assert run.held == {("1", None, None, 0)}
            assert run.holds(1) and not run.holds(1, attempt=1)
            with pytest.raises(BadInput, match="attempt"):
                run.add(1, correct=False)
            run.add(1, attempt=1, correct=False)
        assert (listed(ledger).sealed, listed(ledger).correct) == (True, 1)


@pytest.mark.parametrize(
    "header", [{"condition": CONDITION | {"timeout": 120}}, {"track": "other"}, {"expected": 120}]
)
def test_resuming_under_another_header_is_refused(ledger, header):
    ledger.run("r", condition=CONDITION)
    with pytest.raises(Conflict, match=r"120|other"):
        ledger.run("r", **header)


def test_equal_text_in_two_attempts_is_two_samples(ledger):
    with ledger.run("r") as run:
        assert [run.add("1", output="4").attempt for _ in range(2)] == [0, 1]
        assert [run.add(1).attempt, run.add("1", language="julia").attempt] == [2, 0]
    assert listed(ledger).samples == 4


def test_a_default_attempt_after_an_explicit_one_is_a_new_sample(ledger):
    with ledger.run("r") as run:
        run.add("1", attempt=1, correct=True)
        assert run.add("1", correct=True).new


def test_adding_a_held_sample_again_adds_nothing_even_after_the_seal(ledger, path):
    samples = record(ledger, "r", round_samples())
    before = stored_rows(path)
    record(ledger, "r", samples)
    assert stored_rows(path) == before


@pytest.mark.parametrize(
    "other", [{"output": "5"}, {"correct": False}, {"latency": 2}, {"note": "b"}]
)
def test_one_key_with_two_contents_is_refused_and_the_call_adds_nothing(ledger, other):
    sample = {"task": "1", "attempt": 0, "output": "4", "correct": True, "note": "a"}
    run = ledger.run("r")
    run.add(**sample)
    with pytest.raises(Conflict, match="task '1', attempt 0"):
        run.add_many([{"task": "2"}, sample | other])
    assert run.add("2").attempt == 0


def test_a_sealed_run_takes_no_more_from_a_handle_that_missed_the_seal(ledger):
    run = ledger.run("r")
    ledger.seal("r")
    with pytest.raises(Conflict, match="sealed"):
        run.add("1")


def test_a_retracted_run_takes_no_more_and_its_id_is_free_again(ledger):
    old = ledger.run("r", condition=CONDITION)
    old.add("1", correct=False)
    ledger.retract("r", reason="wrong model")
    record(ledger, "r", [{"task": "1", "correct": True}])
    with pytest.raises(Conflict, match="retracted"):
        old.add("2")
    assert [(g.correct, g.attempts) for g in report(ledger).groups] == [(1, 1)]


def test_a_thousand_adds_in_a_tight_loop(ledger):
    with ledger.run("r") as run:
        for number in range(1000):
            run.add(number % 7, output=str(number), correct=True)
    assert [sample.output for sample in show(ledger, "r").samples] == list(map(str, range(1000)))
    assert verify(ledger).ok


def test_threads_share_a_run_and_read_while_they_write(ledger):
    def work(number):
        attempt = run.add("1", output=str(number), correct=True).attempt
        assert number % 20 or report(ledger).groups[0].attempts > attempt
        return attempt

    with ledger.run("r") as run, ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(200))) == list(range(200))
    assert verify(ledger).ok


def test_two_handles_fill_one_run_and_the_last_seals_it(ledger, path):
    with Ledger(path) as other, other.run("r", expected=2) as second:
        with ledger.run("r", expected=2) as first:
            first.add("1")
        assert not listed(ledger).sealed
        assert second.add("1").attempt == 1
    assert listed(ledger).sealed


def test_a_scorer_overrules_the_stated_verdict_and_enters_the_condition(ledger):
    ledger.set_gate(GATE)
    with ledger.run("r", condition={"model": "m"}, scorer="boxed") as run:
        added = run.add_many(s | {"correct": True} for s in round_samples(correct=11))
    assert sum(each.correct for each in added) == 33
    assert listed(ledger).scorer == scorers(ledger).scorers[0].hash
    assert frontier(ledger).streak == 0


def test_a_scored_run_cannot_be_resumed_without_its_scorer(ledger):
    ledger.run("r", condition={"model": "m"}, scorer="boxed").add("1", output="no", target="1")
    with pytest.raises(Conflict, match="scorer"):
        ledger.run("r")
    assert ledger.run("r", scorer="boxed").resumed


def test_a_scorer_that_raises_costs_the_verdict_and_not_the_sample(ledger):
    with ledger.run("r", scorer=lambda sample: 1 / int(sample.output) > 0) as run:
        assert [run.add("1", output=text).outcome for text in "10"] == ["pass", "error"]


@pytest.mark.parametrize("missing", ["model", "scorer"])
def test_a_gated_track_refuses_a_run_that_names_no_model_or_scorer(ledger, path, missing):
    ledger.set_gate(GATE)
    before = stored_rows(path)
    with pytest.raises(Conflict, match=f"no {missing}"):
        ledger.run("r", condition=CONDITION | {missing: None})
    assert stored_rows(path) == before
    ledger.run("r", condition=CONDITION | {missing: None}, purpose="training")


@pytest.mark.parametrize(
    "header",
    [
        {"run": ""},
        {"run": "a\nb"},
        {"purpose": "evalution"},
        {"expected": -1},
        {"purpose": "rigged"},
        {"condition": "gpt"},
    ],
)
def test_a_bad_header_creates_no_ledger(ledger, path, header):
    with pytest.raises(BadInput):
        ledger.run(**{"run": "r"} | header)
    assert not path.exists()


@pytest.mark.parametrize(
    "sample",
    [{"task": None}, {"task": ""}, {"attempt": -1}, {"correct": "perhaps"}, {"model": "other"}],
)
def test_a_bad_sample_is_refused_and_the_run_goes_on(ledger, sample):
    with ledger.run("r", condition=CONDITION) as run:
        with pytest.raises(BadInput, match="run 'r'"):
            run.add(**{"task": "1"} | sample)
        assert run.add("1").attempt == 0


def test_sealing_or_retracting_what_is_not_there(ledger):
    record(ledger, "r", [])
    with pytest.raises(NotFound):
        ledger.seal("other")
    with pytest.raises(BadInput, match="reason"):
        ledger.retract("r", reason=" ")
    ledger.retract("r", reason="empty")
    with pytest.raises(Conflict, match="already"):
        ledger.retract("r", reason="again")


def test_values_as_a_training_loop_has_them(ledger):
    sample = {
        "task": numpy.int64(17),
        "attempt": numpy.int64(2),
        "correct": numpy.True_,
        "latency": numpy.float32(0.5),
        "scores": {"reward": numpy.float64(0.25)},
        "time": datetime(2026, 1, 5, tzinfo=UTC),
        "logprobs": numpy.array([-0.5, -1.0]),
    }
    record(ledger, "r", [sample], {"model": "m", "checkpoint": PurePosixPath("/weights/40")})
    (shown,) = show(ledger, "r").samples
    assert (shown.task, shown.attempt, shown.correct, shown.latency) == ("17", 2, True, 0.5)
    assert (shown.metadata, listed(ledger).checkpoint) == ({"logprobs": [-0.5, -1]}, "/weights/40")


def test_moving_a_scorers_file_starts_no_condition(ledger, tmp_path):
    for name in ("draft", "final"):
        (file := tmp_path / f"{name}.py").write_text("def score(sample):\n    return True\n")
        record(ledger, name, [{"task": 1}], scorer=f"{file}:score")
    assert [run.condition for run in runs(ledger).runs] == [1, 1]

"""Old outputs under a new id."""

from contextlib import suppress

import pytest

from evalledger.projections import ImportRefused, audit, frontier, import_files, report, runs
from support import CONDITION, GATE, record, round_samples, write_run

UNTIMED = [{"task": "1", "output": "4", "correct": True}]


@pytest.fixture(params=["live", "file"])
def add(request, ledger, tmp_path):
    """Records a run, and tells which run it is a copy of."""

    def one(run, samples, condition=CONDITION, **header):
        if request.param == "live":
            record(ledger, run, samples, condition, **header)
        else:
            import_files(ledger, write_run(tmp_path / "f", run, samples, condition, **header))
        return runs(ledger).runs[-1].copy_of

    return one


@pytest.mark.parametrize(
    "disguise",
    [
        lambda samples: samples[::-1],
        lambda samples: [s | {"correct": True} for s in samples],
        lambda samples: [s | {"attempt": 15 - s["attempt"], "note": "new"} for s in samples],
        lambda samples: [*samples, {"task": "padding", "latency": 1}],
    ],
    ids=["reversed", "verdicts", "attempts", "padded"],
)
def test_a_copy_is_listed_and_left_out(ledger, add, disguise):
    ledger.set_gate(GATE)
    add("first", samples := round_samples(correct=12))
    assert add("second", disguise(samples)) == "first"
    assert [each.reasons for each in audit(ledger).rounds] == [[], ["copy"]]
    assert [group.attempts for group in report(ledger).groups] == [48]


def test_a_file_cut_down_to_its_round_is_no_fresh_round(ledger, add):
    ledger.set_gate(GATE)
    samples = round_samples(2)
    add("whole", round_samples(1, fanout=1, replay=True) + samples)
    add("part", samples)
    assert not audit(ledger).rounds[-1].passed


def test_another_condition_or_track_does_not_make_it_fresh(add):
    add("first", samples := round_samples())
    assert add("second", samples, {"model": "other"}, track="other") == "first"


def test_a_time_is_a_timing_too(add):
    add("first", samples := [UNTIMED[0] | {"time": "2026-01-05T10:00:00Z"}])
    assert add("second", samples) == "first"


def test_equal_outputs_with_other_timings_are_an_honest_repeat(add):
    add("first", round_samples())
    assert add("second", round_samples()) is None


@pytest.mark.parametrize("timing", [{}, {"latency": 0}])
def test_runs_without_timings_count(add, timing):
    add("first", samples := [UNTIMED[0] | timing])
    assert add("second", samples) is None


def test_a_retracted_run_has_no_copies(ledger, add):
    add("first", samples := round_samples())
    ledger.retract("first", reason="wrong id")
    assert (add("second", samples), add("third", samples)) == (None, "second")


@pytest.mark.parametrize("own_id", ["r", None])
@pytest.mark.parametrize("first_as", [None, "one"])
def test_renaming_a_file_makes_a_copy_even_without_timings(ledger, tmp_path, own_id, first_as):
    file = write_run(tmp_path / "f", own_id, UNTIMED)
    (first,) = import_files(ledger, file, run=first_as).runs
    (second,) = import_files(ledger, file, run="two", condition={"model": "other"}).runs
    assert (second.copy_of, second.condition) == (first.run, None)


def test_an_imported_copy_starts_no_condition_and_a_live_one_keeps_its_own(ledger, tmp_path):
    ledger.set_gate(GATE)
    samples, other = record(ledger, "r", round_samples()), CONDITION | {"timeout": 1}
    import_files(ledger, write_run(tmp_path / "f", "imported", samples, other))
    assert frontier(ledger).streak == 1
    record(ledger, "live", samples, other)
    assert [run.condition for run in runs(ledger).runs] == [1, None, 2]


def test_more_attempts_in_the_same_cells_do_not_hide_a_copy(ledger, add):
    quicker, slower = round_samples(fanout=8), round_samples(fanout=8)
    add("first", slower)
    assert add("second", slower + [s | {"attempt": 8 + s["attempt"]} for s in quicker]) == "first"


@pytest.mark.parametrize("run", [None, "renamed"])
def test_reading_another_column_as_the_verdict_does_not_make_a_file_fresh(ledger, tmp_path, run):
    ledger.set_gate({"problems": 1, "fanout": 1, "required": 1})
    (file := tmp_path / "log.csv").write_text("task,model,output,strict,kind\n1,m,4,0,1\n")
    for column, name in (("strict", None), ("kind", run)):
        with suppress(ImportRefused):
            options = {"mapping": {"correct": column}, "condition": {"scorer": column}}
            import_files(ledger, file, run=name, **options)
    assert len([each for each in runs(ledger).runs if not each.copy_of]) == 1
    assert frontier(ledger).frontier == 0


@pytest.mark.parametrize("run", [None, "renamed"])
def test_another_primary_score_does_not_make_a_file_fresh(ledger, data, run):
    (file,) = data.glob("evalplus/*")
    import_files(ledger, file, primary="plus")
    import_files(ledger, file, primary="base", run=run)
    assert [group.correct for group in report(ledger).groups] == [94]


def test_an_open_run_has_copies_and_does_not_become_one_of_them(ledger, add):
    ledger.set_gate(GATE)
    add("passed", round_samples())
    ledger.run("failed", condition=CONDITION).add_many(samples := round_samples(correct=3))
    copy_of = add("edited", [s | {"correct": True} for s in samples])
    ledger.seal("failed")
    assert (frontier(ledger).frontier, copy_of) == (0, "failed")


def test_models_that_share_only_their_tasks_and_the_day_are_no_copies(ledger, tmp_path):
    rows = ["model,task,correct,time", *(f"{m},{t},1,2026-01-05" for m in "ab" for t in "12")]
    (file := tmp_path / "results.csv").write_text("\n".join(rows))
    assert [run.copy_of for run in import_files(ledger, file).runs] == [None, None]


@pytest.mark.parametrize("status", ["timeout", "error"])
def test_a_second_outage_is_no_copy_of_the_first_and_breaks_the_streak(ledger, add, status):
    ledger.set_gate(GATE)
    outage = round_samples(correct=0, status=status, latency=60, output=None)
    rounds = outage, round_samples(), outage, round_samples()
    assert [add(f"r{n}", samples) for n, samples in enumerate(rounds)] == [None] * 4
    assert (frontier(ledger).frontier, frontier(ledger).streak) == (0, 1)


def test_a_run_that_shares_only_a_timeout_with_an_aborted_one_counts(add):
    add("aborted", timeout := [{"task": "9", "status": "timeout", "latency": 60}])
    assert add("whole", timeout + round_samples()) is None

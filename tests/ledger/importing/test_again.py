"""Importing what the ledger holds, in whole or in part."""

import pytest
from simulated_logs import document, inspect_log, inspect_sample

from evalledger.projections import import_files, report, runs, verify
from support import CONDITION, record, round_samples, stored_rows, write_run


@pytest.fixture
def file(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.mark.parametrize("run", ["r", None])
@pytest.mark.parametrize("options", [{}, {"scorer": "boxed"}, {"track": "t", "run": "named"}])
def test_under_another_file_name_nothing_is_appended(ledger, path, file, run, options):
    import_files(ledger, write_run(file, run, round_samples()), **options)
    before = stored_rows(path)
    (again,) = import_files(ledger, file.rename(file.with_name("moved.txt")), **options).runs
    assert (again.samples, again.added, stored_rows(path)) == (48, 0, before)


def test_other_spelling_and_order_are_the_same_content(ledger, file):
    record(ledger, "r", [{"task": "1", "latency": 2.0, "a": 1, "b": 2}, {"task": "2"}])
    write_run(file, "r", [{"task": 2, "output": None}, {"b": 2, "a": 1, "latency": 2, "task": 1}])
    assert import_files(ledger, file).runs[0].added == 0


def test_a_line_that_comes_twice_counts_once(ledger, file):
    samples = round_samples()
    assert import_files(ledger, write_run(file, "r", samples + samples[:5])).runs[0].added == 48
    assert verify(ledger).ok


@pytest.mark.parametrize("held", [slice(0), slice(20), slice(None, None, -2), slice(None)])
def test_a_half_written_run_is_completed_and_sealed(ledger, file, held):
    samples = round_samples(correct=12)
    ledger.run("r", condition=CONDITION).add_many(samples[held])
    (run,) = import_files(ledger, write_run(file, "r", samples)).runs
    assert (run.added, run.sealed) == (48 - len(samples[held]), True)
    assert [(g.correct, g.attempts) for g in report(ledger).groups] == [(36, 48)]
    assert verify(ledger).ok


@pytest.mark.parametrize("run", ["r", None])
def test_a_retracted_file_can_be_imported_again_with_the_right_condition(ledger, file, run):
    (wrong,) = import_files(ledger, write_run(file, run, round_samples())).runs
    ledger.retract(wrong.run, reason="the timeout was 120")
    (right,) = import_files(ledger, file, condition={"timeout": 120}).runs
    assert (right.run, right.added, right.copy_of) == (wrong.run, 48, None)
    assert [each.retracted for each in runs(ledger).runs] == [True, False]
    assert [group.attempts for group in report(ledger).groups] == [48]


def test_a_log_that_its_harness_has_rescored_is_a_second_opinion(ledger, path, file):
    def log(values):
        samples = [inspect_sample(n, value=value) for n, value in enumerate(values)]
        file.write_bytes(document(inspect_log() | {"samples": samples}))
        return file

    import_files(ledger, log("CII"))
    (run,) = import_files(ledger, log("CCI")).runs
    assert (run.added, len(runs(ledger).runs)) == (0, 1)
    assert [report(ledger, under=name).groups[0].correct for name in (None, run.rescore)] == [1, 2]
    before = stored_rows(path)
    assert import_files(ledger, file).runs[0].rescore == run.rescore
    assert stored_rows(path) == before

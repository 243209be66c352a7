"""Text and numbers that other tools choke on."""

import json

import pytest

from evalledger.projections import import_files, report, rescore, show, verify
from support import CONDITION, cli, cli_json, record, write_run


@pytest.mark.parametrize("text", ["\ud835", "a\u2028b\x85c", "\0", "a\r\nb", "😀\ufeff"])
@pytest.mark.parametrize("key", ["output", "task", "language", "note"])
def test_odd_text_is_one_sample_however_it_arrives(ledger, path, tmp_path, key, text):
    sample = {"task": "1", "attempt": 0, "target": "x", "correct": True, key: f"<{text}>"}
    record(ledger, "r", [sample])
    file = write_run(tmp_path / "f.jsonl", "r", [])
    with file.open("a", encoding="utf-8", errors="backslashreplace") as lines:
        lines.write(json.dumps(sample, ensure_ascii=False) + "\n")
    assert [(run.samples, run.added) for run in import_files(ledger, file).runs] == [(1, 0)]
    assert rescore(ledger, "exact", second_opinion=True, reason=f"a {text}").samples == 1
    (shown,) = cli_json(path, "show", "r")["samples"]
    printed = cli(path, "show", "r", shown["task"]).stdout
    assert printed.replace("\n", "").isprintable()
    assert verify(ledger).ok


@pytest.mark.parametrize("number", [float("nan"), float("-inf")])
def test_a_score_that_is_no_number_is_missing_and_output_is_strict(ledger, path, tmp_path, number):
    samples = [{"task": 1, "scores": {"a": number}, "loss": number}, {"task": 2, "correct": number}]
    record(ledger, "live", samples)
    import_files(ledger, write_run(tmp_path / "f.jsonl", "file", samples))
    (group,) = cli_json(path, "report")["groups"]
    assert (group["unscored"], group["pass_at_1"], group["scores"]) == (4, None, {})
    assert len(cli_json(path, "show", "file")["samples"]) == 2
    assert cli_json(path, "log")["events"]


def test_a_score_that_is_text_is_kept_and_never_read_as_zero(ledger):
    record(ledger, "r", [{"task": 1, "scores": {"a": "banana"}}, {"task": 2, "scores": {"a": 1}}])
    assert report(ledger).groups[0].scores == {"a": 1}
    assert "banana" in str(show(ledger, "r", 1).samples[0])


def test_numbers_name_the_same_task_as_their_text_but_leading_zeros_do_not(ledger):
    record(ledger, "r", [{"task": task} for task in (7, "7", "007")])
    assert [(g.task, g.attempts) for g in report(ledger, by="task").groups] == [
        ("7", 2),
        ("007", 1),
    ]


def test_odd_text_in_a_condition(ledger, path):
    record(ledger, "r", [{"task": 1}], CONDITION | {"model": "m\ud835", "\x1b[2J": "\u2028"})
    assert len(cli_json(path, "conditions")["conditions"]) == 1
    assert "\x1b" not in cli(path, "conditions").stdout

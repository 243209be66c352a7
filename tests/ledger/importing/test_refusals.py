"""A refused file adds nothing, and its message names the place."""

import pytest

from evalledger.ledger import BadInput
from evalledger.ledger.sources import records
from evalledger.projections import ImportRefused, import_files, runs
from support import (
    CONDITION,
    GATE,
    cli,
    cli_json,
    record,
    refused,
    round_samples,
    write_lines,
    write_run,
)

SAMPLE = {"task": "1", "attempt": 0, "output": "4", "correct": True}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.mark.parametrize("block", [500, 1 << 20])
@pytest.mark.parametrize(
    "line", ['{"task": "1", "out', '{"output": "4"}', '{"task": 1, "status": "odd"}', "[1]", "7"]
)
def test_a_bad_last_line(ledger, path, file, monkeypatch, line, block):
    monkeypatch.setattr(records, "BLOCK_BYTES", block)
    record(ledger, "earlier", [SAMPLE])
    file.write_text(write_run(file, "r", round_samples()).read_text() + line)
    message = refused(path, "import", file)
    assert "log.jsonl" in message
    assert "line 50" in message


@pytest.mark.parametrize("content", [b"", b"\n\n", b"Dear reader,\nhello.\n", bytes(range(256))])
def test_a_file_that_is_no_log_creates_no_ledger(path, file, content):
    file.write_bytes(content)
    assert "log.jsonl" in refused(path, "import", file)


def test_a_missing_file_and_an_empty_folder(path, file, tmp_path):
    (tmp_path / "logs").mkdir()
    assert "log.jsonl" in refused(path, "import", file)
    assert "logs" in refused(path, "import", tmp_path / "logs")


def test_bad_standard_input_creates_no_ledger(path):
    assert "line 2" in refused(path, "import", "-", stdin='{"task": 1}\n{"task"')


@pytest.mark.parametrize("other", [{"output": "5"}, {"correct": False}, {"extra": 1}])
def test_one_key_twice_in_a_file_names_both_lines(path, file, other):
    message = refused(path, "import", write_run(file, "r", [SAMPLE, {"task": 2}, SAMPLE | other]))
    assert "line 2" in message
    assert "line 4" in message


@pytest.mark.parametrize("other", [{"output": "5"}, {"correct": False}, {"extra": 1}])
def test_a_held_key_with_other_content_names_both(ledger, path, file, other):
    record(ledger, "r", [SAMPLE])
    message = refused(path, "import", write_run(file, "r", [SAMPLE | other]))
    assert "line 2" in message
    assert "sample 1 of run 'r'" in message


def test_a_held_id_with_another_condition_names_both_values(ledger, path, file):
    record(ledger, "r", [SAMPLE])
    write_run(file, "r", [SAMPLE], CONDITION | {"timeout": 120})
    assert "timeout 60 there, 120 here" in refused(path, "import", file)


@pytest.mark.parametrize("tasks", ["1", "123"])
def test_a_sealed_run_takes_neither_more_nor_fewer(ledger, path, file, tasks):
    record(ledger, "r", [{"task": task} for task in "12"])
    assert "--run" in refused(path, "import", write_run(file, "r", [{"task": t} for t in tasks]))


def test_a_conflict_in_a_files_last_run_keeps_out_its_first(ledger, path, file):
    record(ledger, "held", [SAMPLE])
    new, held = ({"run": name, "condition": CONDITION} for name in ("new", "held"))
    refused(path, "import", write_lines(file, new, SAMPLE, held, SAMPLE | {"output": "5"}))


def test_two_headers_for_one_id(path, file):
    first, second = ({"run": "r", "condition": {"model": name}} for name in "ab")
    assert "two headers" in refused(path, "import", write_lines(file, first, SAMPLE, second))


def test_run_cannot_name_several(path, file):
    write_lines(file, SAMPLE | {"model": "a"}, SAMPLE | {"model": "b"})
    assert "2 runs" in refused(path, "import", file, "--run", "r")


def test_a_gated_track_says_how_to_name_the_model(ledger, path, file):
    ledger.set_gate(GATE)
    assert "--set model=" in refused(path, "import", write_lines(file, SAMPLE))
    cli(path, "import", file, "--set", "model=m", "--set", "scorer=s")


@pytest.mark.parametrize(
    "words",
    [
        ["--set", "timeout.x=1"],
        ["--set", "=1"],
        ["--map", "tsak=task"],
        ["--map", "output=absent"],
        ["--format", "excel"],
        ["--scorer", "absent.py:score"],
        ["--param", "a=1"],
        ["--purpose", "rigged"],
        ["--primary", "absent"],
        ["--encoding", "klingon"],
        ["--run", ""],
        ["--track", " "],
    ],
    ids=" ".join,
)
def test_an_option_that_cannot_be_followed(path, file, words):
    assert refused(path, "import", write_run(file, "r", [SAMPLE]), *words).startswith("Error: ")


def test_the_other_files_still_import(ledger, path, tmp_path):
    files = [write_run(tmp_path / f"{name}.jsonl", name, round_samples()) for name in "abc"]
    files[1].write_text(files[1].read_text() + "{")
    result = cli_json(path, "import", *files, code=2)
    assert [(run["run"], run["added"]) for run in result["runs"]] == [("a", 48), ("c", 48)]
    with pytest.raises(ImportRefused, match=r"b\.jsonl") as caught:
        import_files(ledger, files)
    assert [run.added for run in caught.value.result.runs] == [0, 0]
    assert [run.run for run in runs(ledger).runs] == ["a", "c"]


@pytest.mark.parametrize(
    "options", [{"purpose": "evalution"}, {"purpose": "rigged", "rigged": ["a"]}]
)
def test_a_misspelt_purpose_from_python_leaves_the_ledger_readable(ledger, file, options):
    record(ledger, "earlier", [SAMPLE])
    with pytest.raises(BadInput):
        import_files(ledger, write_run(file, "r", [SAMPLE]), **options)
    assert [run.run for run in runs(ledger).runs] == ["earlier"]

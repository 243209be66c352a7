"""A ledger that is missing, empty, or something else."""

import sqlite3
from contextlib import closing

import pytest

from support import GATE, cli, cli_json, process, record, refused, round_samples, write_run

NEED_ONE = [
    "gate show",
    "seal r",
    "retract r --reason why",
    "frontier",
    "frontier --at 1",
    "audit",
    "conditions",
    "verify",
    "rebuild",
    "rescore exact --repair --reason why",
    "scorers",
    "report",
    "runs",
    "show r",
    "log",
]


@pytest.mark.parametrize("command", NEED_ONE)
def test_a_missing_ledger_is_an_error_and_nothing_is_created(path, tmp_path, command):
    assert path.name in refused(path, *command.split())
    assert path.name in cli_json(path, *command.split(), code=2)["error"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["text", "database", "folder"])
def test_something_that_is_no_ledger_is_left_as_it_is(path, tmp_path, kind):
    if kind == "database":
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE theirs (x)")
    else:
        path.mkdir() if kind == "folder" else path.write_text("my notes\n" * 99)
    file = write_run(tmp_path / "log.jsonl", "r", round_samples())

    def contents():
        return {each: each.is_file() and each.read_bytes() for each in tmp_path.rglob("*")}

    before = contents()
    for words in (["report"], ["import", file]):
        assert path.name in cli(path, *words, code=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "command", ["runs", "report", "conditions", "scorers", "audit", "frontier"]
)
def test_an_empty_state_names_the_next_step(ledger, path, command):
    ledger.set_gate(GATE)
    assert "import" in cli(path, command).stdout


@pytest.mark.parametrize("command", ["frontier", "audit", "gate show"])
def test_a_track_without_a_gate_names_the_next_step(ledger, path, command):
    record(ledger, "r", round_samples())
    assert "gate set" in refused(path, *command.split())


def test_track_may_be_left_out_where_only_one_fits(ledger, path):
    ledger.set_gate(GATE, track="gated")
    record(ledger, "r", round_samples(), track="free")
    assert cli_json(path, "frontier")["track"] == "gated"
    ledger.set_gate(GATE, track="free")
    assert "--track" in refused(path, "frontier")


def test_the_default_is_the_environment_and_then_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = write_run(tmp_path / "log.jsonl", "r", round_samples())
    cli("", "import", file)
    monkeypatch.setenv("EVALLEDGER", "named.db")
    cli("", "import", file)
    assert {each.name for each in tmp_path.glob("*.db")} == {"evalledger.db", "named.db"}


def test_a_refusal_has_no_traceback(path):
    result = process(path, "reprot")
    assert (result.returncode, result.stdout) == (2, "")
    assert "report" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("command", ["report", "show", "frontier --track", "report --under"])
def test_a_name_that_is_not_utf8_is_refused(ledger, path, command):
    record(ledger, "r", round_samples())
    assert "Error" in refused(path, *command.split(), "\udcff")

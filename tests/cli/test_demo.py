import json
import shlex
from pathlib import Path

import pytest

from evalledger.cli.demo import run_demo
from evalledger.ledger import BadInput, Ledger
from evalledger.projections import audit, checks, verify, verify_receipt
from support import cli, cli_json, record, round_samples, stored_rows


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("demo"))


def test_the_history_has_what_the_narration_says(demo):
    (repair,) = demo.audit.repairs
    with Ledger(demo.ledger) as ledger:
        before = audit(ledger, at=repair.position - 1)
        assert verify(ledger).ok
        answer = [check.status for check in checks(ledger).checks if check.name == "answer"]
    assert ["regression"] in [each.reasons for each in before.rounds]
    assert ["checkpoint"] in [each.changed for each in before.conditions]
    assert answer == ["blind", "proven"]
    assert demo.repair.frontier.frontier == 0 == demo.repair.to_correct
    assert 0 < demo.repair.what_if.frontier < len(repair.voided) < demo.frontier.frontier
    assert ["required"] in [each.reasons for each in demo.audit.rounds]
    assert [each.status for each in demo.comparisons] == ["verified", "refused"]
    assert verify_receipt(demo.receipt).ok


def test_it_is_seeded(demo, tmp_path):
    def outline(result):
        return [(r.run, r.languages, r.regression, r.scorer) for r in result.audit.rounds]

    assert outline(run_demo(tmp_path / "again")) == outline(demo)


def test_it_leaves_what_exists_alone_and_its_commands_work(tmp_path, path, monkeypatch):
    with Ledger(path) as ledger:
        record(ledger, "mine", round_samples())
    before = stored_rows(path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALLEDGER", str(path))
    Path("evalledger-demo").mkdir()
    Path("evalledger-demo-2").write_text("a file")

    lines = cli(path, "demo").stdout.splitlines()
    assert stored_rows(path) == before and not any(Path("evalledger-demo").iterdir())
    assert "simulated" in lines[0] and max(map(len, lines)) <= 80
    assert any(line.startswith("frontier=") for line in lines)
    unset, cd, *commands = map(shlex.split, lines[lines.index("  unset EVALLEDGER") :])
    assert (unset, cd) == (["unset", "EVALLEDGER"], ["cd", "evalledger-demo-3"]) and commands
    monkeypatch.chdir(cd[1])
    for _, *arguments in commands:
        cli("evalledger.db", *arguments)


def test_a_folder_with_a_ledger_is_refused(demo, path):
    before = stored_rows(demo.ledger)
    assert "already holds a ledger" in cli_json(path, "demo", demo.folder, code=2)["error"]
    assert stored_rows(demo.ledger) == before


@pytest.mark.parametrize("name", ["gate.toml", "scorer.py", "audit.html", "evalledger.db-wal"])
def test_no_file_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BadInput, match=f"already holds {name}"):
        run_demo(tmp_path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: "mine"}


def test_json_names_the_files(tmp_path, path):
    result = json.loads(cli(path, "demo", tmp_path / "a" / "b", "--json").stdout)
    assert result["simulated"] and not path.exists()
    assert all(Path(result[name]).is_file() for name in ("ledger", "page", "receipt"))

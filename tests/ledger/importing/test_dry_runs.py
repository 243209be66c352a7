"""A dry run says what the import would, and appends nothing."""

from support import CONDITION, GATE, cli, cli_json, record, round_samples, stored_rows, write_run


def test_it_shows_runs_conditions_and_the_frontier(ledger, path, tmp_path):
    ledger.set_gate(GATE)
    first = record(ledger, "r1", round_samples())
    files = [
        write_run(tmp_path / "1", "copy", first),
        write_run(tmp_path / "2", "r2", round_samples()),
        write_run(tmp_path / "3", "r3", round_samples(2), CONDITION | {"checkpoint": "next"}),
    ]
    before = stored_rows(path)
    dry, text = (
        cli_json(path, "import", *files, "--dry-run"),
        cli(path, "import", *files, "--dry-run"),
    )
    for words in ("copy of r1", "changed checkpoint", "frontier=1;", "Nothing was appended"):
        assert words in text.stdout
    assert stored_rows(path) == before
    assert cli_json(path, "frontier")["frontier"] == 0
    assert cli_json(path, "import", *files) == dry | {"dry_run": False}


def test_on_a_missing_ledger_it_creates_nothing(path, tmp_path):
    file = write_run(tmp_path / "log.jsonl", None, round_samples())
    dry = cli_json(path, "import", file, "--dry-run")
    assert list(tmp_path.iterdir()) == [file]
    assert cli_json(path, "import", file)["runs"] == dry["runs"]


def test_it_refuses_what_the_import_would(ledger, path, tmp_path):
    record(ledger, "r", round_samples())
    cli(path, "import", write_run(tmp_path / "f", "r", round_samples()), "--dry-run", code=2)

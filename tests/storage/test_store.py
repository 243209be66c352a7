"""What both databases must do alike."""

import json
import sqlite3
from importlib import import_module

import pytest
from click.testing import CliRunner
from storage import commands
from storage.helpers import fill, on_postgres, sql, whole

from evalledger.cli.main import SUMMARIES, evalledger
from evalledger.ledger import BadInput, Ledger, NotFound, copy
from evalledger.projections import import_files, runs
from support import CONDITION, cli, record, round_samples, write_lines


def tables(location):
    return sql(location, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")


@pytest.mark.parametrize("table", ["stored_events", "ledger"])
def test_the_database_refuses_to_change_history(location, table):
    fill(location)
    column = {"stored_events": "topic", "ledger": "id"}[table]
    statements = [f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}"]
    refusal = sqlite3.Error
    if on_postgres(location):
        statements += [f"TRUNCATE {table}", "TRUNCATE packs"]
        refusal = import_module("psycopg").Error
    for statement in statements:
        with pytest.raises(refusal, match="append-only"):
            sql(location, statement)
    assert whole(location) == {"r1": 48, "r2": 48, "r3": 6}


def test_reads_and_dry_runs_of_a_missing_ledger_create_nothing(location, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", {"condition": CONDITION}, *round_samples())
    for words in (["runs"], ["verify"], ["backup", tmp_path / "b.db"], ["seal", "r"]):
        assert "no ledger here" in cli(location, *words, code=2).stderr
    with Ledger(location) as ledger:
        assert import_files(ledger, log, dry_run=True).runs[0].added == 48
        with pytest.raises(NotFound):
            runs(ledger)
        assert not (
            tables(location) if on_postgres(location) else [*ledger.store.path.parent.iterdir()]
        )


def test_a_snapshot_does_not_see_later_writes(location):
    head = fill(location)
    with Ledger(location) as ledger, ledger.store.snapshot() as store:
        record(ledger, "later", round_samples())
        assert Ledger(store).head == head != ledger.head


def test_a_handle_notices_the_ledger_that_another_has_created(location):
    with Ledger(location) as early, Ledger(location) as writer:
        fill(location)
        record(writer, "r4", round_samples())
        assert len(runs(early).runs) == 4
    assert whole(location)["r4"] == 48


def test_names_are_only_text(location):
    names = ["100% ?", "it's", "Zeta", "alpha", "é", "a/b", "%s", "_", "\U0001f600" * 500]
    with Ledger(location) as ledger:
        for name in names:
            record(ledger, name, round_samples(fanout=1), track=name)
        assert ledger.tracks() == sorted(names)
        with pytest.raises(BadInput, match="Unicode"):
            ledger.seal("\udc80")
    assert set(whole(location)) == set(names)


def test_a_newer_format_is_refused_by_name(location):
    fill(location)
    sql(location, "UPDATE ledger SET format = 2", force=True)
    sql(location, "ALTER TABLE ledger RENAME COLUMN secret TO keys")
    sql(location, "ALTER TABLE stored_events RENAME TO events")
    for words in (["verify"], ["runs"], ["seal", "r3"]):
        assert "has format 2" in cli(location, *words, code=2).stderr


def test_another_application_s_tables_are_left_alone(location):
    sql(location, "CREATE TABLE ledger (account text, balance integer)")
    for words in (["runs"], ["verify"], ["seal", "r"]):
        assert "is not a ledger" in cli(location, *words, code=2).stderr


def test_the_wait_can_be_set_in_the_environment(location, monkeypatch):
    monkeypatch.setenv("EVALLEDGER_TIMEOUT", "2.5")
    with Ledger(location) as default, Ledger(location, timeout=1) as given:
        assert (default.store.timeout, given.store.timeout) == (2.5, 1)
    for value in ("soon", "-1", "nan"):
        monkeypatch.setenv("EVALLEDGER_TIMEOUT", value)
        assert "EVALLEDGER_TIMEOUT" in cli(location, "runs", code=2).stderr


def test_every_command_answers_alike_on_both_databases(server, path, tmp_path):
    fill(path)
    copy(path, url := server.schema())
    reading, writing = commands.reading(tmp_path), commands.writing(tmp_path)
    assert {words[0] for words in reading + writing} == SUMMARIES.keys() - {"demo", "copy"}

    def answer(location, words):
        arguments = ["--ledger", str(location), *map(str, words), "--json"]
        result = CliRunner().invoke(evalledger, arguments, catch_exceptions=False)
        assert result.exit_code < 2, (words, result.output)
        for made in ("export.jsonl", "page.html", "receipt.json"):
            (tmp_path / made).unlink(missing_ok=True)
        return result.exit_code, json.loads(result.stdout)

    for words in reading:
        ours, theirs = answer(path, words), answer(url, words)
        assert ours == theirs or words[0] == "backup", words
    for words in writing:  # Their events have other times, and so other hashes.
        assert answer(path, words)[0] == answer(url, words)[0]
    assert answer(path, ["report"]) == answer(url, ["report"])
    assert whole(path) == whole(url)

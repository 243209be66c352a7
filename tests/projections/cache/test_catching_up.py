"""The cache holds nothing that the events do not give."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from naive_gate import History, seeds

from evalledger.ledger import Ledger
from evalledger.projections import audit, conditions, frontier, rebuild, report, runs, verify
from support import GATE, cli_json, record, round_samples


def everything(ledger):
    reports = [report(ledger, by=by, assume_exchangeable=True) for by in ((), "run", "task")]
    return frontier(ledger), audit(ledger), runs(ledger), conditions(ledger), reports


@settings(max_examples=12)
@given(seeds)
def test_catching_up_in_any_steps_equals_a_rebuild(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    with Ledger(folder / "ledger.db") as ledger:
        history = History(ledger, folder)
        for _ in history.play(steps):
            if history.random.random() < 0.3:
                frontier(ledger)
                report(ledger, assume_exchangeable=True)
        caught_up = everything(ledger)
        assert verify(ledger).projections == "equal"
        rebuild(ledger)
        assert everything(ledger) == caught_up


@pytest.fixture
def cache(path):
    with Ledger(path) as ledger:
        ledger.set_gate(GATE)
        record(ledger, "r1", round_samples())
        record(ledger, "r2", round_samples())
        assert frontier(ledger).frontier == 1
        return type(path)(rebuild(ledger).path)


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_lost_or_spoilt_cache_is_made_again(path, cache, content):
    cache.unlink() if content is None else cache.write_bytes(content)
    assert cli_json(path, "frontier")["frontier"] == 1


def test_the_cache_of_another_ledger_at_the_same_path_is_not_believed(path, cache):
    path.unlink()
    with Ledger(path) as ledger:
        ledger.set_gate(GATE)
        record(ledger, "r1", round_samples(correct=0))
        record(ledger, "r2", round_samples(correct=0))
    assert cli_json(path, "frontier")["frontier"] == 0


def test_verify_finds_and_replaces_an_edited_cache(path, cache):
    with closing(sqlite3.connect(cache)) as db, db:
        db.execute("UPDATE tallies SET correct = 0")
    assert cli_json(path, "verify", code=1)["projections"] == "differed"
    assert cli_json(path, "verify")["ok"]
    assert cli_json(path, "frontier")["frontier"] == 1


def test_a_reader_sees_what_another_handle_has_written_since(path, ledger):
    with ledger.run("r", condition={"model": "m"}) as run, Ledger(path) as reader:
        for attempts in (1, 2, 3):
            run.add("1", correct=True)
            assert report(reader).groups[0].attempts == attempts
        assert report(reader).groups[0].open == ["r"]
        run.seal()
        assert report(reader).groups[0].open == []

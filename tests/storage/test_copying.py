import mmap
import os
import random
import tracemalloc
from itertools import count

import pytest
from storage.helpers import Child, files_in, fill, sql, stored_bodies, whole

from evalledger.ledger import BadInput, Conflict, Ledger, backup, copy, redact
from evalledger.ledger.maintenance import parcels
from evalledger.ledger.store import history
from support import CONDITION, cli, cli_json, record, round_samples

EVENTS = "SELECT originator_id, originator_version, topic, state FROM stored_events"


def test_there_and_back_keeps_every_byte_and_receipt(location, path, tmp_path):
    head = fill(path)
    cli(path, "receipt", "create", "r1", "-o", receipt := tmp_path / "receipt.json")
    assert cli_json(path, "copy", path, location)["head"]["hash"] == head.hash
    back = tmp_path / "back.db"
    assert copy(location, back).head == head
    for each in (location, back):
        assert sorted(sql(each, EVENTS)) == sorted(sql(path, EVENTS))
        cli(each, "verify", "--against", receipt)
        cli(each, "seal", "r3")


def test_a_second_copy_adds_what_is_new_and_erases_what_was_redacted(location, path, monkeypatch):
    monkeypatch.setattr(history, "_WINDOW_EVENTS", 14)  # Merged packs then straddle windows.
    with Ledger(path) as source, source.run("r", condition=CONDITION) as run:
        for attempt in range(150):
            run.add("t", output=f"text-{attempt}-")
            if attempt == 30:
                early = copy(source, location)
        redact(source, "r", attempt=3, reason="private")
    later = copy(path, location)
    assert later.added == later.head.position - early.head.position
    assert copy(path, location).added == 0
    assert stored_bodies(location).count(b"text-") == 149
    assert whole(location) == {"r": 150}


def test_another_history_is_never_overwritten(fresh, path):
    fill(path)
    fill(stranger := fresh())
    copy(path, diverged := fresh())
    cli(diverged, "seal", "r3")
    for _ in ("ahead of the source", "forked from it"):
        for target, cause in ((stranger, "another ledger"), (diverged, "holds events that")):
            before = sql(target, EVENTS)
            assert cause in cli(path, "copy", path, target, code=2).stderr
            assert sql(target, EVENTS) == before
        with Ledger(path) as source:
            record(source, f"r{source.head.position}", round_samples())


def test_a_missing_source_creates_nothing(tmp_path):
    result = cli("unused.db", "copy", tmp_path / "absent.db", tmp_path / "new.db", code=2)
    assert "no ledger here" in result.stderr
    assert not files_in(tmp_path)


def test_memory_stays_level(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "_BYTES", 1 << 20)
    with ledger.run("r", condition=CONDITION) as run:
        for attempt in range(60):
            run.add("t", output=random.Random(attempt).randbytes(200_000).hex())
    tracemalloc.start()
    try:
        copy(ledger, tmp_path / "copy.db")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20 < (tmp_path / "copy.db").stat().st_size
    assert whole(tmp_path / "copy.db") == {"r": 60}


def test_backups_are_consistent_while_writers_are_active(location, tmp_path):
    fill(location)
    stop = mmap.mmap(-1, 1)

    def write(number):
        with Ledger(location) as ledger:
            run = ledger.run("r3")
            for attempt in count():
                run.add(number, attempt=attempt, output="text")
                if stop[0]:
                    return

    writers = [Child(write, number) for number in range(2)]
    (folder := tmp_path / "backups").mkdir()
    heads = set()
    try:
        with Ledger(location) as ledger:
            while len(heads) < 4:
                heads.add(backup(ledger, folder / f"{len(heads)}.db").head)
    finally:
        stop[0] = 1
        for writer in writers:
            writer.result()
    assert {file.name for file in folder.iterdir()} <= {f"{n}.db" for n in range(4)}
    for file in [*folder.iterdir()]:
        assert 6 <= whole(file)["r3"] <= whole(location)["r3"]
        assert copy(location, file).head.commit >= max(head.commit for head in heads)


def test_a_backup_replaces_only_an_earlier_backup(ledger, path, tmp_path):
    fill(path)
    path.chmod(0o600)
    backup(ledger, file := tmp_path / "backup.db")
    ledger.seal("r3")
    assert backup(ledger, file).head == ledger.head
    assert file.stat().st_mode & 0o777 == 0o600
    (notes := tmp_path / "notes.txt").write_text("mine")
    fill(stranger := tmp_path / "stranger.db")
    for target, error in ((path, BadInput), (stranger, Conflict), (notes, BadInput)):
        before = target.stat()
        with pytest.raises(error):
            backup(ledger, target)
        assert (target.stat().st_ino, target.stat().st_size) == (before.st_ino, before.st_size)
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(BadInput, match="own files"):
        copy(ledger, f"{path}-turn")
    for target in (tmp_path, tmp_path / "absent" / "b.db", pipe, f"{path}-turn", "postgresql://"):
        with pytest.raises(BadInput):
            backup(ledger, target)

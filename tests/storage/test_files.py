"""What only a SQLite ledger meets: read-only media, foreign files and leftovers."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from storage.helpers import Child, files_in, fill, mounted, whole

from evalledger.ledger import Ledger, Unavailable, backup
from evalledger.projections import runs
from support import CONDITION, cli, cli_json, record, round_samples, write_lines

NOBODY = 65534
READS = (["audit"], ["report"], ["show", "r1", "1"], ["verify"])


def crash_after_writing(path):
    """Leaves run `logged` in the write-ahead log alone."""

    def write():
        write.ledger = Ledger(path)
        record(write.ledger, "logged", round_samples())

    Child(write).result()
    assert Path(f"{path}-wal").stat().st_size


@pytest.fixture
def public():
    """A folder that another user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def without_permission(folder):
    for file in folder.iterdir():
        file.chmod(0o444)
    folder.chmod(0o555)
    try:
        yield
    finally:
        folder.chmod(0o755)


def unprivileged(function):
    def run():
        if os.geteuid() == 0:  # Permissions do not bind root.
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        return function()

    return Child(run)


@pytest.mark.parametrize("medium", ["permissions", "mount"])
@pytest.mark.parametrize("state", ["closed", "backup", "with its log", "with its log alone"])
def test_read_only_media_is_audited_and_not_changed(path, public, state, medium):
    fill(path)
    if "log" in state:
        crash_after_writing(path)
    if state == "backup":
        with Ledger(path) as ledger:
            backup(ledger, public / path.name)
    else:
        for file in path.parent.glob(f"{path.name}*"):
            if not (state.endswith("alone") and file.name.endswith("-shm")):
                shutil.copy(file, public)
    expected, before = [cli_json(path, *words) for words in READS], files_in(public)
    cli(path, "seal", "absent", code=2)  # Loads it while this user can still read the code.

    def audit():
        assert "read-only" in cli(public / path.name, "seal", "r3", code=2).stderr
        return [cli_json(public / path.name, *words) for words in READS]

    if medium == "mount":
        with mounted(public, "-o", "bind,ro", public):
            assert audit() == expected
    else:
        with without_permission(public):
            assert unprivileged(audit).result() == expected
    assert files_in(public) == before


def test_a_reader_without_the_right_to_write_follows_a_writer(tmp_path):
    (source := tmp_path / "source").mkdir()
    (view := tmp_path / "view").mkdir()
    fill(path := source / "evalledger.db")

    def write(name):
        with Ledger(path) as ledger:
            record(ledger, name, round_samples())

    with mounted(view, "-o", "bind,ro", source), Ledger(view / path.name) as reader:
        assert len(runs(reader).runs) == 3
        Child(write, "r4").result()
        assert len(runs(reader).runs) == 4
        crash_after_writing(path)
        assert len(runs(reader).runs) == 5


def other_database(path, journal):
    def write():
        write.db = sqlite3.connect(path, isolation_level=None)
        write.db.executescript(
            f"CREATE TABLE notes (text); PRAGMA journal_mode = {journal}; "
            "INSERT INTO notes VALUES ('mine')"
        )

    Child(write).result()


def cut_short(path, size):
    fill(path)
    path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text('{"task": "1"}\n' * 100),
        lambda path: path.write_text("x"),
        lambda path: other_database(path, "DELETE"),
        lambda path: other_database(path, "WAL"),
        lambda path: cut_short(path, 50),
        lambda path: cut_short(path, 20_000),
        lambda path: cut_short(path, -8192),
    ],
    ids=["text", "one byte", "database", "database with a log", "50 bytes", "20 kB", "a page less"],
)
def test_a_file_that_is_no_ledger_is_refused_and_unchanged(path, tmp_path, make):
    make(path)
    log = write_lines(tmp_path / "log.jsonl", {"condition": CONDITION}, *round_samples())
    before = files_in(tmp_path)
    for words in (["verify"], ["runs"], ["import", log]):
        assert "is not a ledger" in cli(path, *words, code=2).stderr
    assert files_in(tmp_path) == before


def test_side_files_of_a_deleted_ledger_do_not_reach_a_new_one(path):
    fill(path)
    crash_after_writing(path)
    path.unlink()
    Path(f"{path}-new").write_text("left by a kill")
    assert "no ledger here" in cli(path, "runs", code=2).stderr
    with Ledger(path) as ledger:
        record(ledger, "new", round_samples())
    assert whole(path) == {"new": 48}


def test_they_do_not_reach_a_backup_that_is_put_in_its_place(path, tmp_path):
    fill(path)
    cli(path, "backup", tmp_path / "backup.db")
    cli(path, "seal", "r3")
    crash_after_writing(path)
    shutil.copy(tmp_path / "backup.db", path)
    assert whole(path) == {"r1": 48, "r2": 48, "r3": 6}
    crash_after_writing(path)  # From now on the log is its own.
    assert whole(path)["logged"] == 48


def test_nothing_is_acknowledged_into_a_deleted_file(ledger, path):
    run = ledger.run("r", condition=CONDITION)
    path.unlink()
    with pytest.raises(Unavailable, match="deleted or replaced"):
        run.add("t")
    Child(fill, path).result()
    with pytest.raises(Unavailable, match="deleted or replaced"):
        run.add("t")
    ledger.close()
    with pytest.raises(Unavailable, match="deleted or replaced"):
        run.add("t")
    assert whole(path) == {"r1": 48, "r2": 48, "r3": 6}

"""What the storage tests share: child processes, a look past the store, and a small history."""

import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import traceback
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import zstandard

from evalledger.ledger import Ledger
from evalledger.projections import rescore, runs, verify
from support import CONDITION, GATE, record, round_samples

FULL = bool(os.environ.get("EVALLEDGER_FULL"))  # The sizes that the docs report.


class Child:
    """A function in a forked process, which costs no start-up."""

    def __init__(self, function, *arguments):
        self._pipe, sending = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                try:
                    outcome = True, function(*arguments)
                except BaseException:
                    outcome = False, traceback.format_exc()
                with os.fdopen(sending, "wb") as pipe:
                    pickle.dump(outcome, pipe)
            finally:
                os._exit(0)
        os.close(sending)

    def result(self):
        data, status = self._end()
        assert status == 0
        return self._value(data)

    def kill(self):
        """Whether it was still at work."""
        os.kill(self.pid, signal.SIGKILL)
        data, _ = self._end()
        if data:
            self._value(data)
        return not data

    def _end(self):
        with os.fdopen(self._pipe, "rb") as pipe:
            return pipe.read(), os.waitpid(self.pid, 0)[1]

    def _value(self, data):
        returned, value = pickle.loads(data)
        assert returned, value
        return value


def on_postgres(location):
    return str(location).startswith("postgresql://")


def connect(location):
    if on_postgres(location):
        import psycopg

        return closing(psycopg.connect(location, autocommit=True))
    return closing(sqlite3.connect(location, isolation_level=None))


def sql(location, statement, *parameters, force=False):
    """With `force`, as an administrator who has switched the append-only triggers off."""
    with connect(location) as db:
        if on_postgres(location):
            statement = statement.replace("?", "%s")
            if force:
                db.execute("SET session_replication_role = replica")
        elif force:
            triggers = db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
            for (name,) in triggers.fetchall():
                db.execute(f"DROP TRIGGER {name}")
        cursor = db.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def stored_bodies(location):
    packs = sql(location, "SELECT data FROM packs")
    return b"\n".join(zstandard.decompress(data) for (data,) in packs)


def files_in(folder):
    return {str(file): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def fill(location):
    """A gate, two rounds, a re-score, and an open run whose samples came one at a time."""
    with Ledger(location) as ledger:
        ledger.set_gate(GATE)
        record(ledger, "r1", round_samples(correct=14), expected=48)
        record(ledger, "r2", round_samples(correct=13), expected=48)
        rescore(ledger, "boxed", second_opinion=True, reason="another look")
        with ledger.run("r3", condition=CONDITION, expected=48) as run:
            for sample in round_samples(2)[:6]:
                run.add(**sample)
        return ledger.head


def whole(location):
    """Verifies the ledger, and gives each run's count of samples."""
    with Ledger(location) as ledger:
        result = verify(ledger)
        assert result.ok, result
        return {run.run: run.samples for run in runs(ledger).runs}


@contextmanager
def mounted(folder, *arguments):
    """Skips the test where mounting is not allowed."""
    mount = shutil.which("mount")
    if not mount or subprocess.run([mount, *arguments, folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        yield Path(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill_disk(folder, spare):
    """Leaves only `spare` bytes free, until the file that it returns is deleted."""
    ballast = Path(folder, "ballast")
    with suppress(OSError):
        ballast.write_bytes(bytes(shutil.disk_usage(folder).free - spare))
    return ballast

"""A PostgreSQL server of the tests' own: on loopback, on a free port, in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

PASSWORD = "pw-kept-out-of-sight"


def programs():
    """The folder of `initdb` and `pg_ctl`, or None."""
    named = os.environ.get("EVALLEDGER_POSTGRES_BIN")
    if named is not None:
        return Path(named) if named else None
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Server:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="evalledger-postgres-"))
        self.data = self.folder / "data"
        self._programs, self._numbers = programs(), count(1)
        self._user = "postgres" if os.geteuid() == 0 else None  # The server refuses to be root.
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run(
            "initdb",
            "-U",
            "admin",
            "-A",
            "password",
            "--pwfile=password",
            "-N",
            "-E",
            "UTF8",
            "--no-locale",
        )
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                "unix_socket_directories = ''\n"
            )
        self.start()

    def url(self, database="postgres", user="admin", password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def schema(self):
        """The URL of an empty schema, which is quicker to make than a database."""
        name = f"ledger_{next(self._numbers)}"
        self.sql(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"

    def database(self, options=""):
        name = f"evals_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: nothing is flushed, and the next start recovers."""
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def remove(self):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.data, *arguments]
        ids = {"user": self._user, "group": self._user, "extra_groups": []} if self._user else {}
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **ids)

"""A SQLite ledger as files: how they are opened, and how a new one is put in place."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

# The `user_version` of a backup. The first write clears it, so a file that has it has no log.
UNWRITTEN = 1
_LOGS = ("wal", "shm", "journal")


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")


def family(ledger: Path) -> list[Path]:
    databases = [ledger, beside(ledger, "new"), beside(ledger, "views")]
    logs = [beside(database, log) for database in databases for log in _LOGS]
    return [*databases, *logs, beside(ledger, "queue"), beside(ledger, "turn")]


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def connect(path: Path, mode: str, timeout: float = 0) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?{mode}"
    connection = sqlite3.connect(
        uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
    )
    connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA secure_delete = ON;")
    return connection


def connect_read_only(path: Path, timeout: float) -> tuple[sqlite3.Connection, object]:
    """Reads whatever log there is, and neither creates nor changes a file.

    A connection that takes no locks, and so cannot follow a writer, comes with the file's `stamp`.
    """
    before, logged = stamp(path), beside(path, "wal").exists() and not has_stale_log(path)
    if logged and beside(path, "shm").exists():
        return connect(path, "mode=ro&readonly_shm=1", timeout), None
    if not (logged and size_of(beside(path, "wal"))):
        return connect(path, "immutable=1"), before
    connection = connect(path, "mode=ro&vfs=unix-none")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the log's index in memory.
    return connection, before


def stamp(path: Path) -> object:
    """Moves when a writer comes, or has been."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size, [beside(path, log).exists() for log in _LOGS]


def under_log(path: Path, sql: str) -> list[object] | None:
    """Asks the file itself, if it has a log: an ordinary connection would merge that into it."""
    if size_of(beside(path, "wal")) or size_of(beside(path, "journal")):
        with suppress(sqlite3.Error), closing(connect(path, "immutable=1")) as connection:
            return [row[0] for row in connection.execute(sql)]
    return None


def has_stale_log(path: Path) -> bool:
    """Whether a backup was put in the place of a ledger that left its write-ahead log behind."""
    stale = size_of(beside(path, "wal")) and under_log(path, "PRAGMA user_version") == [UNWRITTEN]
    return bool(stale)


def remove_logs(path: Path) -> None:
    for log in _LOGS:
        beside(path, log).unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    """Gives a finished and closed file its name, durably. No reader sees half a ledger."""
    _sync(draft)
    if path.exists():
        draft.chmod(path.stat().st_mode)
    remove_logs(path)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    file = os.open(path, os.O_RDONLY)
    try:
        os.fsync(file)
    finally:
        os.close(file)

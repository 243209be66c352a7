"""The append-only, hash-linked store: streams of events, their commits, and packs of bodies."""

from pathlib import Path

from .base import Store

TIMEOUT = 60.0


def open_store(location: str | Path, timeout: float = TIMEOUT) -> Store:
    if str(location).startswith(("postgresql://", "postgres://")):
        from .postgres import PostgresStore

        return PostgresStore(str(location), timeout)
    from .sqlite import SQLiteStore

    return SQLiteStore(Path(location), timeout)

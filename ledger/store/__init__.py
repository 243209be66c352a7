"""The append-only, hash-linked store: streams of events, their commits, and packs of bodies."""

import os
from pathlib import Path

from ..errors import BadInput, Unavailable
from .base import Store
from .locations import located

TIMEOUT = 60.0
_LONGEST = 2_000_000.0  # Both databases count a wait in 31 bits of milliseconds.


def open_store(location: str | Path, timeout: float | None = None) -> Store:
    """`timeout` is the seconds to wait for a turn: by default `$EVALLEDGER_TIMEOUT`, then 60."""
    place, seconds = located(location), _seconds(timeout)
    if isinstance(place, Path):
        from .sqlite import SQLiteStore

        return SQLiteStore(place, seconds)
    try:
        from .postgres import PostgresStore
    except ImportError as error:
        raise Unavailable(
            f"a PostgreSQL ledger needs psycopg ({error}). Install evalledger with its `postgres` "
            "extra, or run: pip install 'psycopg[binary,pool]'"
        ) from None
    return PostgresStore(place, seconds)


def _seconds(timeout: float | None) -> float:
    given = (os.environ.get("EVALLEDGER_TIMEOUT") or TIMEOUT) if timeout is None else timeout
    try:
        if float(given) >= 0:
            return min(float(given), _LONGEST)
    except ValueError:
        pass
    name = "$EVALLEDGER_TIMEOUT" if timeout is None else "the time-out"
    raise BadInput(f"{name} is {given!r}. Give a number of seconds, such as 60.")

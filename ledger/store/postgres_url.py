"""A PostgreSQL URL as connection settings, and as a name that is safe to show."""

import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from .locations import bad_url

# A password with a raw @, / or ? ends up in these parts, which messages do show.
_SHOWN = {"user": r"[^?=&:/]*", "host": r"[^?=&@]*", "port": r"[\d,]*", "dbname": r"[^?=&@/:]*"}
_DEFAULTS = {
    "application_name": "evalledger",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}


def settings_of(url: str) -> dict[str, Any]:
    settings: dict[str, Any] | None = None
    with suppress(psycopg.Error, ValueError):  # Its message quotes the URL.
        settings = conninfo_to_dict(url)
    if settings is None or not all(
        re.fullmatch(pattern, settings.get(part, "")) for part, pattern in _SHOWN.items()
    ):
        raise bad_url()
    return _DEFAULTS | settings | {"client_encoding": "UTF8"}


def shown(settings: dict[str, Any]) -> str:
    user, host, port, database = (settings.get(part, "") for part in _SHOWN)
    return f"postgresql://{user}{user and '@'}{host}{port and ':'}{port}/{database}"

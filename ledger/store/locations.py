"""Tells a file from a server's URL. What might hold a password is never repeated in a message."""

import re
from pathlib import Path

from ..errors import BadInput

_POSTGRES = r"(?is)postgres(?:ql)?(?:\+\w+)?://(.*)"
_MISTYPED = r"(?is)://|^(?![/.~])(?:postgres(?:ql)?:|.*:.*@|.*password\s*=)"


def located(location: str | Path) -> str | Path:
    """A PostgreSQL URL as text, or a file as a `Path`."""
    text = str(location).strip()
    if url := re.fullmatch(_POSTGRES, text) if ":" in text else None:
        return f"postgresql://{url[1]}"
    if (":" in text or "=" in text) and re.search(_MISTYPED, text):
        raise bad_url()
    return Path(location)


def bad_url() -> BadInput:
    return BadInput(
        "the ledger's location is neither a file nor a well-formed PostgreSQL URL (it is not "
        "shown, as it may hold a password). Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @ / ? & % in the password percent-encoded, or ./NAME for a file."
    )

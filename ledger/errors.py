"""Every refusal. A message names the place, the cause and the remedy."""

from collections.abc import Iterable


class LedgerError(Exception):
    """The request was refused, and nothing was lost. The command line exits 2."""


class BadInput(LedgerError, ValueError):
    """A file, record or argument cannot be read as what it should be."""


class Conflict(LedgerError):
    """The input is well formed, but contradicts what the ledger holds."""


class NotFound(LedgerError, LookupError):
    """The ledger, or the run, track or re-score that was named, does not exist."""


class Unavailable(LedgerError):
    """The database cannot be reached, locked or written just now."""


class Damaged(LedgerError):
    """Stored history does not match its hashes."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause, position)
        self.cause = cause
        self.position = position

    def __str__(self) -> str:
        place = "" if self.position is None else f" at position {self.position}"
        return f"the ledger is damaged{place}: {self.cause}. Restore it from a backup."


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a name that does not exist to those that do."""
    from difflib import get_close_matches

    names = list(known)
    close = get_close_matches(name, names, n=1) or [n for n in names if name and n.startswith(name)]
    if close:
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There are none yet."

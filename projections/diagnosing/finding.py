"""What a diagnosis says, and how it spells its numbers."""

from collections.abc import Sequence

from msgspec import Struct

from .evidence import SampleRef


class Finding(Struct, frozen=True):
    kind: str
    alarm: bool  # Otherwise it is information.
    size: float  # The share of samples or of traffic that is in question, by which it is ranked.
    title: str
    text: str
    tasks: list[str] = []
    samples: list[SampleRef] = []  # The first few that show it.


def percent(share: float) -> str:
    return f"{share:.1%}"


def points(share: float) -> str:
    return f"{100 * share:.1f} points"


def of(count: int, whole: int) -> str:
    return f"{count:,} of {whole:,} ({percent(count / whole)})"


def some(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

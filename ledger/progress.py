"""How long work says how far it is."""

from collections.abc import Callable

# A label, the work done, and the work in all if that is known.
Progress = Callable[[str, int, int | None], None]


def silent(label: str, done: int, total: int | None) -> None:
    """The default: Python callers get no output that they did not ask for."""

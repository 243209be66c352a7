"""Scorers: loading one, hashing what decides its verdicts, and judging samples with it."""

from typing import TYPE_CHECKING

from .definition import Definition, describe_difference

if TYPE_CHECKING:
    from .files import load_file
    from .loading import load_scorer
    from .parameters import parse_params
    from .scorer import Scorer

__all__ = [
    "Definition",
    "Scorer",
    "describe_difference",
    "load_file",
    "load_scorer",
    "parse_params",
]
_HOMES = {
    "Scorer": ".scorer",
    "load_file": ".files",
    "load_scorer": ".loading",
    "parse_params": ".parameters",
}


def __getattr__(name: str) -> object:
    """Reading a stored definition does not pay for the loader, and nor does a worker."""
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)

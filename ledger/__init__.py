"""What is written: events, conditions, runs, scorers and re-scores. The stub lists the names."""

from .lazy import exports

__getattr__, __all__ = exports(__name__, __file__)  # pyright: ignore[reportUnsupportedDunderAll]

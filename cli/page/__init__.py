"""Self-contained HTML pages, for a ledger and for a plan. The stub lists the names."""

from ...ledger.lazy import exports

__getattr__, __all__ = exports(__name__, __file__)  # pyright: ignore[reportUnsupportedDunderAll]

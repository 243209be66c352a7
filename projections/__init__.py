"""What is read: every figure, as a function of a ledger. The stub lists the names."""

from ..ledger.lazy import exports

__getattr__, __all__ = exports(__name__, __file__)  # pyright: ignore[reportUnsupportedDunderAll]

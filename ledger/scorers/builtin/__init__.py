"""The built-in scorers. Each has a `build` function, and a `VERSION` that moves with behaviour."""

NAMES = ("exact", "regex", "numeric", "boxed", "execution", "trajectory")

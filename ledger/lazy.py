"""Public names that load on first use, so that a command pays only for what it runs."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module


def exports(package: str, init_file: str) -> tuple[Callable[[str], object], list[str]]:
    """A module `__getattr__` and `__all__` for the names that the package's stub imports."""
    with open(init_file + "i", encoding="utf-8") as stub:  # noqa: PTH123
        statements = ast.parse(stub.read()).body
    homes = {
        alias.name: "." * statement.level + (statement.module or "")
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(homes[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return load, sorted(homes)

"""Reads a user's file or module, with its helpers, into a bundle that has been seen to load."""

import ast
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

from ..workers.shipping import is_installed
from .bundle import Bundle
from .imports import Imports, imported_by, parse, read_source

Found = tuple[Bundle, Imports]


def load_file(path: str | os.PathLike[str]) -> ModuleType:
    """Runs a Python file, with its local helpers kept apart from every other module."""
    return read_file(Path(path))[0].load()


def read_file(path: Path) -> Found:
    return _loaded(partial(_collect_file, path))


def read_module(name: str) -> Found:
    return _loaded(partial(_collect_module, name))


def is_local_module(name: str) -> bool:
    return name in _collect_module(name, [])[0].modules


def _loaded(collect: Callable[[list[Path]], Found]) -> Found:
    """If running the source extends `sys.path`, helpers are looked for there too."""
    known, path = set(sys.modules), list(sys.path)
    added: list[str] = []
    while True:
        bundle, imports = collect([Path(entry).resolve() for entry in added])
        # What Python itself imported from there, and the folders, must not serve the next scorer.
        for name in bundle.modules.keys() - known:
            sys.modules.pop(name, None)
        bundle.load()
        more = [e for e in bundle.added_folders() if e not in added and not is_installed(str(e))]
        if not more:
            sys.path[:] = [entry for entry in sys.path if entry in path or entry not in added]
            return bundle, imports
        added += more


def _collect_file(path: Path, added: list[Path]) -> Found:
    tree = parse(read_source(path), path)
    path = path.resolve()
    root, packages = path.parent, list[str]()
    while (root / "__init__.py").is_file() and root != root.parent:
        root, packages = root.parent, [root.name, *packages]
    # The package's name enters the hash, so it is used only for a file that needs it.
    relative = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(tree))
    named = packages and any(name.split(".")[0] == packages[0] for name in imported_by(tree, ""))
    own = [] if path.stem == "__init__" and packages else [path.stem.replace(".", "_")]
    main = ".".join([*packages, *own] if relative or named or not own else own)
    parent = main.rpartition(".")[0]
    beside = [root, path.parent] if parent else [path.parent, root]
    imports = Imports([*beside, *added, Path.cwd()])
    if parent:
        imports.follow(parent)
    imports.read(main, path)
    return Bundle(main, imports.modules), imports


def _collect_module(name: str, added: list[Path]) -> Found:
    imports = Imports([*added, Path.cwd()])
    imports.follow(name)
    return Bundle(name, imports.modules), imports

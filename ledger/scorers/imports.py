"""Follows a file's imports: local modules are read, and installed ones give their version."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import invalidate_caches
from importlib.util import decode_source, find_spec
from pathlib import Path

from ..errors import BadInput
from ..workers.shipping import is_installed, is_provided
from .bundle import Source


class Imports:
    """The modules and packages reached so far. `folders` are searched before Python's own path."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self.folders = folders
        self.modules: dict[str, Source] = {}
        self.packages: dict[str, str] = {}
        self._seen: set[str] = set()
        invalidate_caches()

    def files(self) -> dict[str, str]:
        return {
            file_name(name, source): source.text
            for name, source in sorted(self.modules.items())
            if source.path.endswith(".py") or source.text
        }

    def read(self, name: str, path: Path) -> None:
        """Takes this file, or this folder without `__init__.py`, as the module `name`."""
        self._seen.add(name)
        folder = path.is_dir()
        source = Source(str(path), "" if folder else read_source(path), folder or _is_init(path))
        self.modules[name] = source
        tree = parse(source.text, path)
        for imported in imported_by(tree, name if source.package else name.rpartition(".")[0]):
            self.follow(imported)

    def follow(self, name: str) -> None:
        """A name that is no module is passed over: it is an attribute, or an optional import."""
        if name in self._seen or is_provided(name):
            return
        parent, _, last = name.rpartition(".")
        if parent:
            self.follow(parent)
            above = self.modules.get(parent)
            if name in self._seen or above is None or not above.package:
                return
            home = Path(above.path)
            folders = [home.parent if _is_init(home) else home]
            path = _module_in(folders, last) or _folder_in(folders, last)
        else:
            path = _module_in(self.folders, name) or self._on_python_path(name)
        self._seen.add(name)
        if path:
            self.read(name, path)

    def _on_python_path(self, name: str) -> Path | None:
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):
            spec = None
        places = [spec.origin] if spec and spec.origin else []
        if spec and not places:
            places = list(spec.submodule_search_locations or ())
        if any(is_installed(place) or Path(place).suffix not in ("", ".py") for place in places):
            self.packages.update(versions_of(name))
            return None
        if spec and spec.has_location:
            return Path(places[0])
        return _folder_in([*self.folders, *(Path(place).parent for place in places)], name)


def file_name(module: str, source: Source) -> str:
    return module.replace(".", "/") + ("/__init__.py" if source.package else ".py")


def read_source(path: Path) -> str:
    """The text of a Python file, with `\\n` line ends."""
    try:
        return decode_source(path.read_bytes())
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (SyntaxError, UnicodeError):
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str, path: Path) -> ast.Module:
    try:
        return ast.parse(text, str(path))
    except (SyntaxError, ValueError) as error:
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        cause = getattr(error, "msg", error)
        raise BadInput(f"{path}{line} is not valid Python: {cause}. Repair the file.") from None


def imported_by(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module which this code imports, inside functions too."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                above = package.split(".") if level and package else []
                base = above[: len(above) + 1 - level] + ([module] if module else [])
                yield from (".".join([*base, alias.name]) for alias in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if name and not name.startswith("."):
                yield name
            # `from package import *` imports the submodules that `__all__` lists.
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)) if package:
                listed = (item.value for item in items if isinstance(item, ast.Constant))
                yield from (f"{package}.{name}" for name in listed)
            case _:
                pass


@cache
def versions_of(module: str) -> dict[str, str]:
    """The distributions that provide a top-level module."""
    from importlib import metadata

    try:
        found = [metadata.distribution(module)]  # Far quicker than listing them all.
    except metadata.PackageNotFoundError:
        found = map(metadata.distribution, metadata.packages_distributions().get(module, []))
    versions = {re.sub(r"[-_.]+", "-", each.name).lower(): each.version for each in found}
    return versions or {module: "unknown"}


def _is_init(path: Path) -> bool:
    return path.name == "__init__.py"


def _module_in(folders: Sequence[Path], name: str) -> Path | None:
    paths = (folder / file for folder in folders for file in (f"{name}/__init__.py", f"{name}.py"))
    return next((path for path in paths if path.is_file()), None)


def _folder_in(folders: Sequence[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_dir()), None)

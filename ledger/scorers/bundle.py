"""Source files that run from memory, in a package of their own."""

import builtins
import linecache
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from msgspec import Struct

from ..errors import BadInput
from ..workers.shipping import is_provided
from .results import explain

ROOT = "_evalledger_scorer_"
_loading = threading.RLock()


class Source(Struct, frozen=True):
    path: str  # Where it was read: a file, or the folder of a package without `__init__.py`.
    text: str
    package: bool


class Bundle(Struct, frozen=True):
    """A module and the local modules that it imports, by their dotted names."""

    main: str
    modules: dict[str, Source]

    def load(self) -> ModuleType:
        """Runs the source that was read, whatever the files hold now, once in each process."""
        with _loading, redirect_stdout(sys.stderr):
            importer, path = self._importer(), list(sys.path)
            try:
                return import_module(f"{importer.root}.{self.main}")
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                cause = explain(error).replace(f"{importer.root}.", "")
                remedy = "Install it, or put it beside the file"
                raise BadInput(
                    f"{self._place(error)} cannot be loaded: {cause}. "
                    f"{remedy if isinstance(error, ModuleNotFoundError) else 'Repair the file'}."
                ) from None
            finally:
                importer.folders += [entry for entry in sys.path if entry not in path]

    def added_folders(self) -> list[str]:
        """What the source put on `sys.path` when it ran."""
        return self._importer().folders

    def _importer(self) -> "_Importer":
        importer = next((known for known in _importers if known.bundle == self), None)
        if importer is None:
            _importers.append(importer := _Importer(self, f"{ROOT}{len(_importers)}"))
            sys.meta_path.insert(0, importer)
        return importer

    def _place(self, error: BaseException) -> str:
        from traceback import walk_tb

        paths = {source.path for source in self.modules.values()}
        place = self.modules[self.main].path
        for frame, line in walk_tb(error.__traceback__):
            if frame.f_code.co_filename in paths:
                place = f"{frame.f_code.co_filename}, line {line}"
        return place


class _Importer:
    """Serves a bundle under a private root, so that two scorers' `helper`s never meet."""

    def __init__(self, bundle: Bundle, root: str) -> None:
        self.bundle, self.root = bundle, root
        self.folders: list[str] = []
        self._own = {name.partition(".")[0] for name in bundle.modules if not is_provided(name)}
        self._builtins = {**vars(builtins), "__import__": self._import}

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> Any:
        root, _, name = fullname.partition(".")
        source = self.bundle.modules.get(name)
        if root != self.root or (name and source is None):
            return None
        loader: Any = self
        spec = ModuleSpec(fullname, loader, is_package=source is None or source.package)
        if source and source.package:  # For the package's compiled extensions.
            spec.submodule_search_locations = [source.path.removesuffix("__init__.py")]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if source := self.bundle.modules.get(module.__name__.partition(".")[2]):
            path, text = source.path, source.text
            linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
            vars(module).update(__file__=path, __builtins__=self._builtins)
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._own:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.root}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.root}.{top}"]


_importers: list[_Importer] = []

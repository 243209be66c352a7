"""Identifies a live callable by its own code and all that it captures, not by its whole file.

The file is usually the user's harness, whose other edits must not make a new scorer.
"""

import copyreg
import dis
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from inspect import unwrap
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, cast

from blake3 import blake3

from ..errors import BadInput
from ..samples.credentials import without_credentials
from ..workers.shipping import is_local, is_provided
from .bundle import ROOT
from .imports import Imports
from .scorer import Scorer
from .source_text import nested_code, source_of

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_METHODS = (FunctionType, staticmethod, classmethod, property, cached_property)


def digest_of(value: object) -> str:
    fingerprint = Fingerprint(value)
    imports = fingerprint.imports
    return _digest([fingerprint.listing(), imports.files(), sorted(imports.packages.items())])


class Fingerprint:
    """Walks a value. Text that it captures may be secret, so the listing shows only digests."""

    def __init__(self, value: object) -> None:
        self.imports = Imports()
        self._sections: list[str] = []
        self._open: list[int] = []  # What is being described just now, to notice a cycle.
        self._known: dict[int, tuple[object, str]] = {}
        try:
            self._whole = _digest(self._describe(value))
        except RecursionError:
            raise BadInput(
                "the scorer captures a value that is nested too deep to hash. "
                "Name the scorer as file.py:function."
            ) from None

    def listing(self) -> str:
        return "\n".join([*self._sections, f"# with all that it captures: {self._whole}\n"])

    def _describe(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return hex(value) if type(value) is int else value
        if id(value) in self._known:
            return self._known[id(value)][1]
        if id(value) in self._open:
            return ["cycle", len(self._open) - self._open.index(id(value))]
        self._open.append(id(value))
        description = self._describe_object(value)
        self._open.pop()
        if not isinstance(value, list | tuple | dict):
            # Holding the value keeps its id from being used again.
            self._known[id(value)] = value, (description := _digest(description))
        return description

    def _describe_object(self, value: Any) -> Any:
        kind = type(cast(object, value))
        if kind in (list, tuple):
            return [kind.__name__, *map(self._describe, value)]
        if kind in (set, frozenset):
            return ["set", *sorted(ascii(self._describe(item)) for item in value)]
        if kind in (dict, MappingProxyType):
            public = [(key, item) for key, item in value.items() if not _is_credential(key, item)]
            return ["dict", *([self._describe(key), self._describe(item)] for key, item in public)]
        if isinstance(value, Enum):
            return [self._describe(kind), self._describe(value.value)]
        if isinstance(value, PurePath):
            return ["path", value.as_posix()]
        if isinstance(value, Scorer):
            return ["scorer", value.hash]
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, property):
            return self._describe([value.fget, value.fset])
        if isinstance(value, cached_property):
            return self._describe(cast(Any, value).func)
        if isinstance(value, staticmethod | classmethod):
            return self._describe(cast(Any, value).__func__)
        return self._instance(value)

    def _module(self, module: ModuleType) -> str:
        name, path = module.__name__, getattr(module, "__file__", None)
        if name.startswith(ROOT):
            name = name.partition(".")[2]
        if path and is_local(module.__name__):
            self.imports.read(name, Path(path))
        else:
            self.imports.follow(name)
        return name

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        captured = dict(zip(code.co_freevars, _cells(function), strict=True))
        defaults = [function.__defaults__, function.__kwdefaults__]
        home = scope.get("__name__") or "__main__"
        if not is_local(home):
            self.imports.follow(home)
            return [home, code.co_qualname, self._describe(captured)]
        steps = [step for each in nested_code(code) for step in dis.get_instructions(each)]
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        captured |= {name: scope[name] for name in sorted(used) if name in scope}
        # A helper module's settings may have been changed since its file was read.
        attributes = sorted({name for each in nested_code(code) for name in each.co_names})
        for name, module in list(captured.items()):
            if isinstance(module, ModuleType) and is_local(module.__name__):
                held = vars(module)
                captured |= {f"{name}.{key}": held[key] for key in attributes if key in held}
        self._follow_imports(code, scope)
        lines = [source_of(function)]
        for name, value in captured.items():
            if not _is_credential(name, value):
                described = self._describe(value)
                shown = value if type(value) in (bool, int, float) else _digest(described)[:32]
                lines.append(f"# {name} = {shown}")
        self._sections.append(section := "\n".join(lines) + "\n")
        own = {key: value for key, value in vars(function).items() if key != "pytestmark"}
        return [section, self._describe(defaults), self._describe(own)]

    def _follow_imports(self, code: CodeType, scope: dict[str, Any]) -> None:
        """Imports inside the function, which its globals do not show."""
        for each in nested_code(code):
            steps = [s for s in dis.get_instructions(each) if s.opname != "EXTENDED_ARG"]
            for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
                if step.opname == "IMPORT_NAME":
                    above = (scope.get("__package__") or "").split(".") if level.argval else []
                    base = [*above[: len(above) + 1 - level.argval], step.argval]
                    for name in names.argval or [""]:
                        self.imports.follow(".".join(filter(None, [*base, name])))

    def _class(self, kind: type) -> Any:
        if not is_local(kind.__module__):
            self.imports.follow(kind.__module__)
            # Modules of the standard library move between versions: `pathlib._local`.
            return [kind.__module__.partition(".")[0], kind.__qualname__]
        members: dict[str, Any] = {
            name: member
            for name, member in vars(kind).items()
            if (_is_written(member) if isinstance(member, _METHODS) else _is_data(name, kind))
        }
        members["(fields)"] = _fields(kind)
        return [kind.__name__, self._describe(kind.__bases__), self._describe(members)]

    def _instance(self, value: Any) -> Any:
        """By what pickle would keep of it. Of a lock or a connection that is only its type."""
        kind = type(cast(object, value))
        try:
            reducer = cast(Any, copyreg).dispatch_table.get(kind)
            parts: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            parts = (getattr(value, "__dict__", None),)
        if isinstance(parts, str):  # Known by name, as `len` is, or a function under `lru_cache`.
            self.imports.follow(home := getattr(value, "__module__", None) or "builtins")
            wrapped = getattr(value, "__wrapped__", None)
            return self._describe(wrapped) if wrapped else [home, parts]
        parts = [list(cast(Any, part)) if isinstance(part, Iterator) else part for part in parts]
        return [self._describe(kind), self._describe(parts)]


def _is_written(method: Any) -> bool:
    """Whether a method is in the class's source. Generated ones differ between Python versions."""
    function = unwrap(getattr(method, "__func__", method))
    if not isinstance(function, FunctionType):
        return True
    home = function.__globals__.get("__name__") or "__main__"
    generated = "__create_fn__" in function.__code__.co_qualname or home.startswith("namedtuple_")
    return not (generated or is_provided(home))


def _is_data(name: str, kind: type) -> bool:
    accessor = issubclass(kind, tuple) and name in getattr(cast(Any, kind), "_fields", ())
    return not (accessor or name.startswith(("__", "_abc_")) or issubclass(kind, Enum))


def _fields(kind: Any) -> list[Any]:
    """The members of an enum or the defaults of a record, which generated methods hide."""
    records = getattr(kind, "__dataclass_fields__", {}).values()
    return [
        {name: member.value for name, member in getattr(kind, "__members__", {}).items()},
        [(each.name, each.default, each.default_factory) for each in records],
        [getattr(each, "factory", each) for each in getattr(kind, "__struct_defaults__", ())],
        getattr(kind, "__pydantic_fields__", None),
    ]


def _cells(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # Not assigned yet.
            yield None


def _is_credential(name: object, value: object) -> bool:
    texts = isinstance(name, str) and isinstance(value, str)
    return texts and not without_credentials({name: None}, settings=False)


def _digest(description: object) -> str:
    return blake3(ascii(description).encode()).hexdigest()

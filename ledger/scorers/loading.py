"""From a name, a file, a module or a callable to a scorer."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..errors import BadInput, suggest
from ..workers.guard import LANES
from .attachments import attach
from .builtin import NAMES
from .definition import Definition
from .files import is_local_module, read_file, read_module
from .fingerprint import Fingerprint, digest_of
from .imports import Imports, file_name
from .parameters import Parameters, arguments_for
from .recipes import FromObject, FromSource, Recipe, built_in, function_in, with_arguments
from .results import explain
from .scorer import Scorer

CONCURRENCY = 16


class _Code(NamedTuple):
    definition: Definition
    recipe: Recipe


def load_scorer(
    spec: str | Callable[..., Any] | Scorer,
    params: Mapping[str, Any] | None = None,
    *,
    concurrency: int = CONCURRENCY,
) -> Scorer:
    """A scorer from a built-in's name, `file.py:function`, `module:function` or a callable.

    `params` are passed as keyword arguments. An async scorer judges `concurrency` samples at once.
    """
    if isinstance(spec, Scorer):
        if params:
            raise BadInput(f"the scorer {spec.name} is loaded. Give its parameters to load_scorer.")
        return spec
    if not 1 <= concurrency < LANES:
        raise BadInput(f"a concurrency of {concurrency} is not possible. Give 1 to {LANES - 1}.")
    if isinstance(spec, str) and spec.lower() in NAMES:
        return _load_builtin(spec.lower(), params or {}, concurrency)
    definition, recipe = _find_code(spec)
    given = Parameters(arguments_for(definition.name, recipe(), params or {}, None), digest_of)
    attached = {name: attachment.text for name, attachment in given.attachments.items()}
    return Scorer(
        msgspec.structs.replace(definition, params=given.hashed, files=definition.files | attached),
        partial(with_arguments, recipe, given.passed),
        builtin=False,
        concurrency=concurrency,
        secrets=given.secrets,
    )


def _load_builtin(name: str, params: Mapping[str, Any], concurrency: int) -> Scorer:
    module = import_module(f".builtin.{name}", __package__)
    given = arguments_for(name, module.build, params)
    arguments: dict[str, Any] = {}
    hashed: dict[str, Any] = {}
    recipes: dict[str, Recipe] = {}
    files: dict[str, str] = {}
    packages: dict[str, str] = {}
    for key, declared in inspect.signature(module.build).parameters.items():
        value = given.get(key, declared.default)
        if key == "rules" and value is not None:
            arguments[key] = rules = attach(key, str(value))
            hashed[key], files[rules.name] = {"file": rules.name}, rules.text
        elif key == "judge" and value is not None:
            judge, recipes[key] = _find_code(value)
            arguments_for(judge.name, recipes[key](), {}, None)
            own_file, _, function = judge.entry.rpartition(":")
            for file, text in judge.files.items():
                files["judge.py" if file == own_file else f"judge/{file}"] = text
            hashed[key], packages = function, judge.packages
        elif value is None and declared.default is None:
            hashed[key] = None
        else:
            arguments[key] = _converted(name, key, value, declared.annotation)
            hashed[key] = msgspec.json.decode(msgspec.json.encode(arguments[key], order="sorted"))
    return Scorer(
        Definition(name, name, module.VERSION, hashed, files, packages),
        partial(built_in, name, arguments, recipes),
        builtin=not (recipes or "pattern" in given),
        concurrency=concurrency,
    )


def _converted(scorer: str, key: str, value: Any, annotation: Any) -> Any:
    if annotation == frozenset[str] and isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"the parameter {key!r} of {scorer} is wrong: {error}.") from None


def _find_code(spec: object) -> _Code:
    if callable(spec):
        return _from_object(spec)
    text = str(spec)
    place, _, function = text.rpartition(":")
    if not place or not all(part.isidentifier() for part in function.split(".")):
        if text.endswith(".py"):
            raise BadInput(f"{text} names no function. Write {text}:FUNCTION.")
        raise BadInput(
            f"{text!r} is not a built-in scorer, file.py:function or module:function. "
            + suggest(text, NAMES)
        )
    if place.endswith(".py") or not all(part.isidentifier() for part in place.split(".")):
        bundle, imports = read_file(Path(place).expanduser())
    elif is_local_module(place):
        bundle, imports = read_module(place)
    else:
        return _from_installed(place, function)
    entry = f"{file_name(bundle.main, bundle.modules[bundle.main])}:{function}"
    definition = Definition(function, entry, files=imports.files(), packages=imports.packages)
    return _Code(definition, FromSource(bundle, function))


def _from_installed(name: str, function: str) -> _Code:
    try:
        with redirect_stdout(sys.stderr):
            module = import_module(name)
    except (Exception, SystemExit) as error:
        raise BadInput(
            f"the module {name} cannot be imported: {explain(error)}. "
            "Install it, or name the scorer as file.py:function."
        ) from None
    found = function_in(module, function)
    imports = Imports()
    imports.follow(name)
    if (path := Path(getattr(module, "__file__", None) or "")).suffix == ".py":
        imports.read(name, path)
    entry = f"{name}.{function}"
    definition = Definition(function, entry, files=imports.files(), packages=imports.packages)
    return _Code(definition, FromObject(found))


def _from_object(function: Callable[..., Any]) -> _Code:
    inner = function
    while isinstance(inner, partial):
        inner = inner.func  # pyright: ignore[reportUnknownVariableType, reportUnknownMemberType]
    named: Any = inner
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    fingerprint = Fingerprint(function)
    imports = fingerprint.imports
    files = {"callable.py": fingerprint.listing(), **imports.files()}
    definition = Definition(name, "callable.py:callable", files=files, packages=imports.packages)
    return _Code(definition, FromObject(function))

"""How a scorer's function is made again in another process. Each of these pickles."""

import pickle
from collections.abc import Callable
from functools import partial, reduce
from importlib import import_module
from types import ModuleType
from typing import Any

from msgspec import Struct

from ..errors import BadInput, suggest
from ..workers.shipping import pack
from .attachments import located
from .bundle import Bundle
from .results import explain

Recipe = Callable[[], Callable[..., Any]]


class FromSource(Struct, frozen=True):
    bundle: Bundle
    function: str

    def __call__(self) -> Callable[..., Any]:
        return function_in(self.bundle.load(), self.function)


class FromObject:
    """A live callable. Other processes get it as it was when it was hashed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function: Callable[..., Any] | None = function
        self._packed: bytes | BadInput
        try:
            self._packed = pack(function)
        except Exception as error:  # It can still judge in this process.
            self._packed = BadInput(f"this scorer cannot run in a worker: {error}")

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._packed, BadInput):
            raise BadInput(*self._packed.args)
        return {**vars(self), "_function": None}

    def __call__(self) -> Callable[..., Any]:
        if self._function is not None:
            return self._function
        try:
            assert isinstance(self._packed, bytes)
            return pickle.loads(self._packed)
        except Exception as error:
            raise BadInput(
                f"a worker cannot load the scorer: {explain(error)}. "
                "Install its packages there, or name it as file.py:function."
            ) from None


def with_arguments(recipe: Recipe, arguments: dict[str, Any]) -> Callable[..., Any]:
    passed = {name: located(value) for name, value in arguments.items()}
    return partial(recipe(), **passed) if passed else recipe()


def built_in(name: str, arguments: dict[str, Any], recipes: dict[str, Recipe]) -> Any:
    functions = {key: recipe() for key, recipe in recipes.items()}
    return import_module(f".builtin.{name}", __package__).build(**arguments | functions)


def function_in(module: ModuleType, name: str) -> Callable[..., Any]:
    place = getattr(module, "__file__", None) or module.__name__
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise BadInput(f"{place} has no function {name!r}. {suggest(name, known)}") from None
    if not callable(function):
        raise BadInput(f"{name!r} in {place} is not a function. Name one that takes a sample.")
    return function

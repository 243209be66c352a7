"""A scorer's parameters: as typed, as passed to it, and as hashed."""

import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import msgspec

from ..errors import BadInput, suggest
from ..samples.credentials import without_credentials
from .attachments import Attachment, attach

_TEXT = re.compile(r"<class 'str'>|str|str \| None|None \| str|(typing\.)?Optional\[str\]")


class TypedParams(dict[str, Any]):
    """Values from a command line, with the text of each, for a parameter that wants text."""

    def __init__(self) -> None:
        super().__init__()
        self.typed: dict[str, str] = {}


def parse_params(pairs: Iterable[str]) -> dict[str, Any]:
    """Reads `key=value` pairs: JSON where it parses, else text. Give `load_scorer` this object."""
    params = TypedParams()
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not (key and equals):
            raise BadInput("a --param lacks its name or its `=`. Write --param key=value.")
        if key in params:
            raise BadInput(f"--param {key} is given twice. Keep one; a list is written [1, 2].")
        params.typed[key] = text
        try:
            params[key] = msgspec.json.decode(text.lower() if text in ("True", "False") else text)
        except (ValueError, RecursionError):
            params[key] = text
    return params


def arguments_for(
    name: str, function: Callable[..., object], params: Mapping[str, Any], *samples: None
) -> dict[str, Any]:
    """The keyword arguments for a call of `function`, refused if it does not take them."""
    arguments = dict(params)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return arguments
    declared = list(signature.parameters.values())
    named = {
        each.name: each
        for each in declared[len(samples) :]
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    for key, value in params.items():
        if key not in named:
            if not any(each.kind is each.VAR_KEYWORD for each in declared):
                remedy = suggest(key, named) if named else "It takes none."
                raise BadInput(f"the scorer {name} has no parameter {key!r}. {remedy}")
        elif isinstance(params, TypedParams) and _wants_text(named[key], value):
            arguments[key] = params.typed.get(key, value)
    for key, each in named.items():
        if each.default is each.empty and key not in arguments:
            raise BadInput(
                f"the scorer {name} needs the parameter {key!r}. Give --param {key}=VALUE. "
                "A scorer is called with one sample, and its parameters."
            )
    try:
        signature.bind(*samples, **arguments)
    except TypeError as error:
        raise BadInput(
            f"the scorer {name} cannot be called with a sample ({error}). "
            "Give it one positional argument."
        ) from None
    return arguments


def _wants_text(parameter: inspect.Parameter, value: object) -> bool:
    if isinstance(value, str):
        return False
    if parameter.annotation is parameter.empty:
        return isinstance(parameter.default, str)
    annotation = str(parameter.annotation)
    optional = "None" in annotation or "Optional" in annotation
    return bool(_TEXT.fullmatch(annotation)) and not (optional and value is None)


class Parameters:
    """A user's arguments, sorted into what is hashed, the files they name, and credentials."""

    def __init__(self, arguments: dict[str, Any], digest: Callable[[object], str]) -> None:
        self._digest = digest
        self.attachments: dict[str, Attachment] = {}
        public = {key: value for key, value in arguments.items() if not _names_credentials(key)}
        self.passed = {
            key: self._attached(key, value) if key in public else value
            for key, value in arguments.items()
        }
        plain = {key: self._canonical(self.passed[key]) for key in public}
        self.hashed: dict[str, Any] = without_credentials(plain)
        if isinstance(token := arguments.get("token"), str) and len(token) < 12:
            self.hashed["token"] = token  # A word to look for: no service issues one so short.
        remaining = set(_texts(self.hashed))
        # A short one would match ordinary words in a note.
        self.secrets = [t for t in _texts(self.passed) if t not in remaining and len(t) >= 8]

    def _attached(self, name: str, value: Any) -> Any:
        if type(value) is list:
            items = enumerate(cast(list[Any], value))
            return [self._attached(f"{name}.{index}", item) for index, item in items]
        # Unlike Path's, this test takes any text, however long or odd.
        if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113
            attachment = attach(name, value)
            self.attachments[attachment.name] = attachment
            return attachment
        return value

    def _canonical(self, value: Any) -> Any:
        """The value in the JSON that RFC 8785 allows. Any other is known by its digest."""
        if isinstance(value, Attachment):
            return {"file": value.name}
        if isinstance(value, list | tuple):
            return [self._canonical(item) for item in cast(list[Any], value)]
        if isinstance(value, dict):
            items = cast(dict[Any, Any], value)
            if all(isinstance(key, str) for key in items):
                return {key: self._canonical(item) for key, item in items.items()}
        elif type(value) is int:
            return value if abs(value) < 2**53 else {"number": str(value)}
        elif type(value) is float:
            return value if math.isfinite(value) else {"number": str(value)}
        elif value is None or type(value) is bool or _is_unicode(value):
            return value
        return {"digest": self._digest(cast(object, value))}


def _is_unicode(value: object) -> bool:
    return type(value) is str and not re.search("[\ud800-\udfff]", value)


def _names_credentials(key: str) -> bool:
    """True of `api_key`, and of `api_key_file`, whose content must not be stored either."""
    return not without_credentials({re.sub(r"_(file|path)$", "", key): None})


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict):
        value = list(cast(dict[Any, Any], value).values())
    if isinstance(value, list | tuple):
        return [text for item in cast(list[Any], value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []

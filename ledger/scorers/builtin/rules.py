"""The rules file of the trajectory scorer."""

import tomllib
from fnmatch import fnmatchcase
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Struct

from ...codec import decode
from ...errors import BadInput, suggest
from ...samples.model import ToolCall
from ..attachments import Attachment
from .calls import fields_of

Limit = Annotated[float, Meta(ge=0)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Call(Section, frozen=True):
    name: str
    arguments: dict[str, Any] = {}


Action = str | Call  # A name alone allows any arguments. A name may hold `*`.


class Valid(Section, frozen=True):
    states: dict[str, list[Action]] = {}
    tasks: dict[str, list[Action]] = {}
    unlabelled: list[Action] = []
    # Applies to gold actions, which say how the world must change and not how to look at it.
    read_only: list[Action] = msgspec.field(
        default_factory=lambda: [
            *("get_*", "list_*", "search_*", "find_*", "read_*", "lookup_*", "check_*"),
            *("think", "calculate", "transfer_to_human_agents"),
        ]
    )


class Retrieval(Section, frozen=True):
    tools: list[Action] = []
    gold: dict[str, Any] = {}  # By task: an item, or a list of which any one will do.


class Budgets(Section, frozen=True):
    seconds: Limit | None = None
    calls: Limit | None = None
    tokens: Limit | None = None


class Faults(Section, frozen=True):
    errors: bool = False  # Whether a call that reports an error counts as faulted.
    recovery: list[Action] = []
    phrases: list[str] = msgspec.field(
        default_factory=lambda: [
            *("error", "fail", "unable", "unavailable", "could not", "couldn't"),
            *("timed out", "went wrong"),
        ]
    )


class Rules(Section, frozen=True):
    valid: Valid = Valid()
    retrieval: Retrieval = Retrieval()
    budgets: Budgets = Budgets()
    unsafe: list[Action] = []
    faults: Faults = Faults()


def read_rules(file: Attachment) -> Rules:
    text = file.text
    try:
        written = decode(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except ValueError as error:
        raise BadInput(f"{file.path} is not a rules file in TOML or JSON: {error}") from None
    _refuse_unknown_keys(written, Rules(), file.path, "")
    try:
        return msgspec.convert(written, Rules)
    except msgspec.ValidationError as error:
        raise BadInput(f"{file.path}: {error}. Correct that entry.") from None


def _refuse_unknown_keys(written: Any, section: Section, path: str, prefix: str) -> None:
    for key, value in fields_of(written).items():
        if key not in section.__struct_fields__:
            remedy = suggest(key, section.__struct_fields__)
            if prefix and key in Rules.__struct_fields__:
                remedy = "Move it above the first [table]."
            raise BadInput(f"{path} has the unknown key {prefix + key!r}. {remedy}")
        if isinstance(inner := getattr(section, key), Section):
            _refuse_unknown_keys(value, inner, path, f"{key}.")


def among(call: ToolCall, actions: list[Action]) -> bool:
    return any(
        fnmatchcase(call.name, action)
        if isinstance(action, str)
        else fnmatchcase(call.name, action.name)
        and fits(fields_of(call.arguments), action.arguments)
        for action in actions
    )


def fits(value: Any, wanted: Any) -> bool:
    """Equality, except that an object may have more keys than are asked for, at any depth."""
    if isinstance(wanted, dict):
        items = cast(dict[str, Any], wanted).items()
        held = fields_of(value)
        return all(fits(held.get(key), item) for key, item in items)
    if isinstance(wanted, list) and isinstance(value, list):
        a, b = cast(list[Any], value), cast(list[Any], wanted)
        return len(a) == len(b) and all(map(fits, a, b))
    if hasattr(cast(object, wanted), "isoformat"):  # TOML reads an unquoted date as a date.
        wanted = cast(Any, wanted).isoformat()
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)

"""Reads a gate from TOML as people type it, and refuses one that could never be met."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from msgspec import structs

from .errors import BadInput, suggest
from .gates import Gate, language_of

GateLike = Gate | Mapping[str, Any] | str | Path
# TOML has no decimal comma or per cent sign, but people type both.
_LOOSE_NUMBER = re.compile(r"(?m)(?<==)[ \t]*(\d+,\d+|\d+(?:[.,]\d+)?[ \t]*%)(?=[ \t]*(#|$))")
_TITLE = re.compile(r"\A\s*[^=\[#\s][^=\n]*")


def read_gate(gate: GateLike) -> Gate:
    """A checked gate, from a file's path, a mapping of the file's keys, or a `Gate`."""
    if isinstance(gate, Gate):
        return _checked(structs.asdict(gate))
    if isinstance(gate, Mapping):
        return _checked(gate)
    try:
        text = Path(gate).read_text("utf-8-sig")
        return _checked(tomllib.loads(_LOOSE_NUMBER.sub(r' "\1"', _without_title(text))))
    except OSError as error:
        raise BadInput(f"{gate}: {error.strerror}. Give the path of a gate file.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{gate}: the file is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(
            f"{gate}: not valid TOML: {error}. Write lines like `fanout = 16`."
        ) from None
    except BadInput as error:
        raise BadInput(f"{gate}: {error}") from None


def _without_title(text: str) -> str:
    title = _TITLE.match(text)
    if not title or text[title.end() :].startswith("="):
        return text
    # A rule that lacks its equals sign is a mistake, not a title.
    if _name(re.split(r"[\s:]", title[0].strip())[0]) in Gate.__struct_fields__:
        return text
    return "\n" * title[0].count("\n") + text[title.end() :]


def _name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _checked(given: Mapping[str, Any]) -> Gate:
    values = {_name(key): value for key, value in given.items()}
    if len(values) < len(given):
        raise BadInput("a key is given twice, in two spellings. Keep one.")
    if list(values) == ["gate"] and isinstance(values["gate"], dict):
        return _checked(cast(dict[str, Any], values["gate"]))
    for key in values:
        if key not in Gate.__struct_fields__:
            raise BadInput(f"{key!r} is not a gate key. {suggest(key, Gate.__struct_fields__)}")
    for key in ("problems", "fanout", "required"):
        if key not in values:
            raise BadInput(f"{key} is missing. Add a line like `{key} = 16`.")
    listed = isinstance(values["problems"], list | tuple)
    gate = Gate(
        problems=_names(values, "problems") if listed else _whole(values, "problems", 1),
        languages=_names(values, "languages"),
        fanout=_whole(values, "fanout", 1),
        required=_whole(values, "required", 1),
        consecutive_rounds=_whole(values, "consecutive_rounds", 1),
        regression_window=_whole(values, "regression_window", 0),
        minimum_regression_rate=_number(values.get("minimum_regression_rate", 0)),
    )
    if not gate.size:
        raise BadInput("problems is empty. List the task ids in order, or give their number.")
    if gate.required > gate.fanout:
        raise BadInput(
            f"required ({gate.required}) is above fanout ({gate.fanout}), so no round could "
            "pass. Lower required, or raise fanout."
        )
    if not 0 <= gate.minimum_regression_rate <= 1:
        raise BadInput("minimum_regression_rate must be a number from 0 to 1, such as 0.8.")
    if gate.regression_window and "minimum_regression_rate" not in values:
        raise BadInput("regression_window needs a minimum_regression_rate. Add one, such as 0.8.")
    return gate


def _number(value: object) -> float:
    text = str(value).strip().replace(",", ".")
    try:
        return float(text[:-1].strip() + "e-2" if text.endswith("%") else text)
    except ValueError:
        return math.nan


def _whole(values: Mapping[str, Any], key: str, least: int) -> int:
    value = values.get(key, least)
    # "1,000" could be one or a thousand.
    number = math.nan if "," in str(value) else _number(value)
    if not (number.is_integer() and least <= number <= 10**9):
        raise BadInput(f"{key} is {value!r}. Give a whole number, {least} or more.")
    return int(number)


def _names(values: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = values.get(key) or ()
    items: Any = re.split("[,;]", value) if isinstance(value, str) else value
    if not isinstance(value, str | list | tuple) or {type(item) for item in items} - {str, int}:
        raise BadInput(f'{key} must be a list of names, such as ["a", "b"].')
    names = tuple(str(item).strip() for item in items)
    for name, count in Counter(map(language_of, names) if key == "languages" else names).items():
        if not name or count > 1:
            raise BadInput(f"{key} has an empty or repeated entry, {name!r}. List each one once.")
    return names

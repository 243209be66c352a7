"""From a record as a person, a spreadsheet or a program wrote it, to its one stored form."""

from collections.abc import Mapping
from typing import Any

from ..codec import plain
from ..errors import BadInput
from .credentials import without_credentials
from .keys import SAMPLE_KEYS, split
from .spellings import is_blank
from .values import RULES, applied, json_object


def tidied(record: Mapping[str, Any], mapping: Mapping[str, str]) -> dict[str, Any] | None:
    """The sample with exact keys and values, or None if the record names no task."""
    ours, others, displaced = split(record, mapping)
    ours = _nested(plain(ours))
    fields: dict[str, Any] = {}
    for key in filter(ours.__contains__, SAMPLE_KEYS):
        if (value := applied(key, RULES[key], ours[key])) is not None:
            fields[key] = value
    if "task" not in fields:
        return None
    if "error" in fields and not fields.keys() & {"status", "verdict", "correct", "checks"}:
        fields["status"] = "error"
    if ours.get("scores") is not None:
        numeric = fields.get("scores", {})
        given = json_object(ours["scores"]).items()
        if texts := {name: item for name, item in given if not (name in numeric or is_blank(item))}:
            others["other_scores"] = texts
    if beside := displaced | ours.get("metadata", {}):
        held = others.get("metadata")
        if held is not None and not isinstance(held, dict):
            held = {"metadata": held}
        others["metadata"] = json_object(held) | beside
    return fields | without_credentials(others, settings=False) if others else fields


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    """`tokens.input` as a member of `tokens`."""
    for dotted in [key for key in flat if "." in key]:
        group, _, member = dotted.partition(".")
        if type(flat.get(group)) is not dict:
            flat[group] = applied(group, json_object, flat.get(group)) or {}
        flat[group][member] = flat.pop(dotted)
    return flat


def no_task(record: Mapping[str, Any]) -> BadInput:
    keys = ", ".join(key[:40] for key in list(record)[:12]) or "none"
    return BadInput(
        f"the record has no `task` (its keys: {keys}). Give it one, or name the key that holds "
        "it, as in --map task=id. A header needs `condition`."
    )

"""What the user says about a file, over what the file says."""

from collections.abc import Mapping
from typing import Any, Self, cast

from msgspec import Struct, structs

from ..errors import BadInput
from ..runs.lifecycle import check_name
from ..samples.model import Header, Purpose
from ..samples.parsing import parse_header


class Overrides(Struct, frozen=True):
    track: str | None = None
    run: str | None = None
    purpose: Purpose | None = None
    rigged: str | None = None
    condition: Mapping[str, Any] = {}  # A dotted name reaches into an object.

    @classmethod
    def checked(cls, condition: Mapping[str, Any] | None, **keys: str | None) -> Self:
        """By the rules of a file's own header."""
        for kind in ("track", "run"):
            if keys[kind] is not None:
                check_name(kind, keys[kind])
        header = parse_header({**keys, "condition": condition or {}})
        given = {key: getattr(header, key) for key, value in keys.items() if value is not None}
        return cls(condition=header.condition, **given)

    def apply(self, header: Header) -> Header:
        condition = header.condition
        for name, value in self.condition.items():
            condition = _with(condition, name.split("."), value, name)
        keys = {key: getattr(self, key) for key in ("track", "run", "purpose", "rigged")}
        given = {key: value for key, value in keys.items() if value is not None}
        return structs.replace(header, condition=condition, **given)


def _with(fields: object, path: list[str], value: object, name: str) -> dict[str, Any]:
    if not isinstance(fields, dict) or not all(path):
        raise BadInput(f"--set {name}: that does not lead through objects. Set the whole field.")
    fields = cast(dict[str, Any], fields)
    if len(path) > 1:
        value = _with(fields.get(path[0]) or {}, path[1:], value, name)
    return {**fields, path[0]: value}

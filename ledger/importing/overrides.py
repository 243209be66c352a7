"""What the user says about a file, over what the file says."""

from collections.abc import Mapping
from typing import Any, cast

from msgspec import Struct, structs

from ..errors import BadInput
from ..runs.lifecycle import check_name
from ..samples.model import Header, Purpose


class Overrides(Struct, frozen=True):
    track: str | None = None
    run: str | None = None
    purpose: Purpose | None = None
    rigged: str | None = None
    condition: Mapping[str, Any] = {}  # A dotted name reaches into an object.

    def __post_init__(self) -> None:
        for kind, name in (("track", self.track), ("run", self.run)):
            if name is not None:
                check_name(kind, name)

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

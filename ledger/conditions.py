"""A run's condition fields, and the signature that decides what may be pooled."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, cast

import rfc8785
from blake3 import blake3
from msgspec import Struct

from .codec import decode, encode
from .samples.credentials import without_credentials

REVISION_FIELDS = ("checkpoint", "adapter")


class Condition(Struct, frozen=True, eq=False):
    fields: dict[str, Any]
    canonical: bytes  # The fields in RFC 8785 form.
    parts: dict[str, bytes]  # Each field alone, likewise.

    @property
    def signature(self) -> str:
        return blake3(self.canonical).hexdigest()

    def text(self, name: str) -> str | None:
        """A field as a label. Empty text names nothing."""
        value = self.fields.get(name)
        if value is None or isinstance(value, str):
            return value or None
        return self.parts[name].decode()

    @property
    def scorer_hash(self) -> str | None:
        if self.text("scorer") is None:
            return None
        # What `scorer_field` wrote keeps its hash, also after an export.
        if self._scorer.keys() == {"name", "hash"} and len(str(self._scorer["hash"])) == 64:
            return str(self._scorer["hash"])
        return blake3(self.parts["scorer"]).hexdigest()

    @property
    def scorer_name(self) -> str:
        return (
            str(self._scorer.get("name", "unnamed")) if self._scorer else self.text("scorer") or ""
        )

    def checks(self, kind: str) -> tuple[str, ...]:
        """The checks that the scorer lists as `secondary`, or as `required`."""
        names = self._scorer.get(kind, ())
        return tuple(
            map(str, cast(list[Any], names) if isinstance(names, list | tuple) else [names])
        )

    @property
    def _scorer(self) -> dict[str, Any]:
        scorer = self.fields.get("scorer")
        return cast(dict[str, Any], scorer) if isinstance(scorer, dict) else {}


def condition_of(fields: Mapping[str, Any]) -> Condition:
    return _condition(encode(dict(fields)))


def scorer_field(name: str, scorer_hash: str) -> dict[str, str]:
    """The `scorer` field of a run that we scored ourselves."""
    return {"name": name, "hash": scorer_hash}


@lru_cache(maxsize=4096)
def _condition(given: bytes) -> Condition:
    fields: dict[str, Any] = _hashable(without_credentials(decode(given)))
    if isinstance(fields.get("languages"), list):
        fields["languages"] = sorted(fields["languages"], key=rfc8785.dumps)
    parts = {name: _canonical(encode(value)) for name, value in sorted(fields.items())}
    return Condition(fields, rfc8785.dumps(fields), parts)


@lru_cache(maxsize=256)
def _canonical(value: bytes) -> bytes:
    """Most fields stay the same from one condition to the next, and RFC 8785 is slow."""
    return rfc8785.dumps(decode(value))


def _hashable(value: Any) -> Any:
    """Without null keys, and with the integers that RFC 8785 refuses as their exact digits."""
    if isinstance(value, list):
        return [_hashable(item) for item in cast(list[Any], value)]
    if isinstance(value, dict):
        items = cast(dict[str, Any], value).items()
        return {name: _hashable(item) for name, item in items if item is not None}
    if isinstance(value, int | float) and abs(value) >= 2**53:
        return str(int(value))
    return value

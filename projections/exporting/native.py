"""Native JSON Lines. A stored line that says everything already is written as it is."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ...ledger.codec import decode, encode
from ...ledger.conditions import scorer_field
from ...ledger.events import SampleRecorded, VerdictRecorded
from ...ledger.runs.stored import linked_body
from ...ledger.store.base import Store
from .records import Chosen, header_of, records_of, redacted_draws

_NAMES = ("run", "model", "checkpoint", "adapter")
_VERDICT_KEYS = ("correct", "checks", "verdict", "scores", "components")


class _Place(Struct, gc=False):
    """The keys of a line that decide where an import puts it."""

    attempt: Any = None
    run: Any = None
    model: Any = None
    checkpoint: Any = None
    adapter: Any = None
    redacted: Any = None


_decode_place = msgspec.json.Decoder(_Place).decode
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode


def native_lines(store: Store, runs: Sequence[Chosen]) -> Iterator[bytes]:
    """Without their line ends."""
    erased = {track: redacted_draws(store, track) for track in {r.state.opened.track for r in runs}}
    for run in runs:
        state = run.state
        header: dict[str, Any] = header_of(store, run) | {
            "published": (state.sealed and state.sealed.published) or None,
            "source": linked_body(store, state.version, state.opened),
        }
        yield encode({key: value for key, value in header.items() if value is not None})
        yield from _samples(store, run, header["condition"], erased[state.opened.track])


def _samples(
    store: Store, run: Chosen, condition: dict[str, Any], erased: set[bytes]
) -> Iterator[bytes]:
    opened = run.state.opened
    # The verdicts of `--scorer` are in events alone. A body has what the sample arrived with.
    scored = _was_scored_here(condition.get("scorer"), opened.scorer)
    for event, body, verdict in records_of(store, run.state):
        place = _decode_place(body)
        strays: Sequence[str] = ()
        if place.run or place.model or place.checkpoint or place.adapter:
            strays = [n for n in _NAMES if getattr(place, n) not in (None, getattr(opened, n))]
        restated, renamed = scored or place.redacted, event.uuid in erased
        if strays or restated or renamed or place.attempt != event.attempt:
            yield _rewritten(event, body, verdict if restated else None, strays, renamed)
        else:
            yield body


def _was_scored_here(field: Any, scorer: str | None) -> bool:
    match field:
        case {"name": str(name)}:
            return field == scorer_field(name, scorer or "")
        case _:
            return False


def _rewritten(
    event: SampleRecorded,
    body: bytes,
    verdict: VerdictRecorded | None,
    strays: Sequence[str],
    renamed: bool,
) -> bytes:
    """The other members pass through without being decoded."""
    members: dict[str, Any] = _decode_members(body)
    members["attempt"] = event.attempt
    for name in strays:
        del members[name]
    if renamed and event.uuid:  # It must still match its redacted twin, which has only the digest.
        members["uuid"] = event.uuid.hex()
    if verdict:
        for name in _VERDICT_KEYS:
            members.pop(name, None)
        if "flags" in members and isinstance(decode(bytes(members["flags"])), dict):
            members["stated_flags"] = members.pop("flags")
        members["verdict"] = verdict.outcome
        for name in ("checks", "scores", "components", "flags"):
            if value := getattr(verdict, name):
                members[name] = value
    return encode(members)

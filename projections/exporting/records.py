"""What both formats write of a run: its header, and each sample with its body and verdict."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from msgspec import Struct

from ...ledger import streams
from ...ledger.codec import encode
from ...ledger.events import TOPICS, Redacted, SampleRecorded, VerdictRecorded, decode_as
from ...ledger.runs.stored import condition_fields, sample_event, sample_events, verdict_events
from ...ledger.runs.summary import check_intact
from ...ledger.store.base import Store
from ...ledger.store.bodies import Digests, read_bodies
from ..folds.catalog import RunState

Record = tuple[SampleRecorded, bytes, VerdictRecorded]


class Chosen(Struct, frozen=True):
    state: RunState
    finished: bool  # False leaves it open in the ledger that imports it.


def header_of(store: Store, run: Chosen) -> dict[str, Any]:
    """The keys of a native header. Those at their default are None."""
    opened, sealed = run.state.opened, run.state.sealed
    return {
        "run": opened.run,
        "track": opened.track,
        "purpose": opened.purpose,
        "rigged": opened.rigged,
        "expected": opened.expected,
        "exchangeable": opened.exchangeable,
        "finished": None if run.finished else False,
        "cancelled": (sealed and sealed.cancelled) or None,
        "condition": condition_fields(store, opened.signature),
    }


def records_of(store: Store, run: RunState) -> Iterator[Record]:
    """In level memory. A redacted sample has a stand-in for its body."""
    number, count, checked = run.number, run.samples, Digests(store.identity.secret).checked
    check_intact(store, run.opened, count, run.sealed)
    events = sample_events(store, number, count)
    bodies = read_bodies(store, streams.samples(number), 1, count)
    verdicts = verdict_events(store, number, 0, count)
    for event, body, verdict in zip(events, bodies, verdicts, strict=True):
        yield event, checked(body, event.body) or stand_in(event), verdict


def rescored(store: Store, run: RunState, rescore: int) -> Iterator[VerdictRecorded | None]:
    """None for each sample that an interrupted re-score has not reached."""
    return chain(verdict_events(store, run.number, rescore, run.samples), repeat(None))


def redacted_draws(store: Store, track: str) -> set[bytes]:
    """The uuids that redaction has erased from some sample, as digests."""
    states = store.states(streams.track(track), TOPICS[Redacted])
    events = (decode_as(Redacted, state) for state in states)
    uuids = (sample_event(store, e.run, version).uuid for e in events for version in e.versions)
    return set(filter(None, uuids))


def stand_in(event: SampleRecorded) -> bytes:
    """All that figures need of a sample. Equal outputs stay equal, and others stay apart."""
    from datetime import UTC, datetime

    e = event
    tokens = {"input": e.input_tokens, "output": e.output_tokens, "cache": e.cache_tokens}
    calls = [{"name": "redacted", "error": i < e.tool_errors} for i in range(e.tool_calls)]
    named = {
        "language": e.language,
        "strategy": e.strategy,
        "family": e.family,
        "uuid": e.uuid and e.uuid.hex(),
        "replay": e.replay,
        "output": e.output and f"[redacted {e.output.hex()}]",
        "tokens": {name: count for name, count in tokens.items() if count is not None},
        "tool_calls": calls,
        "escape_attempts": e.escape_attempts,
        "breaches": e.breaches,
    }
    time = None if e.time is None else datetime.fromtimestamp(e.time, UTC).isoformat()
    measured = {"latency": e.latency, "cost": e.cost, "time": time}
    return encode(
        {"redacted": True, "task": e.task, "attempt": e.attempt, "status": e.status}
        | {name: value for name, value in named.items() if value}
        | {name: value for name, value in measured.items() if value is not None}
    )

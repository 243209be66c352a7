"""`log`: the events themselves."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from ...ledger.errors import BadInput, suggest
from ...ledger.events import TYPES, decode_event
from ...ledger.handle import Ledger
from ...ledger.store.commits import Head, decode_commit, head_of
from ...ledger.store.history import first_commit, read_window, windows

KINDS = tuple(topic.partition(".")[0] for topic in TYPES)


class LoggedEvent(Struct, frozen=True):
    position: int
    time: float  # Of its commit, in seconds since the epoch.
    topic: str
    stream: str
    version: int
    state: dict[str, Any]


class Log(Struct, frozen=True):
    events: list[LoggedEvent]
    head: Head


def log(
    ledger: Ledger, *, start: int | None = None, limit: int | None = 50, kind: str | None = None
) -> Log:
    """`limit` events from position `start`, or else the last ones. `kind` picks one, as `seal`."""
    if kind is not None and kind not in KINDS:
        raise BadInput(f"--kind: there are no {kind!r} events. {suggest(kind, KINDS)}")
    head = ledger.head
    if start is None and limit is not None and kind is not None:
        return Log(list(deque(_events(ledger, 1, head, kind), maxlen=limit)), head)
    if start is None:
        start = 1 if limit is None else max(1, head.position - limit + 1)
    return Log(list(islice(_events(ledger, start, head, kind), limit)), head)


def _events(ledger: Ledger, start: int, end: Head, kind: str | None) -> Iterator[LoggedEvent]:
    store = ledger.store
    before = head_of(store, first_commit(store, lambda c: c.position + c.size > start) - 1)
    for window in windows(store, before, end):
        commits = list(map(decode_commit, window.commits))
        wanted = {
            span[1]
            for c in commits
            for span in c.spans
            if kind in (None, span[1].partition(".")[0])
        }
        stretches = read_window(store, window) if wanted else {}
        for commit in commits:
            for stream, topic, first, count in commit.spans:
                for version in range(first, first + count) if topic in wanted else ():
                    stretch = stretches[stream]
                    index = version - stretch.first
                    if (position := stretch.positions[index]) >= start:
                        event = msgspec.structs.asdict(decode_event(topic, stretch.states[index]))
                        state = msgspec.to_builtins(event)
                        yield LoggedEvent(
                            position, commit.milliseconds / 1000, topic, stream, version, state
                        )

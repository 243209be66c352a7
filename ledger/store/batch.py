"""Events on their way into one commit. Reads through it see them already."""

import time
from bisect import bisect_right
from typing import Any, TypeVar

from msgspec import ValidationError, json, structs

from .. import streams
from ..codec import encode
from ..errors import BadInput, Damaged
from ..events import INDEX, TOPICS, Event, Indexed, Linked, decode_as, first_link, link_hash
from .base import Pack, Row, Span, Store
from .bodies import Digests, pack
from .commits import head_of, next_commit

L = TypeVar("L", bound=Linked)
# A commit is read whole, and other writers wait for it.
_FULL_EVENTS, _FULL_BYTES = 16_000, 8 << 20


class Batch:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.head = head_of(store)
        self.position = self.head.position + 1  # Of the next event.
        self._spans: list[Span] = []
        self._packs: list[Pack] = []
        self._bytes = 0
        self._pending: dict[str, list[Span]] = {}
        self._last: dict[str, Row | None] = {}

    @property
    def full(self) -> bool:
        return self.position - self.head.position > _FULL_EVENTS or self._bytes > _FULL_BYTES

    def last(self, stream: str) -> Row | None:
        if stream not in self._last:
            self._last[stream] = self.store.last(stream)
        return self._last[stream]

    def length(self, stream: str) -> int:
        last = self.last(stream)
        return last[0] if last else 0

    def rows(self, stream: str, first: int, last: int) -> list[Row]:
        spans = self._pending.get(stream, [])
        stored = spans[0].first - 1 if spans else last
        rows = self.store.rows(stream, first, min(last, stored)) if first <= stored else []
        start = bisect_right(spans, first, key=lambda span: span.first)
        for span in spans[max(0, start - 1) : start + last - first]:
            versions = range(max(first, span.first), min(last + 1, span.first + len(span.states)))
            rows += [
                (version, span.topic, span.states[version - span.first]) for version in versions
            ]
        return rows

    def present(self, names: list[str]) -> list[str]:
        """Those of the streams that hold an event."""
        found = {*self.store.present(names), *(self._pending.keys() & names)}
        return sorted(found)

    def follow(self, index_state: bytes) -> Row:
        """The track's event that an index event points to."""
        pointer = decode_as(Indexed, index_state)
        rows = self.rows(streams.track(pointer.track), pointer.version, pointer.version)
        if not rows:
            raise Damaged(f"event {pointer.version} of track {pointer.track!r} is missing")
        return rows[0]

    def append(
        self,
        stream: str,
        topic: str,
        states: list[bytes],
        packs: list[Pack] | None = None,
        after: int | None = None,
    ) -> int:
        """Adds events, and packs numbered from 0. `after` is the stream's length, if known."""
        first = 1 + (self.length(stream) if after is None else after)
        span = Span(stream, topic, first, states)
        self._spans.append(span)
        self._pending.setdefault(stream, []).append(span)
        self._last[stream] = first + len(states) - 1, topic, states[-1]
        self.position += len(states)
        for each in packs or ():
            self._packs.append(Pack(stream, first + each.first, each.count, each.data))
            self._bytes += len(each.data)
        return first

    def record(self, stream: str, event: Event, body: bytes = b"") -> int:
        if body:
            event = structs.replace(event, body=Digests(self.store.identity.secret).of(body))
        state = encode(event)
        try:  # An event that could not be read back would stay in the ledger for good.
            json.decode(state, type=type(event))
        except ValidationError as error:
            raise BadInput(f"this cannot be recorded: {error}. Correct that value.") from None
        return self.append(stream, TOPICS[type(event)], [state], pack([body]) if body else None)

    def link(self, event: L, *indexes: str, body: Any = None) -> L:
        """Adds an event to its track's chain, and files it under the indexes."""
        stream = streams.track(event.track)
        last = self.last(stream)
        previous = link_hash(*last[1:]) if last else first_link(self.store.identity.id, event.track)
        now = round(time.time(), 3)
        event = structs.replace(event, previous=previous, position=self.position, time=now)
        version = self.record(stream, event, b"" if body is None else encode(body))
        for index in indexes:
            self.append(index, INDEX, [encode(Indexed(event.track, version))])
        return event

    def commit(self) -> None:
        """Makes what was added durable. The batch can go on being used during the same turn."""
        if self._spans:
            head, state = next_commit(self.head, self._spans)
            self.store.append(head.commit, state, self._spans, self._packs)
            self.head = head
            self._spans, self._packs, self._bytes, self._pending = [], [], 0, {}

"""Checked stretches of history, each small enough to be held in memory and stored at once."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from .. import streams
from ..events import INDEX, SAMPLE, decode_samples
from ..store.base import Pack, Span, Store
from ..store.bodies import bodies_in, pack, stored_packs
from ..store.checking import check_bodies
from ..store.commits import COMMIT, Head, decode_commit
from ..store.history import Stretch, Window, read_window

_BYTES = 24 << 20


class Parcel(Struct, frozen=True):
    """What `Store.append` takes. Its commits before the last travel as one more span."""

    before: Head
    after: Head
    commit: bytes
    spans: list[Span]
    packs: list[Pack]


def parcels(store: Store, window: Window) -> Iterator[Parcel]:
    if parcel := _parcel(store, window):
        yield parcel
        return
    half = len(window.commits) // 2
    last = decode_commit(window.commits[half - 1])
    middle = Head(window.before.commit + half, last.position + last.size - 1, last.hash)
    yield from parcels(store, Window(window.before, middle, window.commits[:half]))
    yield from parcels(store, Window(middle, window.after, window.commits[half:]))


def _parcel(store: Store, window: Window) -> Parcel | None:
    """None if the window's bodies are too many, and it can be halved."""
    stretches = list(read_window(store, window).values())
    packs: list[Pack] = []
    size = 0
    for stretch in stretches:
        for each in _packs(store, stretch):
            packs.append(each)
            size += len(each.data)
            if size > _BYTES and len(window.commits) > 1:
                return None
    samples = {s.stream: decode_samples(s.states) for s in stretches if s.topics[0] == SAMPLE}
    check_bodies(store, stretches, samples)
    spans = [span for stretch in stretches for span in _spans(stretch)]
    spans.append(Span(streams.COMMITS, COMMIT, window.before.commit + 1, window.commits[:-1]))
    return Parcel(window.before, window.after, window.commits[-1], spans, packs)


def _packs(store: Store, stretch: Stretch) -> Iterator[Pack]:
    """The bodies of exactly these events. A merged pack may reach beyond them."""
    if stretch.topics[0] == INDEX:
        return
    first, last = stretch.first, stretch.first + len(stretch.states) - 1
    for each in stored_packs(store, stretch.stream, first, last):
        start, end = max(first, each.first), min(last, each.first + each.count - 1)
        if end - start + 1 == each.count:
            yield each
        else:
            yield from pack(list(bodies_in(iter([each]), start, end)), stretch.stream, start)


def _spans(stretch: Stretch) -> Iterator[Span]:
    start = 0
    for topic, alike in groupby(stretch.topics):
        end = start + len(list(alike))
        yield Span(stretch.stream, topic, stretch.first + start, stretch.states[start:end])
        start = end

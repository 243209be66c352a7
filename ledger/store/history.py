"""Reads history in order. No event is handed on before its commit's hash has been checked."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from msgspec import Struct

from .. import streams
from ..errors import Damaged
from .base import Store
from .commits import COMMIT, Commit, Head, checksums, commit_hash, decode_commit, head_of

_WINDOW_EVENTS = 16_000
_PAGE_BYTES = 1 << 20


class Window(Struct, frozen=True):
    """Consecutive commits: few enough to read at once, and enough for a worker process."""

    before: Head
    after: Head
    commits: list[bytes]


class Stretch(Struct):
    """One stream's events in a window."""

    stream: str
    first: int
    topics: list[str] = []
    positions: list[int] = []
    states: list[bytes] = []


def windows(store: Store, start: Head, end: Head) -> Iterator[Window]:
    before, read, position = start, start.commit, start.position
    commits: list[bytes] = []
    page = 8
    while read < end.commit:
        rows = store.rows(streams.COMMITS, read + 1, min(read + page, end.commit))
        for number, topic, state in rows or [(0, "", b"")]:
            if number != read + 1 or topic != COMMIT:
                raise Damaged(f"commit {read + 1} is missing or was changed", position + 1)
            commit = decode_commit(state, position + 1)
            if commit.position != position + 1 or not (size := commit.size):
                raise Damaged(f"commit {number} is out of place", position + 1)
            read, position = number, position + size
            commits.append(state)
            if position - before.position >= _WINDOW_EVENTS or number == end.commit:
                yield Window(before, after := Head(number, position, commit.hash), commits)
                before, commits = after, []
        page = min(page * 4, 1 + _PAGE_BYTES // max([len(row[2]) for row in rows]))


def read_window(store: Store, window: Window) -> dict[str, Stretch]:
    commits = list(map(decode_commit, window.commits))
    stretches = _stretches_of(commits)
    for stretch in stretches.values():
        stretch.states = _scan(store, stretch)
    previous = window.before.hash
    for commit, state in zip(commits, window.commits, strict=True):
        events: list[bytes] = []
        for stream, _, first, count in commit.spans:
            stretch = stretches[stream]
            start = first - stretch.first
            events += stretch.states[start : start + count]
        previous = commit_hash(previous, state, events)
        if previous != commit.hash or state[2:66] != previous.encode():
            raise _locate(commit, events)
    return stretches


def _stretches_of(commits: list[Commit]) -> dict[str, Stretch]:
    """What the commits say that they cover, without the states."""
    stretches: dict[str, Stretch] = {}
    for commit in commits:
        position = commit.position
        end = position + commit.size
        for stream, topic, first, count in commit.spans:
            if (stretch := stretches.get(stream)) is None:
                stretch = stretches[stream] = Stretch(stream, first)
            follows = 0 < first == stretch.first + len(stretch.topics) < 2**31
            if not (follows and 0 < count <= end - position):
                raise Damaged("a commit was changed", commit.position)
            stretch.topics += [topic] * count
            stretch.positions += range(position, position + count)
            position += count
        if position != end:
            raise Damaged("a commit was changed", commit.position)
    return stretches


def _scan(store: Store, stretch: Stretch) -> list[bytes]:
    """The stored states. One that is missing, or is not what the commit says, reads as empty."""
    count, topic = len(stretch.topics), stretch.topics[0]
    last = stretch.first + count - 1
    if stretch.topics.count(topic) == count:
        states = store.states(stretch.stream, topic, stretch.first, last)
        if len(states) == count and set(map(type, states)) == {bytes}:
            return states
    found = {
        (version, topic): state
        for version, topic, state in store.rows(stretch.stream, stretch.first, last)
        if type(state) is bytes
    }
    return [found.get(key, b"") for key in enumerate(stretch.topics, stretch.first)]


def _locate(commit: Commit, events: list[bytes]) -> Damaged:
    places = (
        f"{topic} event {version} of stream {stream!r}"
        for stream, topic, first, count in commit.spans
        for version in range(first, first + count)
    )
    for index, (place, state) in enumerate(zip(places, events, strict=True)):
        if checksums([state]) != commit.checksums[4 * index : 4 * index + 4]:
            what = "was changed or moved" if state else "is missing, or its topic or type changed"
            return Damaged(f"{place} {what}", commit.position + index)
    return Damaged(
        f"the commit of positions {commit.position} to {commit.position + commit.size - 1} does "
        "not match its hash",
        commit.position,
    )


def first_commit(store: Store, where: Callable[[Commit], bool]) -> int:
    """The number of the first commit that meets a test which all later ones meet too."""

    def meets(number: int) -> bool:
        rows = store.rows(streams.COMMITS, number, number)
        if not rows:
            raise Damaged(f"commit {number} is missing")
        return where(decode_commit(rows[0][2]))

    return 1 + bisect_left(range(1, head_of(store).commit + 1), True, key=meets)

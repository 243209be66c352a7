"""Where a stream's events lie in the ledger's history, which only the commits record."""

from collections.abc import Container

from ..ledger.store.base import Store
from ..ledger.store.commits import Head, decode_commit
from ..ledger.store.history import windows

Placement = list[tuple[int, int]]  # Stretches of consecutive events: first position, count.


def placements(store: Store, names: Container[str], start: Head, end: Head) -> dict[str, Placement]:
    """For those of the streams that gained an event between two heads."""
    found: dict[str, Placement] = {}
    for window in windows(store, start, end):
        for commit in map(decode_commit, window.commits):
            position = commit.position
            for stream, _, _, count in commit.spans:
                if stream in names:
                    found.setdefault(stream, []).append((position, count))
                position += count
    return found


def positions_of(placement: Placement) -> list[int]:
    return [position for first, count in placement for position in range(first, first + count)]

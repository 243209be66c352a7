"""The hash-linked history: each transaction ends in one commit that covers its events."""

import struct
import time
from itertools import chain
from zlib import crc32

import msgspec
from blake3 import blake3
from msgspec import Struct

from .. import streams
from ..errors import Damaged
from .base import Span, Store

COMMIT = "commit.1"
_PREFIX = len('["",') + 64  # The commit's own hash comes first, and covers what follows it.


class Commit(Struct, frozen=True, array_like=True, gc=False):
    hash: str
    milliseconds: int
    position: int  # Of its first event. Positions count events from 1, and not commits.
    spans: list[tuple[str, str, int, int]]  # Stream, topic, first version, count.
    checksums: bytes  # A CRC-32 of each event, only to say which one is damaged.

    @property
    def size(self) -> int:
        return len(self.checksums) // 4


class Head(Struct, frozen=True):
    """The end of a history. Kept elsewhere, it shows a ledger that was cut or rewritten."""

    commit: int
    position: int
    hash: str


_decode = msgspec.json.Decoder(Commit).decode


def decode_commit(state: bytes, position: int | None = None) -> Commit:
    try:
        return _decode(state)
    except (ValueError, TypeError):
        raise Damaged("a commit cannot be read", position) from None


def framed(states: list[bytes]) -> bytes:
    """Events as they are hashed: each followed by a newline, which no JSON state contains."""
    return b"\n".join([*states, b""])


def commit_hash(previous: str, state: bytes, events: list[bytes]) -> str:
    return blake3(framed([previous.encode(), state[_PREFIX:], *events])).hexdigest()


def checksums(states: list[bytes]) -> bytes:
    return struct.pack(f">{len(states)}I", *map(crc32, states))


def next_commit(head: Head, spans: list[Span]) -> tuple[Head, bytes]:
    """The head after these events, and the state of the commit that covers them."""
    events = [*chain.from_iterable([span.states for span in spans])]
    commit = Commit(
        "0" * 64,
        time.time_ns() // 1_000_000,
        head.position + 1,
        [(span.stream, span.topic, span.first, len(span.states)) for span in spans],
        checksums(events),
    )
    draft = msgspec.json.encode(commit)
    digest = commit_hash(head.hash, draft, events)
    state = b'["%b",%b' % (digest.encode(), draft[_PREFIX:])
    return Head(head.commit + 1, head.position + commit.size, digest), state


def genesis(store: Store) -> Head:
    return Head(0, 0, blake3(f"evalledger\n{store.identity.id}".encode()).hexdigest())


def head_of(store: Store, number: int | None = None) -> Head:
    """The head now, or at a commit. Where there is no such commit, the empty history's."""
    if number is None:
        row = store.last(streams.COMMITS)
    else:
        row = next(iter(store.rows(streams.COMMITS, number, number)), None)
    if row is None:
        return genesis(store)
    commit = decode_commit(row[2])
    return Head(row[0], commit.position + commit.size - 1, commit.hash)

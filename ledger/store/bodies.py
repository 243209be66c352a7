"""Free text: hashed into its event with the ledger's secret, and stored in compressed packs.

A pack is one zstd frame of lines, one for each event. An event without a body, or whose body was
redacted, has an empty line. Bodies are hashed and packs are not, so packs can be rewritten.
"""

import threading
from collections.abc import Iterator, Sequence

import zstandard
from blake3 import blake3

from ..errors import Damaged
from ..limits import SAMPLE_BYTES
from .base import Pack, Store

PACK_BYTES = 256 << 10
# Level 1 with a table that fits the processor's first cache: 15% faster, and 7% larger.
_FAST = zstandard.ZstdCompressionParameters(
    compression_level=1, window_log=18, hash_log=12, min_match=7
)


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(compression_params=_FAST).compress
        self.compress_tightly = zstandard.ZstdCompressor(level=7).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Contexts()


class Digests:
    """Keyed digests of text. It reuses one hasher, which halves a short digest's cost, so each
    thread needs its own."""

    def __init__(self, secret: bytes) -> None:
        self._hasher = blake3(key=secret)

    def of(self, text: bytes, size: int = 32) -> bytes:
        hasher = self._hasher
        hasher.reset()
        return hasher.update(text).digest(size)

    def checked(self, body: bytes, digest: bytes | None) -> bytes:
        """The body if it is the one that was hashed. Empty if there is none, or it is redacted."""
        if body and self.of(body) != digest:
            raise Damaged("a body does not match its digest (`evalledger verify` names it)")
        return body


def pack(
    bodies: Sequence[bytes], stream: str = "", first: int = 0, tight: bool = False
) -> list[Pack]:
    compress = _zstd.compress_tightly if tight else _zstd.compress
    packs: list[Pack] = []
    start = size = 0
    for end, length in enumerate(map(len, bodies), 1):
        size += length
        if size >= PACK_BYTES or (size and end == len(bodies)):
            data = compress(b"\n".join(bodies[start:end]))
            packs.append(Pack(stream, first + start, end - start, data))
            start, size = end, 0
    return packs


def unpack(pack: Pack) -> list[bytes]:
    try:
        if zstandard.frame_content_size(pack.data) <= 2 * SAMPLE_BYTES:
            bodies = _zstd.decompress(pack.data, allow_extra_data=False).split(b"\n")
            if len(bodies) == pack.count:
                return bodies
    except (zstandard.ZstdError, TypeError):
        pass
    raise Damaged(f"the pack of bodies from event {pack.first} of {pack.stream!r} is corrupt")


def stored_packs(store: Store, stream: str, first: int, last: int) -> Iterator[Pack]:
    """The packs that hold any of these events, a few in memory at a time."""
    while first <= last and (packs := store.packs(stream, first, last)):
        yield from packs
        first = packs[-1].first + packs[-1].count


def bodies_in(packs: Iterator[Pack], first: int, last: int) -> Iterator[bytes]:
    """One body for each version from `first` to `last`."""
    for each in packs:
        yield from [b""] * (min(each.first, last + 1) - first)
        first = max(first, each.first)
        yield from unpack(each)[first - each.first : max(0, last + 1 - each.first)]
        first = max(first, each.first + each.count)
    yield from [b""] * (last + 1 - first)


def read_bodies(store: Store, stream: str, first: int, last: int) -> Iterator[bytes]:
    """Unchecked: pass each through `Digests.checked` before it is believed."""
    return bodies_in(stored_packs(store, stream, first, last), first, last)


def read_body(store: Store, stream: str, version: int, digest: bytes | None) -> bytes:
    body = next(read_bodies(store, stream, version, version))
    return Digests(store.identity.secret).checked(body, digest)


def merge_packs(store: Store, stream: str, first: int, last: int) -> None:
    """Bodies that were added one at a time take a third of the room once packed together.

    Beside a sync for each, tighter compression costs little, and it pays for their commits.
    """
    if not store.merges_packs:
        return
    small: list[Pack] = []
    for each in stored_packs(store, stream, first, last):
        if each.count > 1 or len(each.data) > PACK_BYTES // 16:
            _merge(store, small)
            small = []
        else:
            small.append(each)
    _merge(store, small)


def _merge(store: Store, packs: list[Pack]) -> None:
    if len(packs) >= 4:
        first = packs[0].first
        bodies = list(bodies_in(iter(packs), first, packs[-1].first))
        store.replace_packs(pack(bodies, packs[0].stream, first, tight=True))

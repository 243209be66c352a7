"""Takes redacted bodies out of their packs. Doing it twice does no harm."""

from bisect import bisect_left
from collections.abc import Iterator

import zstandard

from .. import streams
from ..aggregates import filed_under
from ..events import RescoreStarted
from ..store.base import Pack, Store
from ..store.batch import Batch
from ..store.bodies import unpack
from ..store.redactions import redacted_versions


def erase(store: Store, run: int) -> int:
    """Erases what the run's redactions name, and counts the bodies that were still there."""
    view = Batch(store)
    versions = sorted(redacted_versions(view, run))
    return sum(_erase_stream(store, stream, versions) for stream in _streams(view, run))


def _streams(view: Batch, run: int) -> Iterator[str]:
    yield streams.samples(run)
    yield streams.verdicts(run)
    started: RescoreStarted
    for started in filed_under(view, streams.RESCORES):  # Retracted ones too.
        if run in dict(started.runs):
            yield streams.verdicts(run, started.position)


def _erase_stream(store: Store, stream: str, versions: list[int]) -> int:
    erased = done = 0
    while done < len(versions):
        # A few packs a turn. They are read within it, since another writer may merge them.
        with store.turn():
            packs = store.packs(stream, versions[done], versions[-1])
            if not packs:
                break
            changed: list[Pack] = []
            for pack in packs:
                done = bisect_left(versions, pack.first + pack.count)
                chosen = versions[bisect_left(versions, pack.first) : done]
                bodies = unpack(pack) if chosen else []
                held = [version - pack.first for version in chosen if bodies[version - pack.first]]
                for index in held:
                    bodies[index] = b""
                if held:
                    data = zstandard.compress(b"\n".join(bodies), 1)
                    changed.append(Pack(stream, pack.first, pack.count, data))
                    erased += len(held)
            if changed:
                store.replace_packs(changed)
    return erased

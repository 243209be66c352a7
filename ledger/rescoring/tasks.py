"""Slices of stored samples, and the function that scores them in a worker.

A task carries its own data, so a worker on another machine needs no access to the ledger.
"""

import time
from collections.abc import Iterator, Sequence

from msgspec import Raw, Struct

from .. import streams
from ..errors import Damaged
from ..events import SAMPLE, VERDICT, decode_as, decode_verdicts
from ..runs.encoding import Encoder
from ..samples.model import Sample
from ..samples.parsing import read_body
from ..samples.verdicts import Verdict
from ..scorers import Scorer
from ..store.base import Pack, Store
from ..store.bodies import PACK_BYTES, Digests, bodies_in, stored_packs

_REDACTED = Verdict(outcome="error", note="the sample was redacted")
_LEAST, _MOST, _MOST_BYTES = 32, 2048, 1 << 20
_SECONDS = 0.25  # What a task should take: short for progress and resuming, long for throughput.


class Slice(Struct, frozen=True):
    run: int
    first: int
    count: int
    samples: bytes  # Their states, joined into a JSON array.
    originals: list[bytes]
    packs: list[Pack]


class Scored(Struct, frozen=True):
    run: int
    first: int
    states: list[bytes]
    notes: list[bytes]
    errors: int
    seconds: float


class _Reference(Struct, array_like=True, gc=False):
    """The start of a sample's event: all that scoring needs of it."""

    task: Raw
    language: Raw
    strategy: Raw
    attempt: int
    body: bytes


class Slicer:
    """Cuts runs into tasks whose size follows the speed of the scorer."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._size = _LEAST

    def observe(self, results: list[Scored]) -> None:
        samples, seconds = sum(len(r.states) for r in results), sum(r.seconds for r in results)
        self._size = max(_LEAST, min(_MOST, int(_SECONDS * samples / max(seconds, 1e-6))))

    def tasks(self, ranges: Sequence[tuple[int, int, int]]) -> Iterator[list[Slice]]:
        """`ranges` holds a run's number, and its first and last version to score."""
        task: list[Slice] = []
        samples = size = 0
        for run, first, last in ranges:
            while first <= last:
                task.append(part := self._slice(run, first, min(last, first + self._size - 1)))
                first += part.count
                samples += part.count
                size += sum(len(pack.data) for pack in part.packs)
                if samples >= self._size or size >= _MOST_BYTES:
                    yield task
                    task, samples, size = [], 0, 0
        if task:
            yield task

    def _slice(self, run: int, first: int, last: int) -> Slice:
        packs: list[Pack] = []
        size = 0
        for pack in stored_packs(self._store, streams.samples(run), first, last):
            packs.append(pack)
            size += len(pack.data)
            if size >= _MOST_BYTES:
                last = min(last, pack.first + pack.count - 1)
                break
        samples = self._store.states(streams.samples(run), SAMPLE, first, last)
        originals = self._store.states(streams.verdicts(run), VERDICT, first, last)
        if not len(samples) == len(originals) == last - first + 1:
            raise Damaged(f"events are missing from stream {streams.samples(run)!r}")
        shared = {state: state for state in originals}  # Pickled once each.
        originals = list(map(shared.__getitem__, originals))
        return Slice(run, first, len(samples), b"[%b]" % b",".join(samples), originals, packs)


def score(secret: bytes, scorer: Scorer, task: list[Slice]) -> list[Scored]:
    encoder = Encoder(secret)
    results: list[Scored] = []
    for part in task:
        started = time.perf_counter()
        verdicts: list[Verdict] = []
        for samples in _samples(secret, part, 8 * scorer.concurrency):
            judged = scorer.judge([sample for sample in samples if sample is not None])
            if len(judged) < len(samples):
                judged.reverse()
                judged = [_REDACTED if sample is None else judged.pop() for sample in samples]
            verdicts += judged
        errors = [verdict.outcome for verdict in verdicts].count("error")
        states, notes = encoder.scored(verdicts)
        seconds = time.perf_counter() - started
        results.append(Scored(part.run, part.first, states, notes, errors, seconds))
    return results


def _samples(secret: bytes, part: Slice, least: int) -> Iterator[list[Sample | None]]:
    """A pack at a time, which stays in the processor's cache, or `least` if memory allows."""
    samples: list[Sample | None] = []
    size, checked = 0, Digests(secret).checked
    references = decode_as(list[_Reference], part.samples)
    bodies = bodies_in(iter(part.packs), part.first, part.first + part.count - 1)
    for event, body, original in zip(
        references, bodies, decode_verdicts(part.originals), strict=True
    ):
        sample = None
        if checked(body, event.body):
            sample = read_body(body)
            sample.attempt, sample.verdict = event.attempt, original.outcome
        samples.append(sample)
        size += len(body)
        if size >= (PACK_BYTES if len(samples) >= least else 8 << 20):
            yield samples
            samples, size = [], 0
    yield samples

"""The cells and samples of one pool of runs, under one opinion."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ...ledger import streams
from ...ledger.events import (
    SAMPLE,
    VERDICT,
    SampleRecorded,
    VerdictRecorded,
    decode_samples,
    decode_verdicts,
)
from ...ledger.samples.verdicts import graded
from ..folds.catalog import RunState
from ..folds.tally import Cell, cells_of
from ..opinions import Opinion, OtherScore, Rescored
from ..reporting.pools import pooled_once

if TYPE_CHECKING:
    from .tracing import Tracer

Test = Callable[[SampleRecorded, VerdictRecorded], object]
_PAGE = 2_000


class SampleRef(Struct, frozen=True):
    """What `evalledger show RUN TASK` takes, and which attempt it is."""

    run: str
    task: str
    language: str | None
    strategy: str | None
    attempt: int


def ref_of(run: RunState, s: SampleRecorded) -> SampleRef:
    return SampleRef(run.name, s.task, s.language or None, s.strategy or None, s.attempt)


def is_correct(sample: SampleRecorded, verdict: VerdictRecorded) -> bool:
    return verdict.outcome == "pass" and sample.clean


class Evidence:
    """Replayed samples are left out, and reused ones count once, as in a report."""

    def __init__(self, opinion: Opinion, runs: list[RunState], listed: int) -> None:
        self.runs, self._opinion, self._listed = runs, opinion, listed
        self._store = opinion.views.store
        self._tracer: Tracer | None = None
        self._page = lru_cache(maxsize=32)(self._read)
        self.cells = counted(opinion.together(runs))

    def trace(self, tracer: "Tracer") -> None:
        """From here on, verdicts also carry the components and flags that the tracer finds."""
        from ..cache.reuse import origins_of

        self._tracer = tracer
        self._page.cache_clear()
        cells: list[Cell] = []
        numbers = {run.number for run in self.runs}
        for run in self.runs:
            origins = origins_of(self._opinion.views.db, run, numbers) if run.reused else {}
            for first in range(1, run.samples + 1, _PAGE):
                samples, verdicts = self._page(run.number, first, run.samples)
                owners = [origins.get(first + index, 0) for index in range(len(samples))]
                cells += cells_of(run.number, samples, verdicts, origins=owners)
        self.cells = counted(cells)

    def matching(self, test: Test) -> Iterator[tuple[RunState, int, SampleRecorded]]:
        """Each with its run and version. Events are read only as far as they are asked for."""
        seen: set[bytes] = set()
        for run in self.runs:
            for first in range(1, run.samples + 1, _PAGE):
                samples, verdicts = self._page(run.number, first, run.samples)
                for index, (sample, verdict) in enumerate(zip(samples, verdicts, strict=True)):
                    if test(sample, verdict) and not sample.replay and sample.uuid not in seen:
                        seen.update([sample.uuid] if sample.uuid else ())
                        yield run, first + index, sample

    def examples(self, test: Test) -> list[SampleRef]:
        return [ref_of(run, s) for run, _, s in islice(self.matching(test), self._listed)]

    def count(self, test: Test) -> int:
        return sum(1 for _ in self.matching(test))

    def _read(
        self, run: int, first: int, end: int
    ) -> tuple[list[SampleRecorded], list[VerdictRecorded]]:
        opinion, store = self._opinion, self._store
        rescore = opinion.rescore.number if isinstance(opinion, Rescored) else 0
        stream, last = streams.verdicts(run, rescore), min(end, first + _PAGE - 1)
        verdicts = decode_verdicts(store.states(stream, VERDICT, first, last))
        last = first + len(verdicts) - 1  # A re-score may not have come this far.
        samples = decode_samples(store.states(streams.samples(run), SAMPLE, first, last))
        if isinstance(opinion, OtherScore) and (score := opinion.name):
            verdicts = [structs.replace(v, outcome=graded(v.scores.get(score))) for v in verdicts]
        if self._tracer and samples:
            verdicts = self._tracer.traced(run, first, samples, verdicts)
        return samples, verdicts


def counted(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in pooled_once(cells) if not cell.replay]

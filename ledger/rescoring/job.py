"""Runs a scorer over stored samples, and appends its verdicts as they come."""

import time
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from .. import streams
from ..aggregates import Rescore
from ..codec import decode
from ..errors import BadInput
from ..events import RescoreStarted
from ..handle import Ledger
from ..runs.lifecycle import check_reason
from ..runs.starting import store_scorer
from ..scorers import Scorer
from ..store.batch import Batch
from ..workers import executor
from . import scope, writer
from .tasks import Scored, Slicer, score

_INLINE_SAMPLES = 20_000  # Below this, starting workers costs a built-in more than it gains.
_FLUSH_SAMPLES, _FLUSH_SECONDS = 16_000, 1.0


class Workers(Struct, frozen=True):
    """Where a scorer runs, and how many seconds it gets for one sample."""

    jobs: int | None = None
    timeout: float = 300
    cluster: str | None = None


def run_rescore(
    ledger: Ledger,
    scorer: Scorer,
    workers: Workers,
    *,
    repair: bool,
    reason: str,
    track: str | None = None,
    runs: Sequence[str] = (),
    replaces: str | None = None,
) -> tuple[str, int]:
    """The re-score's id, and how many verdicts this call computed."""
    store, reason = ledger.store, check_reason(reason)
    store.require()
    view = Batch(store)
    wanted = scope.plan(
        view, scorer, ledger.tracks(), repair=repair, track=track, runs=runs, replaces=replaces
    )
    job = _Job(ledger, scorer, wanted, reason, scope.held_already(view, wanted))
    if job.rescore:
        started = job.rescore.started
        ranges = [
            (run, store.length(streams.verdicts(run, started.position)) + 1, count)
            for run, count in (() if job.rescore.finished else started.runs)
        ]
    else:
        ranges = [(run, 1, count) for run, count in wanted.runs]
    total, done = sum(last - first + 1 for _, first, last in ranges), 0

    slicer = Slicer(store)
    jobs = workers.jobs or (1 if scorer.builtin and total < _INLINE_SAMPLES else None)
    isolate = not scorer.builtin
    with executor(jobs, isolate=isolate, timeout=workers.timeout, cluster=workers.cluster) as pool:
        for results in pool.map(
            partial(score, store.identity.secret, scorer), slicer.tasks(ranges)
        ):
            slicer.observe(results)
            job.take(results)
            done += sum(len(result.states) for result in results)
            ledger.progress("Re-scoring", done, total)
    return job.finish(), total


class _Job:
    def __init__(
        self,
        ledger: Ledger,
        scorer: Scorer,
        wanted: RescoreStarted,
        reason: str,
        held: Rescore | None,
    ) -> None:
        self.rescore = held
        self._ledger, self._scorer, self._wanted, self._reason = ledger, scorer, wanted, reason
        self._waiting: list[Scored] = []
        self._samples = 0
        self._works = held is not None  # Nothing is appended until one sample has been judged.
        self._flushed = time.monotonic()

    def take(self, results: list[Scored]) -> None:
        self._waiting += results
        self._samples += sum(len(result.states) for result in results)
        self._works = self._works or any(r.errors < len(r.states) for r in results)
        due = self._samples >= _FLUSH_SAMPLES or time.monotonic() - self._flushed > _FLUSH_SECONDS
        if self._works and due:
            self._flush()

    def finish(self) -> str:
        if not self._works:
            note = self._waiting[0].notes[0]
            raise BadInput(
                f"{self._scorer.name} gave an error on every sample, so nothing was appended. "
                f"The first: {decode(note) if note else 'no note'}"
            )
        if self.rescore and self.rescore.finished:
            return self.rescore.started.rescore
        return self._flush(last=True).started.rescore

    def _flush(self, last: bool = False) -> Rescore:
        with self._ledger.batch() as batch:
            rescore = self.rescore or scope.held_already(batch, self._wanted)
            if rescore is None or (not self.rescore and rescore.started.runs != self._wanted.runs):
                store_scorer(batch, self._scorer)
                rescore = writer.start(batch, self._wanted, self._reason)
            if writer.still_open(batch, rescore):
                for each in self._waiting:
                    writer.append(batch, rescore, each.run, each.first, each.states, each.notes)
                    if batch.full:
                        batch.commit()
                if last:
                    writer.finish(batch, rescore)
        self.rescore, self._waiting, self._samples = rescore, [], 0
        self._flushed = time.monotonic()
        return rescore

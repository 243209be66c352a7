"""`generalization`: results beyond the curriculum, each kind apart and never added up."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ...ledger.events import SampleRecorded, VerdictRecorded
from ...ledger.handle import Ledger
from ...ledger.runs.stored import sample_events, signature_of, verdict_events
from ..cache.file import views
from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.tally import Cell, cells_of, total
from ..opinions import Opinion
from ..reporting.figures import pairs_by
from ..reporting.pools import pooled_once, pools_of
from ..statistics.rates import Pair, clustered_interval
from .exposure import Exposure

PURPOSES = ("future", "variants", "held-out", "transfer")


class Contaminated(Struct, frozen=True):
    run: str
    task: str
    by: str  # The run or the training step that touched it first.


class Transfer(Struct, kw_only=True):
    track: str
    purpose: str
    signature: str
    model: str | None
    checkpoint: str | None
    adapter: str | None
    runs: list[str]
    tasks: int
    correct: int
    attempts: int
    pass_at_1: float | None
    interval: tuple[float, float] | None
    languages: dict[str, Pair]
    # For `future` alone. `unknown` where an earlier training step names no tasks.
    contamination: Literal["none", "found", "unknown"] | None = None
    contaminated: list[Contaminated] = []  # Left out of the figures.
    notes: list[str] = []


class Generalization(Struct, frozen=True):
    results: list[Transfer]
    missing: list[str]  # The purposes of which there is no run.


def generalization(ledger: Ledger, track: str | None = None) -> Generalization:
    """One result for each track, purpose and signature. None of them says anything of mastery."""
    results: list[Transfer] = []
    with views(ledger) as cached:
        for state in cached.tracks(track):
            where = "track = ? AND counts AND purpose IN (?,?,?,?) ORDER BY number"
            pools = pools_of(cached.runs_where(where, state.name, *PURPOSES))
            pools.sort(key=lambda pool: PURPOSES.index(pool[0].opened.purpose))
            exposure = None
            for pool in pools:
                if pool[0].opened.purpose == "future":
                    exposure = exposure or Exposure(cached, state.name)
                    results.append(_future(cached, state, pool, exposure))
                else:
                    cells = pooled_once(Opinion(cached).together(pool))
                    results.append(_result(cached, state, pool, cells))
    present = {result.purpose for result in results}
    return Generalization(results, [purpose for purpose in PURPOSES if purpose not in present])


def _future(cached: Views, track: TrackState, pool: list[RunState], exposure: Exposure) -> Transfer:
    cells: list[Cell] = []
    contaminated: list[Contaminated] = []
    retracted: set[str] = set()
    for run in pool:
        tasks: dict[str, int] = {}
        replayed: dict[str, str] = {}
        for task, _, replay, _, position, *_ in cached.counts(run.number):
            tasks[task] = min(position, tasks.get(task, position))
            replayed |= {task: "its own replay"} if replay else {}
        touched = replayed | exposure.touched(run, tasks)
        retracted |= exposure.retracted(run, tasks)
        contaminated += [Contaminated(run.name, task, by) for task, by in touched.items()]
        cells += [cell for cell in _first_attempts(cached, run) if cell.task not in touched]
    result = _result(cached, track, pool, cells)
    lessons = [lesson for run in pool for lesson in exposure.steps_before(run)]
    unknown = {(each.step.job, each.step.step) for each in lessons if not each.known}
    result.contaminated = contaminated
    result.contamination = "unknown" if unknown else "found" if contaminated else "none"
    if unknown:
        result.notes.append(f"earlier training steps that name no tasks: {len(unknown)}")
    if not lessons:
        result.notes.append("no earlier training step is recorded, so only samples were checked")
    result.notes += [
        f"{name} tried these tasks first, and was retracted" for name in sorted(retracted)
    ]
    return result


def _first_attempts(cached: Views, run: RunState) -> list[Cell]:
    """By attempt number, since the sample that is recorded first is merely the quickest."""
    firsts: dict[object, tuple[SampleRecorded, VerdictRecorded]] = {}
    samples = sample_events(cached.store, run.number, run.samples)
    verdicts = verdict_events(cached.store, run.number, 0, run.samples)
    for sample, verdict in zip(samples, verdicts, strict=False):
        held = firsts.get(key := sample.key[:3])
        if held is None or sample.attempt < held[0].attempt:
            firsts[key] = sample, verdict
    kept = firsts.values()
    return cells_of(run.number, [each[0] for each in kept], [each[1] for each in kept])


def _result(
    cached: Views, track: TrackState, pool: list[RunState], cells: Sequence[Cell]
) -> Transfer:
    cells, opened = [cell for cell in cells if not cell.replay], pool[0].opened
    tally, tasks = total(cells), pairs_by(lambda cell: cell.task, cells).values()
    scored, repair = tally.attempts > tally.unscored, track.repair_of(opened.scorer)
    notes = [f"{run.name} is not sealed" for run in pool if run.sealed is None]
    notes += [f"{run.name} is incomplete" for run in pool if run.incomplete]
    notes += [f"its scorer was declared defective by {repair}"] if repair else []
    languages = pairs_by(lambda cell: cell.language, cells)
    return Transfer(
        track=track.name,
        purpose=opened.purpose,
        signature=signature_of(cached.store, opened.signature).signature,
        model=opened.model,
        checkpoint=opened.checkpoint,
        adapter=opened.adapter,
        runs=[run.name for run in pool],
        tasks=len(tasks),
        correct=tally.correct,
        attempts=tally.attempts,
        pass_at_1=tally.correct / tally.attempts if scored else None,
        interval=clustered_interval(tasks) if scored else None,
        languages={name: pair for name, pair in sorted(languages.items()) if name},
        notes=notes,
    )

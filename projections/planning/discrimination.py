"""How well each task tells a good system's run from a bad one's."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, stdev

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.runs.stored import sample_events, verdict_events
from ..cache.views import Views
from ..diagnosing.evidence import is_correct
from ..folds.catalog import RunState
from ..statistics.rates import Z95, Pair
from .curve import separation

Errors = dict[str, list[bool]]  # For each task, whether each attempt was not correct.


class Separating(Struct, frozen=True):
    task: str
    good: Pair  # Correct and attempts.
    bad: Pair
    gap: float  # The good run's rate less the bad run's.


class HeldOut(Struct, frozen=True):
    """Tasks picked on half of their attempts and measured on the other half, both ways round."""

    tasks: float  # Picked, on average.
    delta: float
    in_sample_delta: float  # What picking and measuring on the same attempts would claim.
    cases_ratio: float | None  # Cases for equal confidence, against all tasks. Below 1 is a gain.


class Discrimination(Struct, frozen=True):
    good: str
    bad: str
    good_error: float
    bad_error: float
    gap_stderr: float | None  # Paired by task.
    tasks: list[Separating]  # Those that both runs hold, the most telling first.
    uninformative: list[str]
    held_out: HeldOut | None
    notes: list[str]


def discrimination(views: Views, good_run: RunState, bad_run: RunState) -> Discrimination:
    good, bad = _errors(views, good_run), _errors(views, bad_run)
    shared = [task for task in good if task in bad]
    if not shared:
        raise BadInput(
            f"runs {good_run.name!r} and {bad_run.name!r} share no task. "
            "Run both systems on the same tasks."
        )
    tasks = [
        Separating(task, _correct(good[task]), _correct(bad[task]), _gap(good[task], bad[task]))
        for task in shared
    ]
    good_error, bad_error = _error(good, shared), _error(bad, shared)
    stderr = stdev(each.gap for each in tasks) / len(tasks) ** 0.5 if len(tasks) > 1 else None
    held_out = _held_out(good, bad, [t for t in shared if len(good[t]) > 1 < len(bad[t])])
    notes = {
        f"Tasks that only one run holds are left out: {len(good.keys() ^ bad.keys())}.": (
            good.keys() != bad.keys()
        ),
        "The runs have different scorers, which may be all that separates them.": (
            good_run.opened.scorer != bad_run.opened.scorer
        ),
        "A repair declared the scorer defective, and these are its verdicts.": any(
            views.track(run.opened.track).repair_of(run.opened.scorer)
            for run in (good_run, bad_run)
        ),
        "The gap between the runs is within its own noise, so delta is a guess.": (
            stderr is None or bad_error - good_error < Z95 * stderr
        ),
        "No gain from dropping tasks can be estimated: that takes two attempts at a task in each "
        "run, one to pick it and one to measure it.": held_out is None,
    }
    return Discrimination(
        good_run.name,
        bad_run.name,
        good_error,
        bad_error,
        stderr,
        sorted(tasks, key=lambda each: -each.gap),
        [each.task for each in tasks if each.gap == 0],
        held_out,
        [note for note, applies in notes.items() if applies],
    )


def _errors(views: Views, run: RunState) -> Errors:
    samples = sample_events(views.store, run.number, run.samples)
    verdicts = verdict_events(views.store, run.number, 0, run.samples)
    errors: Errors = defaultdict(list)
    scored = False
    for sample, verdict in zip(samples, verdicts, strict=True):
        if not sample.replay:
            errors[sample.task].append(not is_correct(sample, verdict))
            scored = scored or verdict.outcome != "unscored"
    if not scored:
        raise BadInput(f"run {run.name!r} has no scored sample. Import it with --scorer.")
    return errors


def _held_out(good: Errors, bad: Errors, tasks: list[str]) -> HeldOut | None:
    def half(errors: Errors, start: int) -> Errors:
        return {task: errors[task][start::2] for task in tasks}

    def telling(good: Errors, bad: Errors) -> list[str]:
        return [task for task in tasks if _gap(good[task], bad[task]) > 0]

    measured = [
        (len(picked), _error(half(good, 1 - start), picked), _error(half(bad, 1 - start), picked))
        for start in (0, 1)
        if (picked := telling(half(good, start), half(bad, start)))
    ]
    if not measured:
        return None
    picked, good_error, bad_error = map(fmean, zip(*measured, strict=True))
    delta, flattered = separation(good_error, bad_error), telling(good, bad) or tasks
    whole = separation(_error(good, tasks), _error(bad, tasks))
    return HeldOut(
        picked,
        delta,
        separation(_error(good, flattered), _error(bad, flattered)),
        (whole / delta) ** 2 if delta > 0 else None,
    )


def _error(errors: Errors, tasks: Iterable[str]) -> float:
    """A case is one attempt at a task drawn at random, so every task weighs the same."""
    return fmean(fmean(errors[task]) for task in tasks)


def _gap(good: list[bool], bad: list[bool]) -> float:
    return fmean(bad) - fmean(good)


def _correct(errors: list[bool]) -> Pair:
    return errors.count(False), len(errors)

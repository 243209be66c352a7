"""`learning`."""

from collections import defaultdict

from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import BadInput, NotFound, suggest
from ...ledger.handle import Ledger
from ...ledger.samples.model import Step
from ...ledger.training import stored_steps
from ..cache.file import views
from .checkpoints import evaluations_of
from .figures import StepFigures, logged_figures
from .flags import Flag, flags_of
from .rollouts import rollout_figures


class Learning(Struct, frozen=True):
    track: str | None  # None if no track holds a step.
    steps: list[StepFigures]  # Job by job, each in order.
    flags: list[Flag]
    notes: list[str]


def learning(
    ledger: Ledger, track: str | None = None, *, job: str | None = None, step: int | None = None
) -> Learning:
    """A track's training steps, with their evaluations and what looks wrong.

    With `step`, only that one is returned, with the flags that cover it.
    """
    with views(ledger) as cached:
        track = _trained_track(ledger, track)
        jobs = _jobs(stored_steps(ledger.store, track) if track else [])
        if job is not None and job not in jobs:
            raise NotFound(f"there is no training job {job!r}. {suggest(job, jobs)}")
        runs = cached.runs() if jobs else []
        every = [each for steps in jobs.values() for each in steps]
        evaluations, ambiguous = evaluations_of(ledger, track or "", every, runs)
        standing = {run.name: run for run in runs if not run.retracted}
        figures: list[StepFigures] = []
        flags: list[Flag] = []
        for steps in jobs.values() if job is None else [jobs[job]]:
            derived = rollout_figures(cached, [standing.get(s.rollouts or "") for s in steps])
            of_job = [
                StepFigures(
                    step=each.step,
                    job=each.job,
                    checkpoints=each.checkpoints,
                    evaluations=evaluations.get((each.job, each.step), []),
                    rollouts=each.rollouts,
                    metrics=each.metrics,
                    **(from_rollouts | logged),
                )
                for each, from_rollouts, logged in zip(
                    steps, derived, logged_figures(steps), strict=True
                )
            ]
            figures += of_job
            flags += flags_of(of_job)
    if step is not None:
        figures = _only(step, figures)
        flags = [flag for flag in flags if flag.first <= step <= flag.last]
    lost = [each.rollouts for each in figures if each.rollouts and each.rollouts not in standing]
    notes = _note("steps name rollouts that the ledger lacks, or that were retracted", lost)
    notes += _note("runs join no step, since several steps saved that checkpoint", ambiguous)
    return Learning(track, figures, flags, notes)


def _trained_track(ledger: Ledger, name: str | None) -> str | None:
    if name is not None:
        if name not in (known := ledger.tracks()):
            raise NotFound(f"there is no track {name!r}. {suggest(name, known)}")
        return name
    trained = [stream.removeprefix(streams.STEPS) for stream in ledger.store.streams(streams.STEPS)]
    if len(trained) > 1:
        raise BadInput(f"several tracks hold steps: {', '.join(trained)}. Name one with --track.")
    return trained[0] if trained else None


def _jobs(recorded: list[Step]) -> dict[str, list[Step]]:
    latest: dict[str, dict[int, Step]] = defaultdict(dict)
    for step in recorded:
        latest[step.job][step.step] = step
    return {job: [steps[number] for number in sorted(steps)] for job, steps in latest.items()}


def _only(number: int, steps: list[StepFigures]) -> list[StepFigures]:
    if found := [step for step in steps if step.step == number]:
        return found
    numbers = [step.step for step in steps]
    held = f"Choose one from {min(numbers)} to {max(numbers)}." if steps else "There are none yet."
    raise NotFound(f"there is no step {number}. {held}")


def _note(text: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return [f"{text}: {', '.join(names[:3])}{more}"] if names else []

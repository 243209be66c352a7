"""Joins the weights that steps saved to the runs that evaluated them."""

from collections import defaultdict
from collections.abc import Iterable

from ...ledger.handle import Ledger
from ...ledger.samples.model import Step
from ..folds.catalog import RunState
from ..reporting.query import report
from .figures import Evaluation

StepKey = tuple[str, int]  # A job, and a step's number in it.


def evaluations_of(
    ledger: Ledger, track: str, steps: Iterable[Step], runs: Iterable[RunState]
) -> tuple[dict[StepKey, list[Evaluation]], list[str]]:
    """Each step's evaluations, and the runs whose checkpoint could be that of several steps."""
    savers: dict[str, set[StepKey]] = defaultdict(set)
    for step in steps:
        for name in step.checkpoints:
            savers[name].add((step.job, step.step))
    joined: dict[str, tuple[str, StepKey]] = {}
    ambiguous: list[str] = []
    for run in runs:
        names = [name for name in _weights(run, track) if name in savers]
        if name := next((name for name in names if len(savers[name]) == 1), None):
            joined[run.name] = name, min(savers[name])
        elif names:
            ambiguous.append(run.name)
    evaluations: dict[StepKey, list[Evaluation]] = defaultdict(list)
    for group in report(ledger, list(joined)).groups if joined else ():
        name, key = joined[group.runs[0]]
        evaluations[key].append(
            Evaluation(
                checkpoint=name,
                track=group.track,
                purpose=group.purpose,
                condition=group.condition,
                runs=group.runs,
                correct=group.correct,
                attempts=group.attempts,
                pass_at_1=group.pass_at_1,
                interval=group.interval,
                unfinished=bool(group.open or group.incomplete),
                superseded=group.repaired is not None,
            )
        )
    return evaluations, ambiguous


def _weights(run: RunState, track: str) -> list[str]:
    """A bare name such as `final` means something else on each track. A path does not."""
    opened = run.opened
    if not run.counts or opened.purpose in ("training", "rigged"):
        return []
    names = filter(None, (opened.adapter, opened.checkpoint, opened.model))
    return [name for name in names if opened.track == track or "/" in name]

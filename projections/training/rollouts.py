"""The figures that follow from a step's rollouts. A group is the attempts of one cell."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from math import fsum
from typing import Any

from ...ledger.conditions import condition_of
from ...ledger.runs.stored import condition_fields
from ..cache.views import Views
from ..folds.catalog import RunState
from ..folds.tally import Cell, Tally, total
from ..reporting.figures import cell_key
from .figures import TRUNCATION_MARKS

_MIXES = {"languages": "language", "strategies": "strategy", "families": "family"}


def rollout_figures(views: Views, runs: Sequence[RunState | None]) -> list[dict[str, Any]]:
    """Fields of `StepFigures` for each step of one job, given the run of each that has one."""
    found = [_remembered(views, run) if run and run.samples else {} for run in runs]
    # These are marked only where they occur, so a step has none if its job marks them elsewhere.
    marked = [name for name in ("truncated", "replayed") if any(name in each for each in found)]
    return [each and dict.fromkeys(marked, 0) | each for each in found]


def _remembered(views: Views, run: RunState) -> dict[str, Any]:
    name = "rollouts", run.number
    return views.memo(name, run.samples, dict[str, Any], partial(_figures, views, run))


def _figures(views: Views, run: RunState) -> dict[str, Any]:
    cells = views.cells(run.number)
    tally = total(cells)
    graded_by = condition_of(condition_fields(views.store, run.opened.signature)).scorer_name
    # A reward of 1 or more is a pass to an importer, but it is no evidence of correctness.
    knows_correctness = tally.attempts > tally.unscored and graded_by != "reward"
    figures = {
        "reward": _mean(tally.scores.get("reward", ())),
        "correct": tally.correct / tally.attempts if knows_correctness else None,
        "format": _share(tally, "format", "boxed"),
        "episodes": tally.attempts,
        "input_tokens": tally.usage.get("input", [None])[0],
        "output_tokens": tally.usage.get("output", [None])[0],
        "truncated": _share(tally, "truncated", *TRUNCATION_MARKS),
        "constant_print": _share(tally, "constant_print"),
        "current": len({cell.task for cell in cells if not cell.replay}),
        "replayed": len({cell.task for cell in cells if cell.replay}) or None,
        **{name: _mix(cells, dimension) for name, dimension in _MIXES.items()},
        **_variance(cells),
    }
    return {name: value for name, value in figures.items() if value is not None}


def _share(tally: Tally, *names: str) -> float | None:
    """Of all rollouts, by the first of the names that is a score, a flag or a check."""
    for name in names:
        if name in tally.scores:
            return fsum(tally.scores[name]) / tally.attempts
        if counted := tally.flags.get(name) or tally.checks.get(name):
            return counted[0] / tally.attempts
    return None


def _mix(cells: list[Cell], dimension: str) -> dict[str, int] | None:
    counts = Counter[str]()
    for cell in cells:
        counts[getattr(cell, dimension)] += cell.tally.attempts
    return {name: count for name, count in counts.items() if name} or None


def _variance(cells: list[Cell]) -> dict[str, float | None]:
    rewards: dict[object, list[float]] = defaultdict(list)
    for cell in cells:
        rewards[cell_key(cell)] += cell.tally.scores.get("reward", ())
    groups = [group for group in rewards.values() if len(group) > 1]
    variances = [_variance_of(group) for group in groups]
    return {"reward_variance": _mean(variances), "no_variance": _mean([not v for v in variances])}


def _variance_of(values: list[float]) -> float:
    """Taken about the first value, so that equal values give exactly 0."""
    shifted = [value - values[0] for value in values]
    centre = fsum(shifted) / len(values)
    return fsum((value - centre) ** 2 for value in shifted) / len(values)


def _mean(values: Sequence[float]) -> float | None:
    return fsum(values) / len(values) if values else None

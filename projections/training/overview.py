"""A long training in a few rows."""

from collections import Counter
from collections.abc import Sequence
from math import fsum

from msgspec import Struct

from .figures import METRICS, StepFigures
from .trends import stretches


class Stretch(Struct, frozen=True):
    first: int
    last: int
    means: dict[str, float]  # Of each figure, over the steps that have it.


def overview(steps: Sequence[StepFigures], rows: int) -> list[Stretch]:
    """The steps of one job. The first and last keep rows of their own, to show the whole change."""
    parts = stretches(steps, rows)
    if len(steps) > rows:
        parts = [steps[:1], *stretches(steps[1:-1], rows - 2), steps[-1:]]
    return [Stretch(part[0].step, part[-1].step, _means(part)) for part in parts]


def mixes(steps: Sequence[StepFigures]) -> dict[str, dict[str, int]]:
    """Problems and rollouts of each kind, summed over the steps."""
    sums = {name: Counter[str]() for name in ("problems", "languages", "strategies", "families")}
    for step in steps:
        problems = {"current": step.current, "replayed": step.replayed}
        sums["problems"].update({kind: n for kind, n in problems.items() if n is not None})
        for name in ("languages", "strategies", "families"):
            sums[name].update(getattr(step, name))
    return {name: dict(counts) for name, counts in sums.items() if counts}


def _means(steps: Sequence[StepFigures]) -> dict[str, float]:
    values = {
        name: [value for step in steps if (value := getattr(step, name)) is not None]
        for name in METRICS
    }
    return {name: fsum(known) / len(known) for name, known in values.items() if known}

"""The audit page's charts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import log2

from msgspec import structs

from ...projections.folds.catalog import TrackState
from ...projections.overview.climb import Climb
from ...projections.reporting.figures import Group
from ...projections.training.figures import StepFigures
from ...projections.training.overview import Stretch
from .. import words
from .charts import XY, Axis, Chart, Line, Note, linear

_CROSSES = 40  # More failed rounds than this would hide the line.
_STYLES = ("first", "second", "third", "fourth")
_PANELS = {
    "Reward and correctness": {"reward": "reward", "correct": "correct", "format": "format"}
    | {"test_correct": "test"},
    "KL divergence": {"kl_before": "before", "kl_after": "after", "kl_base": "to base"},
    "Warning signs, as shares": {"no_variance": "no variance", "truncated": "truncated"}
    | {"constant_print": "constant"},
    "Entropy": {"entropy": "entropy"},
}


def frontier_chart(climb: Climb, track: TrackState) -> Chart | None:
    """Against rounds and not the clock, since an imported history all arrives in one second."""
    sealed = sorted(
        (each.round.sealed, each.round.position, each.failed)
        for each in climb.attempts
        if each.round.sealed and each.gate
    )
    if not sealed:
        return None
    seals, points = [seal for seal, _, _ in sealed], climb.timeline
    positions = [point.position for point in points]

    def x_of(position: int) -> float:
        """What is no seal falls between two rounds."""
        done = bisect_right(seals, position)
        return done + 0.5 * (done > 0 and seals[done - 1] != position)

    end = len(seals) + 0.5
    xs = [*map(x_of, positions), end]
    lines: list[Line] = []
    level = 0
    spans = zip(points, pairwise(xs), strict=True)
    for voided, stretch in groupby(spans, lambda s: bool(track.repair_of(s[0].scorer))):
        path: list[XY] = []
        for point, (start, stop) in stretch:
            path += [(start, level), (start, point.frontier), (stop, point.frontier)]
            level = point.frontier
        lines.append(Line("", list(dict.fromkeys(path)), "voided" if voided else "first"))
    lines.append(Line(f"now {level}", [(end, level)]))

    failures = [(n, seal) for n, (seal, _, failed) in enumerate(sealed, 1) if failed]
    crosses = [
        Note("×", n, points[bisect_left(positions, seal) - 1].frontier, "cross")
        for n, seal in (failures if len(failures) <= _CROSSES else ())
    ]
    audit = climb.audit
    changes = [Note(f"C{c.condition}", x_of(c.position)) for c in audit.conditions[1:]]
    events = [Note("repair", x_of(r.position), style="event") for r in audit.repairs]
    events += [Note("new gate", x_of(g.position), style="event") for g in track.gates[1:]]
    return Chart(
        f"The frontier over {words.count(len(seals), 'round')}, ending at {level}, with "
        f"{words.count(len(changes), 'change')} of condition and "
        f"{words.count(len(audit.repairs), 'repair')}. The table below lists each step.",
        linear("sealed rounds, in order", (0, end), whole=True, snug=True),
        linear("problems met", (0, *(point.frontier for point in points)), whole=True),
        lines,
        [*_apart(changes, end / 7), *_apart(events, end / 5), *crosses],
        [_beneath(line) for line in lines if line.style == "first"],
    )


def estimator_chart(group: Group) -> Chart | None:
    curves = {"pass@k": group.pass_at_k, "pass^k": group.pass_hat_k}
    lines = [
        Line(name, [(int(k), v) for k, v in values.items() if v is not None], style, dots=True)
        for (name, values), style in zip(curves.items(), _STYLES, strict=False)
    ]
    if len(ks := [k for k, _ in lines[0].points]) < 2:
        return None
    ticks = [(k, f"{k:g}") for k in ks[:: 1 + len(ks) // 7]]
    return Chart(
        _ends(lines, "k"),
        Axis("attempts, k", ks[0], ks[-1], ticks, log2 if ks[-1] > 5 else float),
        linear("", (0, 1)),
        [structs.replace(line, name=f"{line.name} {line.points[-1][1]:.2f}") for line in lines],
    )


def learning_charts(rows: Sequence[Stretch], steps: Sequence[StepFigures]) -> dict[str, Chart]:
    x = linear("training step", (steps[0].step, steps[-1].step), whole=True, snug=True)
    saved = [Note("", step.step) for step in steps if step.evaluations][-12:]
    charts: dict[str, Chart] = {}
    for title, figures in _PANELS.items():
        series = {
            label: [((r.first + r.last) / 2, r.means[name]) for r in rows if name in r.means]
            for name, label in figures.items()
        }
        lines = [
            Line(label, points, style, dots=len(points) < 12)
            for (label, points), style in zip(series.items(), _STYLES, strict=False)
            if points
        ]
        if lines:
            y = linear("", (value for line in lines for _, value in line.points))
            charts[title] = Chart(_ends(lines, "step"), x, y, lines, saved)
    return charts


def _beneath(line: Line) -> Line:
    return Line("", [(line.points[0][0], 0), *line.points, (line.points[-1][0], 0)])


def _apart(notes: list[Note], gap: float) -> Iterator[Note]:
    """Every rule while they are few. A label only where there is room for it."""
    last = -gap
    for note in sorted(notes, key=lambda note: note.x):
        if note.x - last >= gap:
            last = note.x
            yield note
        elif len(notes) <= 24 or note.style:
            yield Note("", note.x, style=note.style)


def _ends(lines: Sequence[Line], unit: str) -> str:
    return " ".join(
        f"{line.name} goes from {line.points[0][1]:.3g} at {unit} {line.points[0][0]:g} to "
        f"{line.points[-1][1]:.3g} at {unit} {line.points[-1][0]:g}."
        for line in lines
    )

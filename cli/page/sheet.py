"""One track's part of the page, laid out for its templates."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from ...ledger.store.base import Store
from ...projections.cache.views import Views
from ...projections.operations.verifying import Verification
from ...projections.overview.climb import Attempt
from ...projections.overview.piles import Pile, read_text
from ...projections.overview.query import TrackOverview
from ...projections.overview.selection import Limits, Selection, select
from ...projections.reporting.figures import Group
from ...projections.training.figures import StepFigures
from ...projections.training.overview import Stretch, overview
from .. import words
from .charts import Chart
from .figures import estimator_chart, frontier_chart, learning_charts
from .findings import Finding, findings

_GROUPS, _CURVES, _JOBS, _CHART_POINTS = 16, 6, 4, 120
_TEXT = 2_000  # Characters of one prompt or output.


class Job(Struct, frozen=True):
    name: str
    steps: list[StepFigures]
    rows: list[Stretch]  # The charts' figures, as a table.
    charts: dict[str, Chart]


class Sheet(Struct, frozen=True):
    track: TrackOverview
    findings: list[Finding]
    timeline: Chart | None
    problems: dict[str, list[Attempt]]  # In the gate's order.
    languages: list[str]
    conditions: dict[int | None, list[tuple[Attempt, Pile]]]
    groups: list[Group]
    curves: list[tuple[Group, Chart]]
    jobs: list[Job]
    selection: Selection
    left_out: list[str]


def sheet_of(
    views: Views,
    track: TrackOverview,
    limits: Limits,
    verification: Verification | None,
    with_text: bool,
) -> Sheet:
    chosen, groups = select(views, track, limits), track.groups[-_GROUPS:]
    if with_text:
        _add_text(views.store, chosen.piles, limits.characters)
    conditions: dict[int | None, list[tuple[Attempt, Pile]]] = {}
    for each, pile in chosen.rounds:
        conditions.setdefault(each.round.condition, []).append((each, pile))
    curves = [(group, chart) for group in groups if (chart := estimator_chart(group))]
    jobs = [list(steps) for _, steps in groupby(track.learning.steps, lambda step: step.job)]
    cuts = {
        "group": (len(groups), len(track.groups), "report"),
        "pass@k chart": (len(curves[-_CURVES:]), len(curves), "report"),
        "training job": (len(jobs[-_JOBS:]), len(jobs), "learning"),
    }
    return Sheet(
        track,
        findings(track, verification),
        frontier_chart(track.climb, track.state) if track.climb else None,
        _problems(track, chosen),
        list(dict.fromkeys(name for each, _ in chosen.rounds for name in each.round.languages)),
        conditions,
        groups,
        curves[-_CURVES:],
        [_job(steps) for steps in jobs[-_JOBS:]],
        chosen,
        list(_left_out(_cuts(track, chosen, with_text) | cuts)),
    )


def _problems(track: TrackOverview, chosen: Selection) -> dict[str, list[Attempt]]:
    problems: dict[str, list[Attempt]] = {}
    for each, _ in chosen.rounds:
        problems.setdefault(each.round.problem, []).append(each)
    if not track.climb:
        return problems
    gate = track.climb.audit.frontier.gate
    places = {name: gate.size if (i := gate.index(name)) is None else i for name in problems}
    return {name: problems[name] for name in sorted(problems, key=places.__getitem__)}


def _job(steps: list[StepFigures]) -> Job:
    charts = learning_charts(overview(steps, _CHART_POINTS), steps)
    return Job(steps[0].job, steps, overview(steps, 12), charts)


def _add_text(store: Store, piles: list[Pile], room: int) -> None:
    for pile in piles:
        for row in pile.rows:
            if room <= 0:
                return
            fields = read_text(store, pile.run, row)
            row.text = {k: _clipped(words.value(v)) for k, v in fields.items() if v is not None}
            room -= 100 + sum(map(len, row.text.values()))


def _clipped(text: str) -> str:
    """Both ends, since an answer comes last."""
    if len(text) <= _TEXT:
        return text
    gap = f"\n[… {len(text) - _TEXT:,} characters left out …]\n"
    return text[: _TEXT // 2] + gap + text[-_TEXT // 2 :]


Cuts = dict[str, tuple[int, int, str]]  # Shown, held, and the command that has them all.


def _cuts(track: TrackOverview, chosen: Selection, with_text: bool) -> Cuts:
    rows = {(pile.run.number, row.version): row for pile in chosen.piles for row in pile.rows}
    with_texts = {
        (p.run.number, r.version) for p in chosen.piles for r in p.rows if r.text is not None
    }
    tasks = sum(len(run.tasks) for run in chosen.runs), sum(run.held for run in chosen.runs)
    return {
        "round": (len(chosen.rounds), len(track.climb.attempts) if track.climb else 0, "audit"),
        "run": (len(chosen.runs), len(track.runs), "runs"),
        "task": (*tasks, "report RUN --by task"),
        "sample verdict": (len(rows), sum(run.samples for run in track.runs), "show RUN TASK"),
        "sample text": (len(with_texts), len(rows) if with_text else 0, "show RUN TASK"),
        "re-score": (len(track.rescores), track.rescores_held, "scorers"),
    }


def _left_out(cuts: Cuts) -> Iterator[str]:
    for noun, (shown, held, command) in cuts.items():
        if shown < held:
            yield f"{held - shown:,} of {words.count(held, noun)}: see `evalledger {command}`"

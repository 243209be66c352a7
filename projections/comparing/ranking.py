"""`leaderboard`: a row for each signature, ranked only against rows that sat the same test."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import gcd

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.events import changed_fields
from ...ledger.handle import Ledger
from ...ledger.runs.stored import signature_of
from ..cache.file import views
from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.tally import Cell
from ..opinions import Opinion, Rescored, opinion_under
from ..reporting.figures import pairs_by
from ..reporting.pools import chosen_runs, pooled_once
from ..statistics.paired import paired_interval
from ..statistics.rates import Pair, clustered_interval
from .identity import task_digest
from .sides import Grid, attempts_of, grid_of


class Standing(Struct, kw_only=True):
    track: str
    rank: int | None = None  # Within its track. Equal rates share one.
    reason: str | None = None  # Why it has no rank.
    signature: str
    model: str | None
    checkpoint: str | None
    adapter: str | None
    runs: list[str]
    tasks: int
    correct: int
    attempts: int
    errors: int
    pass_at_1: float | None
    interval: tuple[float, float] | None
    behind_first: bool | None = None  # Their paired interval excludes 0. Else it may be noise.
    differs: list[str] = []  # The condition fields that set it apart from the first.


class Leaderboard(Struct, frozen=True):
    rows: list[Standing]
    unranked: list[Standing]
    under: str | None
    retrospective: bool


class _Entry(Struct):
    run: RunState
    cells: list[Cell]
    grid: Grid
    scorer: str | None
    reason: str | None = None


def leaderboard(
    ledger: Ledger, track: str | None = None, *, like: str | None = None, under: str | None = None
) -> Leaderboard:
    """Ranks each track apart, on the test that most signatures sat, or that run `like` did."""
    with views(ledger) as cached:
        compute = partial(_leaderboard, cached, track, like, under)
        return cached.memo(("leaderboard", track, like, under), cached.head, Leaderboard, compute)


def _leaderboard(
    cached: Views, track: str | None, like: str | None, under: str | None
) -> Leaderboard:
    example = chosen_runs(cached, [like], track)[0] if like else None
    track = example.opened.track if example else track
    runs = [run for run in cached.runs(track) if not run.retracted]
    opinion, signatures = opinion_under(cached, under, runs), _signatures(runs)
    board = Leaderboard([], [], under, under is not None)
    for state in cached.tracks(track):
        entries = [
            _entry(state, run, opinion, signatures)
            for run in runs
            if (run.opened.track, run.opened.purpose) == (state.name, "evaluation")
        ]
        _keep_one_test(entries, example)
        groups: dict[object, list[_Entry]] = defaultdict(list)
        for entry in entries:
            groups[signatures[entry.run.number], entry.reason].append(entry)
        rows = [(group[0].run, *_standing(opinion, group)) for group in groups.values()]
        board.rows.extend(_ranked([row for row in rows if row[1].reason is None]))
        board.unranked.extend(row for _, row, _ in rows if row.reason)
    return board


def _signatures(runs: Sequence[RunState]) -> dict[int, object]:
    """With the setup, which keeps apart the runs whose model is unknown."""
    return {run.number: (run.opened.signature, run.opened.setup) for run in runs}


def _entry(
    track: TrackState, run: RunState, opinion: Opinion, signatures: dict[int, object]
) -> _Entry:
    cells = opinion.cells(run) if opinion.covers(run) else []
    rescore = opinion.rescore if isinstance(opinion, Rescored) else None
    scorer, grid = rescore.started.scorer if rescore else run.opened.scorer, grid_of(cells)
    partly = attempts_of(cells) < run.samples or (rescore and not rescore.finished)
    lenders = {signatures.get(cell.origin) for cell in cells if cell.origin}
    reasons = {
        f"a copy of {run.copy_of}": run.copy_of,
        "not sealed": run.sealed is None,
        "incomplete": run.incomplete,
        "cancelled": run.sealed and run.sealed.cancelled,
        f"not wholly judged by {opinion.name}": partly,
        "no samples but replays" if cells else "no samples": not grid,
        "unscored samples": any(cell.tally.unscored for cell in grid.values()),
        "samples reused from another signature": lenders - {signatures[run.number]},
        f"scorer superseded by {track.repair_of(scorer)}": track.repair_of(scorer),
        "unknown scorer": scorer is None,
        "unknown task digest: no prompts recorded": task_digest(grid, grid).result != "same",
    }
    reason = next((text for text, applies in reasons.items() if applies), None)
    return _Entry(run, [] if partly else cells, grid, scorer, reason)


def _keep_one_test(entries: list[_Entry], example: RunState | None) -> None:
    """Gives a reason to each run that did not sit the test which is ranked."""
    alike: dict[object, list[list[_Entry]]] = defaultdict(list)
    for entry in (each for each in entries if each.reason is None):
        cohorts = alike[entry.scorer, _shape(entry.grid)]
        for cohort in cohorts:
            if all(task_digest(cohort[i].grid, entry.grid).result == "same" for i in {0, -1}):
                cohort.append(entry)
                break
        else:
            cohorts.append([entry])
    tests = [cohort for cohorts in alike.values() for cohort in cohorts]
    fitting = [t for t in tests if not example or any(e.run.number == example.number for e in t)]
    if example and not fitting:
        why = next((e.reason for e in entries if e.run.number == example.number), "no evaluation")
        raise BadInput(f"--like: run {example.name!r} cannot be ranked ({why}). Name another.")
    chosen = max(fitting, key=_weight, default=list[_Entry]())
    for cohort in (test for test in tests if test is not chosen):
        ours, theirs = cohort[0], chosen[0]
        reasons = {
            "another scorer": ours.scorer != theirs.scorer,
            "other tasks, languages or strategies": ours.grid.keys() != theirs.grid.keys(),
            "attempts spread otherwise over the tasks": _shape(ours.grid) != _shape(theirs.grid),
        }
        for entry in cohort:
            entry.reason = next((r for r in reasons if reasons[r]), "other prompts or targets")


def _shape(grid: Grid) -> object:
    """Twice the attempts in every cell is the same test."""
    unit = gcd(*[cell.tally.attempts for cell in grid.values()])
    return frozenset([(key, cell.tally.attempts // unit) for key, cell in grid.items()])


def _weight(cohort: list[_Entry]) -> tuple[int, int, int]:
    signatures = set(_signatures([entry.run for entry in cohort]).values())
    return len(signatures), len(cohort[0].grid), cohort[-1].run.number


def _standing(opinion: Opinion, group: list[_Entry]) -> tuple[Standing, dict[str, Pair]]:
    opened = group[0].run.opened
    cells = [cell for entry in group for cell in entry.cells]
    if any(cell.origin for cell in cells):
        cells = pooled_once(opinion.together([entry.run for entry in group if entry.cells]))
    cells = [cell for cell in cells if not cell.replay]
    tasks = pairs_by(lambda cell: cell.task, cells)
    correct, attempts = sum(pair[0] for pair in tasks.values()), attempts_of(cells)
    scored = attempts > sum(cell.tally.unscored for cell in cells)
    row = Standing(
        track=opened.track,
        reason=group[0].reason,
        signature=signature_of(opinion.views.store, opened.signature).signature,
        model=opened.model,
        checkpoint=opened.checkpoint,
        adapter=opened.adapter,
        runs=[entry.run.name for entry in group],
        tasks=len(tasks),
        correct=correct,
        attempts=attempts,
        errors=sum(cell.tally.errors for cell in cells),
        pass_at_1=correct / attempts if scored else None,
        interval=clustered_interval(tasks.values()) if scored else None,
    )
    return row, tasks


def _ranked(rows: list[tuple[RunState, Standing, dict[str, Pair]]]) -> list[Standing]:
    rows = sorted(rows, key=lambda each: -(each[1].pass_at_1 or 0))
    ranks: dict[float | None, int] = {}
    for place, (run, row, tasks) in enumerate(rows, 1):
        first, _, best = rows[0]
        row.rank = ranks.setdefault(row.pass_at_1, place)
        row.differs = changed_fields(first.opened, run.opened)
        row.behind_first = paired_interval([(best[task], tasks[task]) for task in best])[1] < 0
    return [row for _, row, _ in rows]

"""From evidence to the claim that it supports, by the folds that the live commands use."""

from collections.abc import Iterable, Sequence

from msgspec import convert, structs

from ...ledger.events import SampleRecorded, VerdictRecorded, decode_verdicts
from ...ledger.samples.verdicts import graded
from ..comparing.core import compare_sides
from ..comparing.sides import Side, attempts_of
from ..folds.catalog import Catalog, RunState
from ..folds.gate import ListedMarks, advance, current_run, frontier_of, in_order, judge
from ..folds.rounds import counts_of
from ..folds.tally import cells_of, total
from .history import History, first_draws, origins_of
from .statement import (
    Claim,
    ClaimedRow,
    ClaimedRun,
    ComparisonClaim,
    FrontierClaim,
    Question,
    RunsClaim,
    Unfounded,
)

_WIDEST_WINDOW = 100_000  # A few bytes of gate must not cost a reviewer all their memory.


def claim_of(history: History, question: Question) -> Claim:
    firsts = first_draws(history)
    runs = needed_runs(history.catalog, question)
    sides = [_side(history, run, question.under, firsts) for run in _present(history, runs)]
    if question.kind == "frontier":
        return _frontier(history, question.tracks[0], sides)
    for side in sides:
        if side.run.retracted:
            raise Unfounded(f"run {side.run.name!r} was retracted")
        if not side.wholly_judged:
            raise Unfounded(f"{question.under} has not judged all of run {side.run.name!r}")
    if question.kind == "runs":
        return RunsClaim(list(map(_run, sides)), question.under, question.under is not None)
    return _comparison(sides, question)


def needed_runs(catalog: Catalog, question: Question) -> list[RunState]:
    """A frontier rests on every round under its gate and setup: failed, open or retracted."""
    if list(catalog.tracks) != list(question.tracks):
        raise Unfounded("its chains are not those of the claim's tracks")
    if question.kind != "frontier":
        if not question.runs or any(number not in catalog.runs for number in question.runs):
            raise Unfounded("the claim names no run, or one that its track never opened")
        return [catalog.runs[number] for number in question.runs]
    gates, latest = catalog.tracks[question.tracks[0]].gates, current_run(catalog.runs.values())
    if not gates:
        raise Unfounded("its track has no gate")
    return [
        run
        for run in catalog.runs.values()
        if latest and (run.opened.purpose, run.opened.setup) == ("evaluation", latest.opened.setup)
        if run.gate is not None and gates[run.gate].lineage == gates[-1].lineage and not run.copy_of
    ]


def possible_lenders(
    catalog: Catalog, held: Iterable[tuple[Sequence[SampleRecorded], Sequence[int]]]
) -> list[RunState]:
    """The runs that could have held one of these samples' uuids first."""
    places = (p for samples, at in held for s, p in zip(samples, at, strict=True) if s.uuid)
    last = max(places, default=0)
    return [run for run in catalog.runs.values() if run.counts and run.number < last]


def _present(history: History, runs: list[RunState]) -> list[RunState]:
    for run in runs:
        if run.number not in history.runs:
            raise Unfounded(f"the claim rests on run {run.name!r}, whose samples are missing")
    return runs


def _side(
    history: History, run: RunState, under: str | None, firsts: dict[object, tuple[int, int]]
) -> Side:
    held, rescore = history.runs[run.number], history.rescore
    origins, verdicts = origins_of(held, firsts), decode_verdicts(held.verdicts)
    original = judged = cells_of(run.number, held.samples, verdicts, held.positions, None, origins)
    if under is not None:
        others = decode_verdicts(held.rescored) if rescore else _by_score(verdicts, under)
        judged = cells_of(run.number, held.samples, others, None, None, origins)
    return Side(
        run,
        history.catalog.tracks[run.opened.track],
        held.summary,
        {sample.uuid for sample in held.samples if sample.uuid},
        original,
        judged,
        rescore,
        held.rescored_digest if rescore else None,
    )


def _by_score(verdicts: list[VerdictRecorded], score: str) -> list[VerdictRecorded]:
    if not any(score in each.scores for each in verdicts):
        return []
    return [structs.replace(each, outcome=graded(each.scores.get(score))) for each in verdicts]


def _frontier(history: History, name: str, sides: list[Side]) -> FrontierClaim:
    catalog = history.catalog
    held = (history.runs[side.run.number] for side in sides)
    _present(history, possible_lenders(catalog, ((run.samples, run.positions) for run in held)))
    track, latest = catalog.tracks[name], current_run(catalog.runs.values())
    declared = track.gates[-1]
    gates = [track.gates[side.run.gate or 0] for side in sides]
    for side, each in zip(sides, gates, strict=True):
        wide = each.gate.regression_window > _WIDEST_WINDOW
        if wide and any((each.gate.index(c.task) or 0) > _WIDEST_WINDOW for c in side.original):
            raise Unfounded(f"a regression window covers over {_WIDEST_WINDOW:,} problems")
    rounds = in_order(
        judged
        for side, gate in zip(sides, gates, strict=True)
        for judged in judge(track, side.run, counts_of(side.original), gate)
    )
    found = frontier_of(track, declared, latest, ListedMarks(advance(rounds), declared, latest))
    opened = latest.opened if latest else None
    return FrontierClaim(
        track=name,
        frontier=found.frontier,
        gate=found.gate,
        next=found.next,
        streak=found.streak,
        condition=found.condition,
        inherited=found.inherited,
        invalidated=found.invalidated,
        repair=found.repair,
        before_gate=found.before_gate,
        model=opened.model if opened else None,
        checkpoint=opened.checkpoint if opened else None,
        adapter=opened.adapter if opened else None,
        rounds=len(rounds),
        failed_rounds=sum(not each.round.passed for each in rounds),
    )


def _comparison(sides: list[Side], question: Question) -> ComparisonClaim:
    a, b = sides
    found = compare_sides(a, b, question.vary, question.under)
    if found.status == "refused":
        differing = [name for name, result in found.checks.items() if result == "differs"]
        raise Unfounded(f"the comparison is refused: {', '.join(differing)} differs")
    return ComparisonClaim(
        status=found.status,
        a=_run(a),
        b=_run(b),
        vary=found.vary,
        under=found.under,
        retrospective=found.retrospective,
        checks=dict(found.checks),
        overall=_row(found.overall) if found.overall else None,
        languages={name: _row(row) for name, row in found.languages.items()},
        families={name: _row(row) for name, row in found.families.items()},
    )


def _row(row: object) -> ClaimedRow:
    return convert({name: getattr(row, name) for name in ClaimedRow.__struct_fields__}, ClaimedRow)


def _run(side: Side) -> ClaimedRun:
    run, opened = side.run, side.run.opened
    cells = [cell for cell in side.judged if not cell.replay]
    tally = total(cells)
    return ClaimedRun(
        run=run.name,
        number=run.number,
        track=opened.track,
        purpose=opened.purpose,
        model=opened.model,
        checkpoint=opened.checkpoint,
        adapter=opened.adapter,
        correct=tally.correct,
        attempts=tally.attempts,
        errors=tally.errors,
        timeouts=tally.timeouts,
        unscored=tally.unscored,
        reused=attempts_of(cell for cell in cells if cell.origin),
        sealed=run.sealed is not None,
        expected=opened.expected,
        incomplete=run.incomplete,
        cancelled=bool(run.sealed and run.sealed.cancelled),
        copy_of=run.copy_of,
        superseded_by=side.repair,
    )

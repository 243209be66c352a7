"""Runs the gate's fold over history in memory: for an audit, and for every what-if."""

from collections.abc import Sequence

from msgspec import Struct

from ...ledger.errors import NotFound
from ...ledger.gates import Gate
from ..folds.catalog import DeclaredGate, RunState, TrackState
from ..folds.gate import (
    Frontier,
    Judged,
    ListedMarks,
    Mark,
    advance,
    current_run,
    frontier_of,
    in_order,
    judge,
)
from ..opinions import Opinion


class Replay(Struct, frozen=True):
    rounds: list[Judged]
    marks: list[Mark]


def gate_of(track: TrackState, supposed: Gate | None = None) -> DeclaredGate:
    if supposed:
        return DeclaredGate(supposed, 0, -1, -1, 0)
    if not track.gates:
        raise NotFound(
            f"track {track.name!r} has no gate. Declare one with `evalledger gate set FILE`, or "
            "try one on the history with `evalledger frontier --gate FILE`."
        )
    return track.gates[-1]


def replay(
    track: TrackState,
    runs: Sequence[RunState],
    opinion: Opinion,
    supposed: Gate | None = None,
    problem: str | None = None,
) -> Replay:
    """A problem's rounds do not depend on those of any other, so one can be replayed alone."""
    gate = gate_of(track, supposed) if supposed else None
    tasks = None
    if problem is not None:
        gates = [supposed] if supposed else [declared.gate for declared in track.gates]
        indexes = [(each, each.index(problem)) for each in gates]
        tasks = list(
            {problem, *(t for each, i in indexes if i is not None for t in each.window(i))}
        )
    rounds = in_order(
        each
        for run in runs
        if run.opened.purpose == "evaluation"
        for each in _judged(track, run, opinion, gate, tasks)
        if problem in (None, each.round.problem)
    )
    return Replay(rounds, advance(rounds))


def replayed_frontier(
    track: TrackState,
    runs: Sequence[RunState],
    opinion: Opinion,
    supposed: Gate | None,
    what_if: str,
) -> Frontier:
    declared = gate_of(track, supposed)
    latest = current_run(filter(opinion.covers, runs))
    relevant = [run for run in runs if latest and run.opened.setup == latest.opened.setup]
    marks = ListedMarks(replay(track, relevant, opinion, supposed).marks, declared, latest)
    return frontier_of(track, declared, latest, marks, what_if, repaired=opinion.name is None)


def _judged(
    track: TrackState,
    run: RunState,
    opinion: Opinion,
    gate: DeclaredGate | None,
    tasks: list[str] | None,
) -> list[Judged]:
    original = opinion.views.counts(run.number, 0, tasks)
    if opinion.name is None:
        return judge(track, run, original, gate)
    # A round keeps its place. What the opinion has not judged fails, and borrows no old verdict.
    other = opinion.counts(run, tasks) if opinion.covers(run) else []
    wanted = {count[0] for count in original}
    places = [(*count[:5], 0, 0) for count in original]
    values = [(*count[:4], run.last, *count[5:]) for count in other if count[0] in wanted]
    rounds = judge(track, run, places + values, gate)
    if sum(count[5] for count in values) < sum(count[5] for count in original):
        for each in rounds:
            each.round.reasons = ["not_rescored"] if each.gate else each.round.reasons
    return rounds

"""The one fold from rounds to streaks, met problems and the frontier."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from ...ledger.gates import Gate
from .catalog import DeclaredGate, RunState, TrackState
from .rounds import Count, Round, rounds_of

Key = tuple[int, str, int]  # A gate's lineage, a setup, and a problem's index.
Stretch = tuple[int, int]  # A gate's epoch and a condition. A streak stays within one.


class Mark(Struct, frozen=True):
    """Where a problem stands after one judged round."""

    position: int
    lineage: int
    setup: str
    problem: int
    epoch: int
    condition: int
    signature: str
    streak: int
    reached: bool  # The streak is long enough.
    promoted: bool


class Judged(Struct, frozen=True):
    run: RunState
    round: Round
    gate: DeclaredGate | None  # None for a round that is left unjudged.


class Marks(Protocol):
    """The marks of one gate and setup."""

    def met(self) -> Sequence[int]: ...  # In order.
    def earned(self, signature: str, below: int) -> int: ...
    def streak(self, problem: int, stretch: Stretch) -> int: ...


class Past:
    """What rounds that were folded earlier left behind. By default there were none."""

    def streak(self, key: Key, stretch: Stretch) -> int:
        return 0

    def met(self, key: Key) -> bool:
        return False


class Frontier(Struct, frozen=True, kw_only=True):
    frontier: int
    next: str | None
    streak: int
    condition: int | None
    gate: Gate
    retrospective: bool
    inherited: int  # Met under another checkpoint or adapter, and not yet under this one.
    invalidated: int  # Would be met but for a repair.
    track: str
    repair: str | None = None
    before_gate: int = 0  # Runs that are older than the gate, and so were not judged by it.
    what_if: str | None = None

    def reaches(self, problems: int) -> bool:
        """A what-if unlocks nothing."""
        return not self.retrospective and self.frontier >= problems


def judge(
    track: TrackState, run: RunState, counts: Sequence[Count], gate: DeclaredGate | None = None
) -> list[Judged]:
    """A run's rounds, by the gate that was in force when it opened unless `gate` is given."""
    if run.opened.purpose != "evaluation" or not (gate or track.gates):
        return []
    in_force = gate or (None if run.gate is None else track.gates[run.gate])
    rounds = rounds_of(run, in_force.gate, counts) if in_force else []
    judged = [Judged(run, each, None if run.copy_of else in_force) for each in rounds]
    if not gate and in_force is not track.gates[-1]:
        known = {each.problem for each in rounds}
        for each in rounds_of(run, track.gates[-1].gate, counts):
            if each.problem not in known:
                each.reasons = ["before_gate"]
                judged.append(Judged(run, each, None))
    for each in judged if run.copy_of else ():
        each.round.reasons = [*(r for r in each.round.reasons if r == "before_gate"), "copy"]
    return judged


def in_order(rounds: Iterable[Judged]) -> list[Judged]:
    return sorted(rounds, key=lambda each: each.round.position)


def advance(rounds: Iterable[Judged], past: Past | None = None) -> list[Mark]:
    """Folds rounds that are in order, and fills in their `passed`, `streak` and `promoted`.

    A repair changes nothing here. The scorer is part of the setup, so a repair voids whole
    setups, which `frontier_of` and `supersede` then do.
    """
    past = past or Past()
    streaks: dict[tuple[Key, Stretch], int] = {}
    met: set[Key] = set()
    marks: list[Mark] = []
    for each in rounds:
        round, declared, opened = each.round, each.gate, each.run.opened
        if declared is None:
            continue
        key = declared.lineage, opened.setup, declared.gate.index(round.problem) or 0
        stretch = declared.epoch, opened.condition or 0
        before = streaks[key, stretch] if (key, stretch) in streaks else past.streak(key, stretch)
        round.passed = not round.reasons
        round.streak = streaks[key, stretch] = before + 1 if round.passed else 0
        if reached := round.streak >= declared.gate.consecutive_rounds:
            round.promoted = not (key in met or past.met(key))
            met.add(key)
        state = round.streak, reached, round.promoted
        marks.append(Mark(round.position, *key, *stretch, opened.signature, *state))
    return marks


def supersede(track: TrackState, rounds: Iterable[Judged]) -> None:
    """Leaves unjudged the rounds whose scorer has been repaired."""
    for each in rounds if track.repairs else ():
        if track.repair_of(each.round.scorer):
            round = each.round
            round.voided, round.had_failed = round.promoted, round.reasons if each.gate else []
            round.reasons = [*([] if each.gate else round.reasons), "superseded"]
            round.passed, round.promoted, round.streak = False, False, 0


def frontier_of(
    track: TrackState,
    declared: DeclaredGate,
    latest: RunState | None,
    marks: Marks,
    what_if: str | None = None,
    repaired: bool = True,
) -> Frontier:
    """`latest` is the run that gives the current setup. `repaired=False` looks past repairs."""
    gate, met = declared.gate, marks.met()
    met = met[: bisect_left(met, gate.size)]
    repair = track.repair_of(latest.opened.scorer) if latest and repaired else None
    count = 0 if repair else bisect_left(range(len(met)), True, key=lambda i: met[i] != i)
    condition = track.condition if repaired or not latest else latest.opened.condition
    running = count < gate.size and not repair
    return Frontier(
        frontier=count,
        next=None if what_if or count == gate.size else gate.problem(count),
        streak=marks.streak(count, (declared.epoch, condition or 0)) if running else 0,
        condition=latest.opened.condition if latest else None,
        gate=gate,
        retrospective=what_if is not None,
        inherited=count - marks.earned(latest.opened.signature, count) if latest else 0,
        invalidated=len(met) if repair else 0,
        track=track.name,
        repair=repair,
        before_gate=declared.earlier_runs,
        what_if=what_if,
    )


def current_run(runs: Iterable[RunState]) -> RunState | None:
    """The latest evaluation run that stands."""
    standing = (run for run in runs if run.counts and run.opened.purpose == "evaluation")
    return max(standing, key=lambda run: run.number, default=None)


class ListedMarks:
    """`Marks` for a fold that was done in memory."""

    def __init__(self, marks: list[Mark], declared: DeclaredGate, latest: RunState | None) -> None:
        wanted = declared.lineage, latest and latest.opened.setup
        self._marks = [mark for mark in marks if (mark.lineage, mark.setup) == wanted]

    def met(self) -> Sequence[int]:
        return sorted(mark.problem for mark in self._marks if mark.promoted)

    def earned(self, signature: str, below: int) -> int:
        own = (mark for mark in self._marks if mark.reached and mark.signature == signature)
        return len({mark.problem for mark in own if mark.problem < below})

    def streak(self, problem: int, stretch: Stretch) -> int:
        wanted, marks = (problem, *stretch), reversed(self._marks)
        return next((m.streak for m in marks if (m.problem, m.epoch, m.condition) == wanted), 0)

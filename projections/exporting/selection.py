"""Which runs an export holds, and how it keeps them from promoting what they did not earn."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, structs

from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.gate import Key, Mark, Past, Stretch, advance, in_order, judge
from ..gating.replay import replay
from ..opinions import Opinion
from ..reporting.pools import chosen_runs


class LeftOut(Struct, frozen=True):
    run: str
    reason: str


def select(
    views: Views, names: Sequence[str], track: str | None
) -> tuple[list[RunState], list[LeftOut]]:
    """The runs that count, in an order that keeps conditions and rounds, and the others."""
    chosen = chosen_runs(views, names, track)
    left_out = [
        LeftOut(run.name, "retracted" if run.retracted else f"copy of {run.copy_of}")
        for run in (chosen if names else views.runs(track))
        if not run.counts
    ]
    runs = [run for run in chosen if run.counts]
    # Conditions follow the order of opening, and within one, rounds follow their first sample.
    within: dict[object, list[RunState]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.first or run.number, reverse=True):
        within[run.opened.track, run.opened.condition].append(run)
    return [within[run.opened.track, run.opened.condition].pop() for run in runs], left_out


def unearned(views: Views, runs: Sequence[RunState]) -> set[int]:
    """The runs that would promote, under today's gate in a fresh ledger, what is not met here.

    A file holds no retraction, repair or earlier gate, and maybe not every failed round.
    """
    found: set[int] = set()
    for track in views.tracks():
        ours = [r for r in runs if r.opened.track == track.name and r.opened.condition is not None]
        if track.gates and ours:
            found |= _unearned_on(views, track, ours)
    return found


class _Elsewhere(Past):
    """The streaks of the ledger that imports the file."""

    def __init__(self) -> None:
        self.streaks: dict[tuple[Key, Stretch], int] = {}

    def streak(self, key: Key, stretch: Stretch) -> int:
        return self.streaks.get((key, stretch), 0)


def _unearned_on(views: Views, track: TrackState, runs: list[RunState]) -> set[int]:
    met, exported = _met(views, track), {run.number for run in runs}
    past = _Elsewhere()
    found: set[int] = set()
    condition, signature = 0, None
    for run in runs:
        condition += run.opened.signature != signature
        signature = run.opened.signature
        there = structs.replace(run, opened=structs.replace(run.opened, condition=condition))
        # A reused sample passes for fresh where the run that held it first is missing.
        counts = [
            (*count[:3], count[3] if count[3] in exported else 0, *count[4:])
            for count in views.counts(run.number)
        ]
        rounds = in_order(judge(track, there, counts, track.gates[-1]))
        marks = advance(rounds, past)
        if any(mark.reached and _key(mark) not in met for mark in marks):
            found.add(run.number)
            for each in rounds:
                each.round.reasons.append("unsealed")
            marks = advance(rounds, past)
        past.streaks |= {(_key(m), (m.epoch, m.condition)): m.streak for m in marks}
    return found


def _met(views: Views, track: TrackState) -> set[Key]:
    runs = views.runs(track.name)
    voided = {run.opened.setup for run in runs if track.repair_of(run.opened.scorer)}
    marks = replay(track, runs, Opinion(views)).marks
    return {_key(mark) for mark in marks if mark.promoted and mark.setup not in voided}


def _key(mark: Mark) -> Key:
    return mark.lineage, mark.setup, mark.problem

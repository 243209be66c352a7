"""Which rounds, runs, tasks and samples of a long history a page has room for."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from ..browsing.listing import ListedRun
from ..cache.views import Views
from ..folds.catalog import RunState
from .climb import Attempt
from .piles import PILE_ROWS, Pile, fill
from .query import TrackOverview


class Limits(Struct, frozen=True):
    rounds: int = 2_400
    runs: int = 300
    tasks: int = 2_400
    samples: int = 50_000
    characters: int = 2_500_000  # Of prompts and outputs.

    def shared_by(self, parts: int) -> "Limits":
        return Limits(*(limit // parts for limit in structs.astuple(self)))


class RunTasks(Struct, frozen=True):
    run: ListedRun
    tasks: list[Pile]  # Those that are no round of a gate.
    held: int


class Selection(Struct, frozen=True):
    rounds: list[tuple[Attempt, Pile]]  # In the order of history, here and in `runs`.
    runs: list[RunTasks]
    piles: list[Pile]  # Those that have their samples, the most telling first.


def select(views: Views, track: TrackOverview, limits: Limits) -> Selection:
    """Keeps what a reviewer asks about first: what is irregular, current or recent."""
    states = {run.number: run for run in track.states}
    attempts = track.climb.attempts if track.climb else []
    kept = sorted(attempts, key=_interest)[: limits.rounds]
    rounds = [(each, _pile(each, states[each.round.opened])) for each in kept]
    judged = {(each.round.opened, each.round.problem) for each in attempts}
    runs = list(_runs(views, track, states, judged, limits))
    tasks = [pile for run in runs for pile in run.tasks]
    piles = [
        *(pile for each, pile in rounds if each.failed),
        *(pile for pile in tasks if pile.correct < pile.attempts),
        *(pile for each, pile in rounds if not each.failed),
        *(pile for pile in tasks if pile.correct == pile.attempts),
    ]
    piles = list(_within(piles, limits.samples))
    fill(views.store, piles, [each.state for each in track.rescores])
    return Selection(sorted(rounds, key=lambda pair: pair[0].round.position), runs[::-1], piles)


def _interest(each: Attempt) -> tuple[bool, bool, int]:
    unusual = each.round.changed or each.round.voided or each.round.sealed is None
    return not unusual, not each.current, -each.round.position


def _pile(each: Attempt, run: RunState) -> Pile:
    round, gate = each.round, each.gate
    correct, attempts = map(sum, zip(*round.languages.values(), strict=True))
    window = gate.window(gate.index(round.problem) or 0) if gate else ()
    return Pile(run, round.problem, correct, attempts, (round.problem, *window))


def _runs(
    views: Views,
    track: TrackOverview,
    states: dict[int, RunState],
    judged: set[tuple[int, str]],
    limits: Limits,
) -> Iterator[RunTasks]:
    """The latest first."""
    room = limits.tasks
    for listed in track.runs[::-1][: limits.runs]:
        piles: dict[str, Pile] = {}
        counts = sorted(views.counts(listed.position), key=lambda count: count[4])
        for task, _, replay, _, _, attempts, correct in counts:
            if not replay and (listed.position, task) not in judged:
                pile = piles.setdefault(task, Pile(states[listed.position], task, 0, 0))
                pile.correct += correct
                pile.attempts += attempts
        worst = sorted(piles.values(), key=lambda pile: pile.correct / pile.attempts)[:room]
        shown = {pile.task for pile in worst}
        room -= len(shown)
        yield RunTasks(listed, [pile for pile in piles.values() if pile.task in shown], len(piles))


def _within(piles: Sequence[Pile], samples: int) -> Iterator[Pile]:
    for pile in piles:
        samples -= min(pile.attempts, PILE_ROWS)
        if samples < 0:
            return
        yield pile

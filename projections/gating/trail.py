"""`audit`: how a gate was reached."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ...ledger.errors import BadInput, NotFound
from ...ledger.events import Retracted
from ...ledger.gates import Gate
from ...ledger.handle import Ledger
from ..cache.views import Views
from ..folds.catalog import RunState
from ..folds.gate import Frontier, Judged, supersede
from ..folds.rounds import Round
from ..opinions import opinion_under
from ..statistics.stopping import round_chance, streak_chance
from .changes import ConditionChange, condition_changes
from .repairs import Repair, repairs_of
from .replay import gate_of, replay
from .standing import answer, asking

if TYPE_CHECKING:
    from ...ledger.gate_file import GateLike
    from .standing import Moment

CAUTION = "A gate is a mastery criterion, and no significance test."


class Luck(Struct, frozen=True):
    """The chance that a policy with `true_rate` clears the gate in the rounds that were tried."""

    problem: str
    rounds: int
    chance: float


class Audit(Struct, frozen=True):
    rounds: list[Round]
    frontier: Frontier
    retrospective: bool
    conditions: list[ConditionChange]
    repairs: list[Repair]
    retractions: list[Retracted]
    true_rate: float
    optional_stopping: list[Luck]
    caution: str = CAUTION


def audit(
    ledger: Ledger,
    problem: str | int | None = None,
    *,
    track: str | None = None,
    at: "Moment | None" = None,
    under: str | None = None,
    gate: "GateLike | None" = None,
    true_rate: float | None = None,
) -> Audit:
    """Every round, failed and unjudged ones too. `true_rate` is by default just below the bar."""
    if true_rate is not None and not 0 <= true_rate <= 1:
        raise BadInput(f"--true-rate is {true_rate}. Give a rate from 0 to 1, such as 0.7.")
    problem = None if problem is None else str(problem)
    with asking(ledger, track, at, under, gate) as question:
        cached, state, supposed = question.views, question.track, question.gate
        rules = gate_of(state, supposed).gate
        gates = [rules, *(declared.gate for declared in state.gates)]
        if problem is not None and all(each.index(problem) is None for each in gates):
            raise NotFound(f"{problem!r} is not a problem of the gate. See `evalledger gate show`.")
        runs = _runs(cached, state.name, problem)
        opinion = opinion_under(cached, under, cached.runs(state.name) if under else runs)
        rounds = replay(state, runs, opinion, supposed, problem).rounds
        repairs = repairs_of(question, runs, rounds if under is None else None, problem)
        if under is None:
            supersede(state, rounds)
        else:  # Other setups have nothing to say under it.
            setups = {run.opened.setup for run in runs if opinion.covers(run)}
            rounds = [each for each in rounds if each.run.opened.setup in setups]
        _flag_changed_questions(cached, rounds)
        rate = (rules.required - 1) / rules.fanout if true_rate is None else true_rate
        return Audit(
            [each.round for each in rounds],
            answer(question),
            question.label is not None,
            condition_changes(cached, state.name, (run.opened.condition for run in runs)),
            repairs,
            state.retractions,
            rate,
            _luck(rules, rate, rounds),
        )


def _runs(cached: Views, track: str, problem: str | None) -> list[RunState]:
    if problem is None:
        return cached.runs(track)
    where = "number IN (SELECT run FROM tallies WHERE task = ?) AND +track = ? ORDER BY number"
    return cached.runs_where(where, problem, track)


def _luck(gate: Gate, rate: float, rounds: Sequence[Judged]) -> list[Luck]:
    tried = Counter(each.round.problem for each in rounds if each.gate)
    one = round_chance(gate, rate)
    chances = {n: streak_chance(one, gate.consecutive_rounds, n) for n in set(tried.values())}
    return [Luck(problem, count, chances[count]) for problem, count in tried.items()]


def _flag_changed_questions(cached: Views, rounds: Sequence[Judged]) -> None:
    series: dict[object, list[Round]] = defaultdict(list)
    for each in rounds:
        if each.round.condition is not None:
            series[each.round.condition, each.round.problem].append(each.round)
    for same in series.values():
        seen: dict[object, set[bytes]] = {}
        for round in same if len(same) > 1 else ():
            now: dict[tuple[str, str, str], set[bytes]] = defaultdict(set)
            for cell in cached.cells(round.opened, 0, round.problem):
                for pair in () if cell.replay else cell.tally.questions:
                    for part, digest in zip(("prompt", "target"), pair, strict=True):
                        if digest:  # A sample that crashed may have recorded neither.
                            now[part, cell.language, cell.strategy].add(digest)
            round.changed = sorted(
                {key[0] for key, new in now.items() if seen.get(key, new) != new}
            )
            seen.update(now.items())

"""How two runs' results differ, once they are known to hold the same cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from ..folds.tally import Cell
from ..statistics.paired import Paired, fisher_p, mcnemar_p, paired_interval, totals
from ..statistics.rates import Pair

CellPair = tuple[Cell, Cell]


class Row(Struct, frozen=True):
    a: Pair  # Correct, attempts.
    b: Pair
    difference: float  # B less A.
    interval: tuple[float, float]  # 95%, paired by task.
    fisher_p: float  # Descriptive: it takes every attempt for independent.
    mcnemar_p: float | None  # Exact. None unless each cell has one attempt.
    tasks: int


class Flip(Struct, frozen=True):
    task: str
    a: Pair
    b: Pair


class Component(Struct, frozen=True):
    a: Pair | None  # Decisions right, decisions scored. None where a run scored none.
    b: Pair | None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    moved: Literal["up", "down"] | None = None  # None inside its own noise.


def row_of(pairs: Sequence[CellPair]) -> Row:
    tasks = list(_by_task(pairs, _correct).values())
    a, b = totals(tasks)
    mcnemar = None
    if a[1] == b[1] == len(pairs):
        moves = [after.tally.correct - before.tally.correct for before, after in pairs]
        mcnemar = mcnemar_p(moves.count(1), moves.count(-1))
    return Row(a, b, _difference(a, b), paired_interval(tasks), fisher_p(a, b), mcnemar, len(tasks))


def rows_by(name: Callable[[Cell], str], pairs: Iterable[CellPair]) -> dict[str, Row]:
    """Cells that lack the dimension are in no row. Where the runs disagree on it, A's stands."""
    groups: dict[str, list[CellPair]] = defaultdict(list)
    for pair in pairs:
        groups[name(pair[0]) or name(pair[1])].append(pair)
    return {key: row_of(groups[key]) for key in sorted(groups) if key}


def flips_of(pairs: Iterable[CellPair]) -> list[Flip]:
    """The tasks whose count of correct attempts changed: the largest moves first, losses first."""
    flips = [Flip(task, a, b) for task, (a, b) in _by_task(pairs, _correct).items() if a != b]
    return sorted(flips, key=lambda f: (-abs(f.b[0] - f.a[0]) / f.a[1], f.b[0] > f.a[0]))


def components_of(pairs: Sequence[CellPair]) -> dict[str, Component]:
    names = {name for pair in pairs for cell in pair for name in cell.tally.components}
    return {name: _component(name, pairs) for name in sorted(names)}


def cancelled(overall: Row, components: dict[str, Component]) -> list[str]:
    """The components that moved in opposite directions under a headline that stayed level."""
    moved = {name: each.moved for name, each in components.items() if each.moved}
    level = _direction(overall.interval) is None
    return list(moved) if level and len(set(moved.values())) == 2 else []


def _component(name: str, pairs: Iterable[CellPair]) -> Component:
    by_task = _by_task(pairs, lambda cell: cell.tally.components.get(name, (0, 0)))
    tasks = [(a, b) for a, b in by_task.values() if a[1] or b[1]]
    a, b = totals(tasks or [((0, 0), (0, 0))])
    if not (a[1] and b[1]):
        return Component(a if a[1] else None, b if b[1] else None)
    interval = paired_interval(tasks)
    return Component(a, b, _difference(a, b), interval, _direction(interval))


def _by_task(pairs: Iterable[CellPair], count: Callable[[Cell], Pair]) -> dict[str, Paired]:
    tasks: dict[str, Paired] = {}
    for before, after in pairs:
        both = count(before), count(after)
        held = tasks.get(before.task)
        tasks[before.task] = totals([held, both]) if held else both
    return tasks


def _correct(cell: Cell) -> Pair:
    return cell.tally.correct, cell.tally.attempts


def _difference(a: Pair, b: Pair) -> float:
    return (b[0] * a[1] - a[0] * b[1]) / (a[1] * b[1])


def _direction(interval: tuple[float, float]) -> Literal["up", "down"] | None:
    return "up" if interval[0] > 0 else "down" if interval[1] < 0 else None

"""The figures that a diagnosis rests on, as pure functions of cells."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from msgspec import Struct

from ..folds.tally import Cell
from ..reporting.figures import cell_key, pairs_by
from ..statistics.estimators import pass_hat_k
from ..statistics.rates import Pair, clustered_interval, clustered_stderr

COMPONENTS = ("selection", "retrieval", "synthesis", "end_to_end")


class Rate(Struct, frozen=True):
    """`right` of `scored`, with an error bar clustered by task."""

    right: int
    scored: int
    rate: float
    stderr: float | None
    interval: tuple[float, float]
    tasks: int


class UnstableTask(Struct, frozen=True):
    task: str
    correct: int  # In those of its cells that both pass and fail.
    attempts: int
    share_of_gap: float


class Stability(Struct, frozen=True):
    k: int
    pass_at_1: float  # The mean over cells, as pass^k is.
    pass_hat_k: float | None
    identical_tasks: float  # pass@1 to the power k.
    relapse: float | None  # The chance that a task which has just passed fails the next time.
    reason: str | None  # Why there is no estimator.
    always: int  # Tasks whose attempts all pass, and all fail.
    never: int
    unstable: list[UnstableTask]  # Those that carry most of the gap first.
    half_of_gap: int  # How many of them carry half of it.


def rate_of(tasks: Collection[Pair]) -> Rate | None:
    """From each task's counts. Every decision weighs the same, so a long run weighs more."""
    tasks = [pair for pair in tasks if pair[1]]
    if not tasks:
        return None
    right, scored = sum(c for c, _ in tasks), sum(n for _, n in tasks)
    stderr, interval = clustered_stderr(tasks), clustered_interval(tasks)
    return Rate(right, scored, right / scored, stderr, interval, len(tasks))


def pass_rate(cells: Sequence[Cell]) -> Rate | None:
    """None if no sample is scored."""
    if all(cell.tally.unscored == cell.tally.attempts for cell in cells):
        return None
    return rate_of(pairs_by(lambda cell: cell.task, cells).values())


def component_rates(cells: Sequence[Cell]) -> dict[str, Rate | None]:
    """The usual components and any others, for cells of one condition. None without decisions."""
    by_task: dict[str, dict[str, Pair]] = defaultdict(dict)
    for cell in cells:
        for name, (right, scored) in cell.tally.components.items():
            before = by_task[name].get(cell.task, (0, 0))
            by_task[name][cell.task] = before[0] + right, before[1] + scored
    names = [*COMPONENTS[:-1], *sorted(by_task.keys() - COMPONENTS), COMPONENTS[-1]]
    rates = {name: rate_of(by_task[name].values()) for name in names}
    return rates | {"end_to_end": rates["end_to_end"] or pass_rate(cells)}


def stability_of(cells: Iterable[Cell], k: int | None, obstacle: str | None) -> Stability | None:
    """None unless a task was tried twice. `k` is by default the most that every cell allows."""
    pairs = pairs_by(cell_key, cells)
    kinds = Counter(pairs.values())
    if all(attempts < 2 for _, attempts in kinds):
        return None
    fewest = min(attempts for _, attempts in kinds)
    k = k or max(2, fewest)
    reason = obstacle if fewest >= k else f"a cell has only {fewest} of the {k} attempts needed"
    gaps = {(c, n): c / n - pass_hat_k(Counter([(c, n)]), min(k, n)) for c, n in kinds}
    mixed: dict[str, list[Pair]] = defaultdict(list)
    passing, failing = set[str](), set[str]()
    for (task, _, _), (correct, attempts) in pairs.items():
        if 0 < correct < attempts:
            mixed[task].append((correct, attempts))
        else:
            (passing if correct else failing).add(task)
    carried = {task: sum(map(gaps.__getitem__, own)) for task, own in mixed.items()}
    gap = sum(carried.values())
    unstable = [
        UnstableTask(task, sum(c for c, _ in own), sum(n for _, n in own), carried[task] / gap)
        for task, own in sorted(mixed.items(), key=lambda item: -carried[item[0]])
    ]
    so_far = accumulate(each.share_of_gap for each in unstable)
    once = pass_hat_k(kinds, 1)
    return Stability(
        k,
        once,
        None if reason else pass_hat_k(kinds, k),
        once**k,
        1 - pass_hat_k(kinds, 2) / once if once and not reason else None,
        reason,
        len(passing - failing - mixed.keys()),
        len(failing - passing - mixed.keys()),
        unstable,
        next((number for number, share in enumerate(so_far, 1) if share > 0.5 - 1e-9), 0),
    )

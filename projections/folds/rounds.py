"""Judges a run's rounds by a gate."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from math import lcm

from msgspec import Struct

from ...ledger.gates import Gate, language_of
from .catalog import RunState
from .tally import Cell

# All that a gate needs of a cell: task, language, replay, origin, position, attempts, correct.
Count = tuple[str, str, bool, int, int, int, int]
ANY_LANGUAGE = "all"  # The one language of a gate that lists none.


class Round(Struct, kw_only=True):
    run: str
    problem: str
    condition: int | None
    passed: bool = False
    promoted: bool = False
    reasons: list[str]
    streak: int = 0
    voided: bool = False  # It promoted, until a repair superseded its scorer.
    had_failed: list[str] = []  # Its reasons, until then.
    languages: dict[str, tuple[int, int]]  # Correct, attempts.
    regression: dict[str, float | None]  # The mean rate on the window's problems.
    changed: list[str] = []  # `prompt` or `target`, since the last round of this condition.
    scorer: str | None
    position: int  # Of its first sample.
    opened: int  # The positions of its run's opening and seal.
    sealed: int | None


def counts_of(cells: Iterable[Cell]) -> list[Count]:
    return [
        (c.task, c.language, c.replay, c.origin, c.position, c.tally.attempts, c.tally.correct)
        for c in cells
    ]


def rounds_of(run: RunState, gate: Gate, counts: Iterable[Count]) -> list[Round]:
    """Every round, with all the reasons that apply to it. Streaks are another fold's business."""
    languages = {language_of(name): name for name in gate.languages}
    names = gate.languages or (ANY_LANGUAGE,)
    # For each task and language: correct and attempts of the round, then with replays.
    sums: dict[tuple[str, str | None], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    positions: dict[str, int] = {}
    reused: set[str] = set()
    for task, language, replay, origin, position, attempts, correct in counts:
        cell = sums[task, languages.get(language) if languages else ANY_LANGUAGE]
        cell[2] += correct
        cell[3] += attempts
        if not replay:
            cell[0] += correct
            cell[1] += attempts
            positions[task] = min(position, positions.get(task, position))
            if origin:
                reused.add(task)

    rounds: list[Round] = []
    for task, position in positions.items():
        if (index := gate.index(task)) is None:
            continue
        own = {name: (sums[task, name][0], sums[task, name][1]) for name in names}
        window = gate.window(index)
        earlier = {name: [c[2:] for t in window if (c := sums[t, name])[3]] for name in names}
        means = {name: _mean(rates) for name, rates in earlier.items() if rates}
        least, scale = _exactly(gate.minimum_regression_rate)
        applies = {
            "unsealed": run.sealed is None,
            "retracted": run.retracted,
            "reused": task in reused,
            "row_count": run.incomplete,
            "fanout": any(attempts != gate.fanout for _, attempts in own.values()),
            "required": any(correct < gate.required for correct, _ in own.values()),
            "regression_missing": any(len(rates) < len(window) for rates in earlier.values()),
            "regression": any(top * scale < least * bottom for top, bottom in means.values()),
        }
        rounds.append(
            Round(
                run=run.name,
                problem=task,
                condition=run.opened.condition,
                reasons=[reason for reason, does in applies.items() if does],
                languages=own,
                regression={
                    name: means[name][0] / means[name][1] if name in means else None
                    for name in (names if window else ())
                },
                scorer=run.opened.scorer,
                position=position,
                opened=run.number,
                sealed=run.sealed.position if run.sealed else None,
            )
        )
    return rounds


def _mean(rates: list[list[int]]) -> tuple[int, int]:
    """The mean of correct / attempts, as an exact numerator and denominator."""
    common = lcm(*[attempts for _, attempts in rates])
    return sum([correct * common // attempts for correct, attempts in rates]), common * len(rates)


@lru_cache
def _exactly(rate: float) -> tuple[int, int]:
    """The rate as it was written: 0.8 is four fifths, not the float just above that."""
    return Decimal(repr(rate)).as_integer_ratio()

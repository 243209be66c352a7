"""The samples behind a round or a task, with their verdicts and, on request, their text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from ...ledger import streams
from ...ledger.events import SampleRecorded, VerdictRecorded
from ...ledger.runs.stored import decoded_body, sample_events, verdict_events, whole_sample
from ...ledger.store.base import Store
from ..folds.catalog import RescoreState, RunState

PILE_ROWS = 200


class Row(Struct):
    version: int
    sample: SampleRecorded
    verdict: VerdictRecorded
    correct: bool
    later: list[VerdictRecorded | None]  # One for each of the pile's re-scores.
    text: dict[str, Any] | None = None  # None where it was left out, empty where redacted.


class Pile(Struct):
    """One run's attempts at one task, and its replays of the problems before that one."""

    run: RunState
    task: str
    correct: int
    attempts: int
    replays: Sequence[str] = ()
    rescores: list[str] = []
    rows: list[Row] = []
    held: int = 0  # More than the rows, where some were left out.


def fill(store: Store, piles: Iterable[Pile], rescores: Sequence[RescoreState]) -> None:
    """Reads each run once.

    Samples that were not correct come first, then those that a re-score fails.
    """
    by_run: dict[int, list[Pile]] = defaultdict(list)
    for pile in piles:
        by_run[pile.run.number].append(pile)
    judges: dict[int, list[RescoreState]] = defaultdict(list)
    for rescore in rescores:
        for number, _ in rescore.started.runs:
            judges[number].append(rescore)
    for number, own in by_run.items():
        _fill_run(store, own[0].run, own, judges[number])


def read_text(store: Store, run: RunState, row: Row) -> dict[str, Any]:
    sample = whole_sample(store, run.number, row.version, row.sample)
    if sample is None:
        return {}
    note = decoded_body(store, streams.verdicts(run.number), row.version, row.verdict.body)
    return {name: sample[name] for name in ("prompt", "output", "target", "error")} | {"note": note}


def _fill_run(store: Store, run: RunState, piles: list[Pile], judges: list[RescoreState]) -> None:
    wanted: dict[tuple[str, bool], list[Pile]] = defaultdict(list)
    for pile in piles:
        pile.rescores = [each.name for each in judges]
        for key in ((pile.task, False), *((task, True) for task in pile.replays)):
            wanted[key].append(pile)
    numbers = [0, *(each.number for each in judges)]
    columns = [verdict_events(store, run.number, number, run.samples) for number in numbers]
    samples = sample_events(store, run.number, run.samples)
    for version, (sample, verdicts) in enumerate(
        zip(samples, zip_longest(*columns), strict=False), 1
    ):
        for pile in wanted.get((sample.task, sample.replay), ()):
            correct = sample.clean and verdicts[0].outcome == "pass"
            pile.rows.append(Row(version, sample, verdicts[0], correct, list(verdicts[1:])))
            pile.held += 1
            if len(pile.rows) == 2 * PILE_ROWS:
                _trim(pile)
    for pile in piles:
        _trim(pile)


def _trim(pile: Pile) -> None:
    def undisputed(row: Row) -> bool:
        return row.correct and all(each is None or each.outcome == "pass" for each in row.later)

    pile.rows = sorted(pile.rows, key=lambda row: (row.correct, undisputed(row)))[:PILE_ROWS]

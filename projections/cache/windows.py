"""The parallel half of catching up: a window of history becomes rows for the cache."""

from bisect import bisect_right
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import Damaged
from ...ledger.events import (
    SAMPLE,
    VERDICT,
    SampleRecorded,
    VerdictRecorded,
    decode_samples,
    decode_verdicts,
)
from ...ledger.store import open_store
from ...ledger.store.base import Store
from ...ledger.store.commits import Head
from ...ledger.store.history import Stretch, Window, read_window
from ..folds.catalog import Flips
from ..folds.tally import Cell, cells_of

# Keys are sorted, so that equal states are equal text however they were reached.
_encode = msgspec.json.Encoder(order="deterministic").encode


class Folded(Struct):
    after: Head
    linked: list[tuple[int, str, bytes]] = []  # Track events: version, topic, state.
    grown: list[tuple[int, int, int, int]] = []  # Run, new samples, first and last position.
    rescored: list[tuple[int, int, Flips]] = []  # Run and re-score.
    cells: list[tuple[Any, ...]] = []
    draws: list[tuple[int, bytes, int, int]] = []


def tally_text(tally: object) -> str:
    return _encode(tally).decode()


def cell_row(cell: Cell, rescore: int) -> tuple[Any, ...]:
    c, t = cell, cell.tally
    key = c.run, rescore, c.task, c.language, c.strategy, c.family, c.replay, c.origin
    return *key, c.position, t.attempts, t.correct, tally_text(t)


@lru_cache(maxsize=1)
def _opened(address: str) -> Store:
    return open_store(address)


def fold_window(store: Store | str, until: int | None, audit: bool, window: Window) -> Folded:
    """Takes events up to position `until`. With `audit`, it also checks their bodies."""
    store = _opened(store) if isinstance(store, str) else store
    stretches = read_window(store, window)
    folded = Folded(window.after)
    samples = {
        name: _decoded(stretch)
        for name, stretch in stretches.items()
        if stretch.topics[0] == SAMPLE
    }
    if audit:
        from ...ledger.store.checking import check_bodies

        check_bodies(store, stretches.values(), samples)
    for name, stretch in stretches.items():
        if name.startswith(streams.TRACK):
            rows = zip(range(stretch.first, 2**31), stretch.topics, stretch.states, strict=False)
            folded.linked += list(rows)[: _before(stretch, until)]
        elif stretch.topics[0] == VERDICT:
            run, rescore = _owner(stretch)
            if rescore:
                if count := _before(stretch, until):
                    _fold_rescore(folded, store, run, rescore, stretch, count)
            elif (own := stretches.get(streams.samples(run))) and _span(own) == _span(stretch):
                count = _before(own, until)
                _fold_run(folded, run, own, samples.pop(own.stream)[:count], stretch.states[:count])
            else:
                raise Damaged("verdicts do not match their samples", stretch.positions[0])
    for name in samples:
        raise Damaged("samples have no verdicts", stretches[name].positions[0])
    return folded


def _fold_run(
    folded: Folded, run: int, own: Stretch, samples: list[SampleRecorded], verdicts: list[bytes]
) -> None:
    if not samples:
        return
    positions = own.positions
    cells = cells_of(run, samples, decode_verdicts(verdicts), positions)
    folded.cells += [cell_row(cell, 0) for cell in cells]
    folded.grown.append((run, len(samples), positions[0], positions[len(samples) - 1]))
    folded.draws += [
        (positions[index], sample.uuid, run, own.first + index)
        for index, sample in enumerate(samples)
        if sample.uuid
    ]


def _fold_rescore(
    folded: Folded, store: Store, run: int, rescore: int, stretch: Stretch, count: int
) -> None:
    samples, originals = stored_range(store, run, stretch.first, stretch.first + count - 1)
    verdicts = decode_verdicts(stretch.states[:count])
    cells = cells_of(run, samples, verdicts, originals=originals)
    folded.cells += [cell_row(cell, rescore) for cell in cells]
    errors = [verdict.outcome for verdict in verdicts].count("error")
    counts = [(cell.tally.correct, cell.tally.gained, cell.tally.lost) for cell in cells]
    correct, gained, lost = map(sum, zip((0, 0, 0), *counts, strict=True))
    folded.rescored.append((run, rescore, Flips(count, correct, errors, gained, lost)))


def stored_range(
    store: Store, run: int, first: int, last: int
) -> tuple[list[SampleRecorded], list[VerdictRecorded]]:
    samples = store.states(streams.samples(run), SAMPLE, first, last)
    verdicts = store.states(streams.verdicts(run), VERDICT, first, last)
    if not len(samples) == len(verdicts) == last - first + 1:
        raise Damaged(f"events are missing from stream {streams.samples(run)!r}")
    return decode_samples(samples), decode_verdicts(verdicts)


def _decoded(stretch: Stretch) -> list[SampleRecorded]:
    samples = decode_samples(stretch.states)
    if len(samples) != len(stretch.states):
        raise Damaged("a sample event holds more than one sample", stretch.positions[0])
    return samples


def _owner(stretch: Stretch) -> tuple[int, int]:
    try:
        return streams.verdicts_owner(stretch.stream)
    except ValueError:
        raise Damaged("a verdict belongs to no run", stretch.positions[0]) from None


def _span(stretch: Stretch) -> tuple[str, int, int]:
    return stretch.stream[1:], stretch.first, len(stretch.states)


def _before(stretch: Stretch, until: int | None) -> int:
    return len(stretch.states) if until is None else bisect_right(stretch.positions, until)

"""`frontier`, and the gate that it is never shown without."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.gates import Gate
from ...ledger.handle import Ledger
from ..cache.file import private_views, views
from ..cache.marks import CachedMarks, judge_new_rounds, latest_run
from ..cache.views import Views
from ..folds.catalog import TrackState
from ..folds.gate import Frontier, frontier_of
from ..opinions import opinion_under
from .replay import gate_of, replayed_frontier

if TYPE_CHECKING:
    from datetime import datetime

    from ...ledger.gate_file import GateLike

    Moment = int | str | datetime


class CurrentGate(Struct, frozen=True):
    track: str
    gate: Gate
    position: int


class WhatIf(Struct, frozen=True):
    """A question about history as it stands, or as it might have been."""

    views: Views
    track: TrackState
    gate: Gate | None
    under: str | None
    label: str | None  # None for the real history.


def frontier(
    ledger: Ledger,
    track: str | None = None,
    *,
    at: "Moment | None" = None,
    under: str | None = None,
    gate: "GateLike | None" = None,
) -> Frontier:
    """How many problems are met. `at`, `under` and `gate` ask what-ifs, which unlock nothing."""
    with asking(ledger, track, at, under, gate) as question:
        return answer(question)


def current_gate(ledger: Ledger, track: str | None = None) -> CurrentGate:
    with views(ledger) as cached:
        state = cached.track(track, gated=True)
    declared = gate_of(state)
    return CurrentGate(state.name, declared.gate, declared.position)


def answer(question: WhatIf) -> Frontier:
    cached, track = question.views, question.track
    if question.label:
        runs = cached.runs(track.name)
        opinion = opinion_under(cached, question.under, runs)
        return replayed_frontier(track, runs, opinion, question.gate, question.label)
    declared, latest = gate_of(track), latest_run(cached, track)
    judge_new_rounds(cached, track)
    return frontier_of(track, declared, latest, CachedMarks(cached, track, declared, latest))


@contextmanager
def asking(
    ledger: Ledger,
    track: str | None,
    at: "Moment | None",
    under: str | None,
    gate: "GateLike | None",
) -> Generator[WhatIf]:
    labels = [f"under {under}"] if under is not None else []
    if gate is not None:
        from ...ledger.gate_file import read_gate

        gate = read_gate(gate)
        labels.append("with a gate that judges all runs")
    opened = views(ledger) if at is None else _as_of(ledger, at, labels)
    with opened as cached:
        rescore = cached.rescore(under) if under else None
        if rescore and not rescore.finished:
            labels[0] += ", which is partial"
        name = track or (rescore.started.track if rescore else None)
        state = cached.track(name, gated=gate is None)
        yield WhatIf(cached, state, gate, under, ", ".join(labels) or None)


def _as_of(ledger: Ledger, at: "Moment", labels: list[str]) -> AbstractContextManager[Views]:
    from ...ledger.samples.times import seconds_of
    from ...ledger.store.commits import head_of
    from ...ledger.store.history import first_commit

    store, head, text = ledger.store, ledger.head, str(at).strip()
    if text.isascii() and text.isdigit():
        if (position := int(text)) > head.position:
            raise BadInput(f"--at {text}: the ledger ends at position {head.position}.")
        end = head_of(store, first_commit(store, lambda c: c.position > position) - 1)
    else:
        try:
            limit = seconds_of(text) * 1000
        except BadInput as error:
            raise BadInput(f"--at takes a position from `log`, or a time: {error}") from None
        end = head_of(store, first_commit(store, lambda c: c.milliseconds > limit) - 1)
        position = end.position
    if not position:
        raise BadInput(f"--at {text}: the ledger was empty then. `evalledger log` shows its times.")
    labels.append(f"as of position {position}")
    return private_views(ledger, end, position)

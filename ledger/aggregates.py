"""Runs, tracks and re-scores as the write rules see them. Each loads in a few lookups."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from eventsourcing.application import AggregateNotFoundError, Repository
from eventsourcing.persistence import AggregateRecorder, EventStore, StoredEvent
from msgspec import Struct, structs

from . import streams
from .errors import Damaged
from .events import (
    ConditionStarted,
    GateDeclared,
    RescoreFinished,
    RescoreStarted,
    Retracted,
    RunOpened,
    RunSealed,
    decode_event,
)
from .store.application import Envelope, FixedTopics
from .store.batch import Batch


class Run(Struct, frozen=True):
    opened: RunOpened
    sealed: RunSealed | None = None

    @property
    def number(self) -> int:
        return self.opened.position

    @property
    def copy_of(self) -> str | None:
        return self.opened.copy_of or (self.sealed and self.sealed.copy_of)


class Rescore(Struct, frozen=True):
    started: RescoreStarted
    finished: bool = False


class Track(Struct, frozen=True):
    gate: GateDeclared | None
    condition: ConditionStarted | None


def evolve(state: Run | Rescore | None, event: object) -> Run | Rescore | None:
    """Never refuses: rules run when a command is decided. A retraction frees the name."""
    match event, state:
        case RunOpened(), _:
            return Run(event)
        case RunSealed(), Run():
            return structs.replace(state, sealed=event)
        case RescoreStarted(), _:
            return Rescore(event)
        case RescoreFinished(), Rescore():
            return structs.replace(state, finished=True)
        case Retracted(), _:
            return None
        case _:
            return state


def load_run(batch: Batch, name: str) -> Run | None:
    """The run that stands under this id."""
    return _load(batch, streams.run(name))


def load_rescore(batch: Batch, name: str) -> Rescore | None:
    return _load(batch, streams.rescore(name))


def load_track(batch: Batch, name: str) -> Track:
    return Track(_latest(batch, streams.gates(name)), _latest(batch, streams.conditions(name)))


def filed_under(batch: Batch, index: str) -> list[Any]:
    """The track events that an index lists, oldest first."""
    rows = batch.rows(index, 1, batch.length(index))
    return [decode_event(*batch.follow(state)[1:]) for _, _, state in rows]


def _latest(batch: Batch, index: str) -> Any:
    last = batch.last(index)
    return last and decode_event(*batch.follow(last[2])[1:])


def _load(batch: Batch, index: str) -> Any:
    def project(state: Any, envelopes: Iterable[Any]) -> Any:
        envelope: Envelope
        for envelope in envelopes:
            state = evolve(state, envelope.event)
        return state

    if not batch.length(index):
        return None
    repository = Repository[str](EventStore(_MAPPER, _IndexedEvents(batch)))
    try:
        return repository.get(index, projector_func=project)
    except AggregateNotFoundError:
        return None


_MAPPER = FixedTopics()


class _IndexedEvents(AggregateRecorder):
    """An aggregate's events lie in its track's chain, and its own stream points to them."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def select_events(self, originator_id: UUID | str, **_: Any) -> Sequence[StoredEvent]:
        batch, index = self._batch, str(originator_id)
        rows = batch.rows(index, 1, batch.length(index))
        return [StoredEvent(index, version, *batch.follow(state)[1:]) for version, _, state in rows]

    def insert_events(self, stored_events: Sequence[StoredEvent], **_: Any) -> None:
        raise Damaged("an aggregate's events must be linked into their track")


def load_history(batch: Batch, track: str) -> tuple[list[Run], list[Rescore]]:
    """All of a track's runs and re-scores that stand, oldest first."""
    states: dict[int | None, Run | Rescore | None] = {}
    stream = streams.track(track)
    for _, topic, state in batch.rows(stream, 1, batch.length(stream)):
        match event := decode_event(topic, state):
            case RunOpened() | RescoreStarted():
                number = event.position
            case RunSealed():
                number = event.run
            case RescoreFinished():
                number = event.rescore
            case Retracted():
                number = event.run or event.rescore
            case _:
                continue
        states[number] = evolve(states.get(number), event)
    return (
        [state for state in states.values() if isinstance(state, Run)],
        [state for state in states.values() if isinstance(state, Rescore)],
    )

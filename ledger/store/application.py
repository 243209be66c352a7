"""The eventsourcing application, and the mapper that keeps it from importing stored names."""

from typing import Any

from eventsourcing.application import Application
from eventsourcing.persistence import ApplicationRecorder, JSONTranscoder, Mapper, StoredEvent
from eventsourcing.utils import Environment, EnvType
from msgspec import Struct

from .. import streams
from ..events import decode_event
from .base import Pack, Span
from .commits import COMMIT


class Envelope(Struct, frozen=True):
    """An event as the library handles it. Its bytes pass through, since they are what is hashed."""

    originator_id: str
    originator_version: int
    topic: str
    state: bytes

    @property
    def event(self) -> Any:
        return decode_event(self.topic, self.state)


class FixedTopics(Mapper[str]):
    def __init__(self) -> None:
        super().__init__(JSONTranscoder())

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        event: Envelope = domain_event
        return StoredEvent(event.originator_id, event.originator_version, event.topic, event.state)

    def to_domain_event(self, stored_event: StoredEvent) -> Envelope:
        event = stored_event
        return Envelope(
            str(event.originator_id), event.originator_version, event.topic, event.state
        )


class Journal(Application[str]):
    """Appends commits. Each is the next version of one stream, so history cannot fork."""

    def __init__(self, recorder: ApplicationRecorder) -> None:
        self._given_recorder = recorder
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The default merges `os.environ`, which could name another database.
        return Environment(name, {})

    def construct_mapper(self) -> Mapper[str]:
        return FixedTopics()

    def construct_recorder(self) -> ApplicationRecorder:
        return self._given_recorder

    def append(self, number: int, commit: bytes, spans: list[Span], packs: list[Pack]) -> None:
        event = Envelope(streams.COMMITS, number, COMMIT, commit)
        self.events.put([event], spans=spans, packs=packs)

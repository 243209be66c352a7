"""Appends one re-score's events, whoever computed its verdicts."""

from msgspec import structs

from .. import streams
from ..aggregates import Rescore, load_rescore
from ..errors import Conflict
from ..events import VERDICT, RescoreFinished, RescoreStarted
from ..runs.summary import verdict_digest
from ..store.batch import Batch
from ..store.bodies import pack
from ..store.redactions import redacted_versions


def start(batch: Batch, event: RescoreStarted, reason: str, *indexes: str) -> Rescore:
    name = f"rescore-{batch.length(streams.RESCORES) + 1}"
    in_clear = None if event.replaces is None else reason
    event = structs.replace(event, rescore=name, reason=in_clear)
    indexes = (streams.RESCORES, streams.rescore(name), *indexes)
    return Rescore(batch.link(event, *indexes, body=reason))


def still_open(batch: Batch, rescore: Rescore) -> bool:
    """False if another process has finished it meanwhile."""
    now = load_rescore(batch, rescore.started.rescore)
    if now is None:
        raise Conflict(f"{rescore.started.rescore} was retracted while it ran. Start it again.")
    return not now.finished


def append(
    batch: Batch, rescore: Rescore, run: int, first: int, states: list[bytes], notes: list[bytes]
) -> None:
    """Verdicts from version `first` on. Those that the ledger holds already are skipped."""
    stream = streams.verdicts(run, rescore.started.position)
    held = batch.length(stream) - first + 1
    if any(notes) and (gone := redacted_versions(batch, run)):  # A note may quote its sample.
        notes = [b"" if version in gone else note for version, note in enumerate(notes, first)]
    if held < len(states):
        batch.append(stream, VERDICT, states[held:], pack(notes[held:]) if any(notes) else None)


def finish(batch: Batch, rescore: Rescore) -> None:
    batch.commit()
    started = rescore.started
    digests = tuple(verdict_digest(batch.store, run, started.position) for run, _ in started.runs)
    event = RescoreFinished(track=started.track, rescore=started.position, verdict_digests=digests)
    batch.link(event, streams.rescore(started.rescore))

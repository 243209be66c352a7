"""The rules of opening, sealing and retracting a run."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from blake3 import blake3
from msgspec import structs

from .. import streams
from ..aggregates import Run, load_rescore, load_run, load_track
from ..codec import decode, encode
from ..conditions import REVISION_FIELDS, Condition, condition_of
from ..errors import BadInput, Conflict, NotFound
from ..events import (
    ConditionStarted,
    Retracted,
    RunOpened,
    RunSealed,
    ScorerRecorded,
    SignatureRecorded,
    changed_fields,
    decode_as,
)
from ..samples.credentials import without_credentials
from ..samples.model import Header, Published
from ..store.batch import Batch
from .copies import anchors_of, file_under, find_original, probes_of
from .stored import sample_events
from .summary import Summary, summarise

DEFAULT_TRACK = "main"


def check_name(kind: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > 500 or not name.isprintable():
        raise BadInput(f"{name!r} cannot name a {kind}. Use 1 to 500 printable characters.")
    return name


def check_reason(reason: str) -> str:
    if not reason.strip():
        raise BadInput("the reason is empty. Say why, since every audit will show it.")
    return decode(encode(reason))


def keyed(secret: bytes, *parts: bytes) -> str:
    return blake3(b"\0".join(parts), key=secret).hexdigest(12)


def opening(secret: bytes, name: str, header: Header) -> RunOpened:
    """The event that would open this run, before the ledger has had its say."""
    if (header.purpose == "rigged") != bool(header.rigged):
        raise BadInput(
            f"run {name!r}: purpose `rigged` and the key `rigged`, which names the check that the "
            "fixture violates, go together. Give both or neither."
        )
    return structs.replace(
        _under(secret, condition_of(header.condition)),
        track=check_name("track", header.track or DEFAULT_TRACK),
        run=check_name("run", name),
        purpose=header.purpose,
        expected=header.expected,
        exchangeable=header.exchangeable,
        rigged=header.rigged,
    )


@lru_cache(maxsize=256)
def _under(secret: bytes, condition: Condition) -> RunOpened:
    fields = {name: keyed(secret, name.encode(), part) for name, part in condition.parts.items()}
    setup = [digest.encode() for name, digest in fields.items() if name not in REVISION_FIELDS]
    return RunOpened(
        track="",
        run="",
        signature=keyed(secret, b"", condition.canonical),
        setup=keyed(secret, b"", *setup),
        fields=fields,
        model=condition.text("model"),
        checkpoint=condition.text("checkpoint"),
        adapter=condition.text("adapter"),
        scorer=condition.scorer_hash,
    )


def differences(held: RunOpened, given: RunOpened) -> list[str]:
    """The header keys and condition fields in which two openings differ."""
    keys = ("track", "purpose", "expected", "exchangeable", "rigged")
    return [key for key in keys if getattr(held, key) != getattr(given, key)] + changed_fields(
        held, given
    )


def check_open(batch: Batch, event: RunOpened) -> None:
    missing = [field for field in ("model", "scorer") if getattr(event, field) is None]
    if missing and event.purpose == "evaluation" and load_track(batch, event.track).gate:
        raise Conflict(
            f"run {event.run!r} names no {' and no '.join(missing)}, and track {event.track!r} has "
            f"a gate. Add it to the condition, for example with --set {missing[0]}=NAME."
        )


def open_run(batch: Batch, event: RunOpened, header: Header, indexes: Sequence[str] = ()) -> Run:
    """Records the run, and its signature, scorer and condition where those are new."""
    check_open(batch, event)
    condition = condition_of(header.condition)
    declare_scorer(batch, condition)
    if not batch.length(stream := streams.signature(event.signature)):
        batch.record(stream, SignatureRecorded(condition.signature), condition.canonical)
    if event.model is None:  # Two anonymous runs are never the same setup.
        event = structs.replace(event, setup=f"anonymous-{batch.position}")
    if event.purpose == "evaluation" and not event.copy_of:
        current = load_track(batch, event.track).condition
        if not current or current.signature != event.signature or event.model is None:
            number = current.number + 1 if current else 1
            current = ConditionStarted(track=event.track, number=number, signature=event.signature)
            batch.link(current, streams.conditions(event.track))
        event = structs.replace(event, condition=current.number)
    source = without_credentials(header.source)
    return Run(batch.link(event, streams.run(event.run), *indexes, body=source))


def declare_scorer(batch: Batch, condition: Condition) -> None:
    if condition.scorer_hash:
        event = ScorerRecorded(condition.scorer_hash, condition.scorer_name, declared=True)
        record_scorer(batch, event, condition.fields["scorer"])


def record_scorer(batch: Batch, event: ScorerRecorded, body: Any) -> None:
    """Once for each hash, and once more if source turns up for one that was only declared."""
    last = batch.last(streams.scorer(event.hash))
    if last is None or (not event.declared and decode_as(ScorerRecorded, last[2]).declared):
        batch.record(streams.scorer(event.hash), event, encode(body))


def seal_run(
    batch: Batch,
    run: Run,
    summary: Summary | None = None,
    *,
    cancelled: bool = False,
    published: Sequence[Published] = (),
) -> Run:
    """Give `summary` only for a run that was checked for being a copy when it was opened."""
    copy_of = None
    if summary is None:
        batch.commit()
        summary = summarise(batch.store, run.number)
        copy_of = None if run.copy_of else _file_or_find_original(batch, run)
    event = RunSealed(
        track=run.opened.track,
        run=run.number,
        samples=summary.samples,
        correct=summary.correct,
        sample_digest=summary.sample_digest,
        verdict_digest=summary.verdict_digest,
        cancelled=cancelled,
        copy_of=copy_of,
        published=tuple(published),
    )
    return Run(run.opened, batch.link(event, streams.run(run.opened.run)))


def _file_or_find_original(batch: Batch, run: Run) -> str | None:
    probes = probes_of(sample_events(batch.store, run.number))
    original = find_original(
        batch, run.opened, probes, lambda: sample_events(batch.store, run.number)
    )
    if not original:
        file_under(batch, run.opened, anchors_of(batch, run.opened, probes))
    return original


def need_run(batch: Batch, name: str) -> Run:
    run = load_run(batch, name)
    if run is None:
        raise NotFound(f"no run {name!r} stands in the ledger. `evalledger runs` lists them.")
    return run


def retract(batch: Batch, name: str, reason: str) -> Retracted:
    reason = check_reason(reason)
    if run := load_run(batch, name):
        event = Retracted(track=run.opened.track, name=name, reason=reason, run=run.number)
        return batch.link(event, streams.run(name))
    if rescore := load_rescore(batch, name):
        started = rescore.started
        event = Retracted(track=started.track, name=name, reason=reason, rescore=started.position)
        return batch.link(event, streams.rescore(name))
    if batch.length(streams.run(name)) or batch.length(streams.rescore(name)):
        raise Conflict(f"{name!r} is retracted already. `evalledger audit` shows why.")
    raise NotFound(f"there is no run or re-score {name!r}. `evalledger runs` lists them.")

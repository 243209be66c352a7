"""Reads a run's samples, verdicts and bodies back."""

from collections.abc import Iterator
from typing import Any

from .. import streams
from ..codec import decode
from ..errors import Damaged
from ..events import (
    SAMPLE,
    VERDICT,
    Linked,
    SampleRecorded,
    SignatureRecorded,
    VerdictRecorded,
    decode_as,
    decode_samples,
    decode_verdicts,
)
from ..samples.model import Sample
from ..samples.parsing import read_body as parse_body
from ..store.base import END, Store
from ..store.bodies import Digests, read_bodies, read_body


def sample_events(store: Store, run: int, last: int = END) -> Iterator[SampleRecorded]:
    """In order: the first has version 1."""
    for _, states in store.pages(streams.samples(run), SAMPLE, last):
        yield from decode_samples(states)


def verdict_events(
    store: Store, run: int, rescore: int = 0, last: int = END
) -> Iterator[VerdictRecorded]:
    for _, states in store.pages(streams.verdicts(run, rescore), VERDICT, last):
        yield from decode_verdicts(states)


def sample_event(store: Store, run: int, version: int) -> SampleRecorded:
    return decode_as(SampleRecorded, _one(store, streams.samples(run), SAMPLE, version))


def verdict_event(store: Store, run: int, version: int, rescore: int = 0) -> VerdictRecorded:
    return decode_as(VerdictRecorded, _one(store, streams.verdicts(run, rescore), VERDICT, version))


def whole_samples(
    store: Store, run: int, last: int = END
) -> Iterator[tuple[SampleRecorded, Sample | None]]:
    """Each event with the sample from its body, which is None where that was redacted."""
    stream, checked = streams.samples(run), Digests(store.identity.secret).checked
    for first, states in store.pages(stream, SAMPLE, last):
        bodies = read_bodies(store, stream, first, first + len(states) - 1)
        for event, body in zip(decode_samples(states), bodies, strict=True):
            yield event, sample_from(event, checked(body, event.body))


def whole_sample(store: Store, run: int, version: int, event: SampleRecorded) -> Sample | None:
    return sample_from(event, read_body(store, streams.samples(run), version, event.body))


def sample_from(event: SampleRecorded, body: bytes) -> Sample | None:
    if not body:
        return None
    sample = parse_body(body)
    sample.attempt = event.attempt
    return sample


def signature_of(store: Store, keyed: str) -> SignatureRecorded:
    return decode_as(SignatureRecorded, _one(store, streams.signature(keyed), "signature.1", 1))


def condition_fields(store: Store, keyed: str) -> dict[str, Any]:
    """The fields behind a run's `signature`."""
    return decoded_body(store, streams.signature(keyed), 1, signature_of(store, keyed).body) or {}


def linked_body(store: Store, version: int, event: Linked) -> Any:
    """The header or the reason that came with a track's event."""
    return decoded_body(store, streams.track(event.track), version, event.body)


def decoded_body(store: Store, stream: str, version: int, digest: bytes | None) -> Any:
    body = read_body(store, stream, version, digest) if digest else b""
    return decode(body) if body else None


def _one(store: Store, stream: str, topic: str, version: int) -> bytes:
    states = store.states(stream, topic, version, version)
    if not states:
        raise Damaged(f"{topic} event {version} of stream {stream!r} is missing")
    return states[0]

"""The checks of `verify` that go beyond commit hashes: bodies, and events outside any commit."""

from collections.abc import Iterable, Mapping, Sequence

from .. import streams
from ..errors import Damaged
from ..events import (
    INDEX,
    VERDICT,
    Linked,
    SampleRecorded,
    decode_event,
    decode_verdicts,
    first_link,
    link_hash,
)
from .base import END, Store
from .batch import Batch
from .bodies import Digests, read_bodies
from .commits import Head, decode_commit, genesis, head_of
from .history import Stretch, windows
from .redactions import redacted_versions


def check_bodies(
    store: Store, stretches: Iterable[Stretch], samples: Mapping[str, Sequence[SampleRecorded]]
) -> None:
    """Each body must match its event's digest, or have been redacted. Raises the first fault."""
    faults: list[Damaged] = []
    for stretch in stretches:
        try:
            if stretch.stream in samples:
                _check(store, stretch, [sample.body for sample in samples[stretch.stream]])
            elif stretch.topics[0] == VERDICT:
                _check(store, stretch, [each.body for each in decode_verdicts(stretch.states)])
            elif set(stretch.topics) != {INDEX}:
                events = list(map(_decoded, stretch.topics, stretch.states, stretch.positions))
                _check_links(store, stretch, events)
                _check(store, stretch, [getattr(event, "body", None) for event in events])
        except Damaged as fault:
            faults.append(Damaged(fault.cause, fault.position or stretch.positions[0]))
    if faults:
        raise min(faults, key=lambda fault: fault.position or 0)


def _decoded(topic: str, state: bytes, position: int) -> object:
    try:
        return decode_event(topic, state)
    except Damaged as fault:
        raise Damaged(fault.cause, position) from None


def _check(store: Store, stretch: Stretch, digests: Sequence[bytes | None]) -> None:
    if not any(digests):
        return
    digest_of, redacted, index = Digests(store.identity.secret).of, None, -1
    bodies = read_bodies(store, stretch.stream, stretch.first, stretch.first + len(digests) - 1)
    try:
        for index, (body, digest) in enumerate(zip(bodies, digests, strict=True)):
            if body and digest_of(body) != digest:
                cause = "does not match its digest"
            elif digest and not body:
                redacted = _redacted(store, stretch.stream) if redacted is None else redacted
                if stretch.first + index in redacted:
                    continue
                cause = "is missing, and no redaction covers it"
            else:
                continue
            where = f"the body of event {stretch.first + index} of stream {stretch.stream!r}"
            raise Damaged(f"{where} {cause}", stretch.positions[index])
    except Damaged as fault:
        unread = (i for i in range(index + 1, len(digests)) if digests[i])
        raise Damaged(fault.cause, fault.position or stretch.positions[next(unread, -1)]) from None


def _redacted(store: Store, stream: str) -> set[int]:
    """The versions of a stream of samples or verdicts whose bodies may be missing."""
    run = stream[1:].partition(".")[0]
    return redacted_versions(Batch(store), int(run)) if run.isdecimal() else set()


def _check_links(store: Store, stretch: Stretch, events: list[object]) -> None:
    if not stretch.stream.startswith(streams.TRACK):
        return
    track = stretch.stream.removeprefix(streams.TRACK)
    before = store.rows(stretch.stream, stretch.first - 1, stretch.first - 1)
    previous = link_hash(*before[0][1:]) if before else first_link(store.identity.id, track)
    rows = zip(events, stretch.topics, stretch.states, stretch.positions, strict=True)
    for event, topic, state, position in rows:
        linked = isinstance(event, Linked) and (event.track, event.previous, event.position)
        if linked != (track, previous, position):
            raise Damaged(f"the chain of track {track!r} is broken", position)
        previous = link_hash(topic, state)


def checked_head(store: Store) -> Head:
    """The head. If the last commit cannot be read, the error says at which position it stands."""
    try:
        return head_of(store)
    except Damaged:
        for _ in windows(store, genesis(store), Head(END, 0, "")):
            pass
        raise


def check_nothing_else(store: Store, start: Head) -> None:
    """Every stored event must be covered by a commit. `start` is the empty history's head."""
    # One statement, so that both figures are of the same moment while others write.
    stored, commits = store.query(
        "SELECT (SELECT count(*) FROM stored_events), (SELECT max(originator_version) "
        "FROM stored_events WHERE originator_id = ?)",
        (streams.COMMITS,),
    )[0]
    head = head_of(store, commits or 0)
    if stored == head.commit + head.position:
        return
    covered = {streams.COMMITS: head.commit}
    for window in windows(store, start, head):
        for state in window.commits:
            covered |= {name: first + n - 1 for name, _, first, n in decode_commit(state).spans}
    sql = "SELECT originator_id, count(*) FROM stored_events GROUP BY originator_id"
    extra = [name for name, count in store.query(sql) if count != covered.get(name, 0)]
    raise Damaged(
        f"stream {(extra or ['?'])[0]!r} holds an event that no commit covers: it was inserted, or "
        "the last commit was deleted",
        head.position + 1,
    )

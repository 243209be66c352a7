"""The evidence for a question, as a ledger held it at one head."""

from collections.abc import Iterator, Sequence

from ...ledger import streams
from ...ledger.errors import Damaged
from ...ledger.events import SAMPLE, VERDICT, Linked, SampleRecorded, decode_event, decode_samples
from ...ledger.store.base import Store
from ...ledger.store.commits import Head, head_of
from ...ledger.store.history import first_commit, read_window, windows
from ..comparing.sides import stated_digest
from ..folds.catalog import RescoreState, RunState
from ..placements import placements, positions_of
from .claims import needed_runs, possible_lenders
from .history import catalog_of, rescore_named
from .statement import Chain, Evidence, Question, RunEvidence, as_bytes


def gather(store: Store, head: Head, question: Question) -> Evidence:
    """The same for the same head, however far the ledger has grown since."""
    chains = [chain_of(store, track, head) for track in question.tracks]
    catalog, _ = catalog_of(store.identity.id, chains)
    needed, rescore = needed_runs(catalog, question), rescore_named(catalog, question.under)
    held = {each.number: each for each in _runs(store, head, needed, rescore)}
    decoded = [(_samples(each), positions_of(each.positions)) for each in held.values()]
    draws = {sample.uuid for samples, _ in decoded for sample in samples if sample.uuid}
    lenders = [run for run in possible_lenders(catalog, decoded) if run.number not in held]
    # A frontier proves that no round was reused. Other claims do not drag a whole track along.
    for each in _runs(store, head, lenders, None):
        if question.kind == "frontier" or any(sample.uuid in draws for sample in _samples(each)):
            held[each.number] = each
    return Evidence(store.identity.id, head, chains, [held[number] for number in sorted(held)])


def chain_of(store: Store, track: str, head: Head) -> Chain:
    stream, events, end = streams.track(track), list[tuple[str, str]](), 0
    for _, topic, state in store.rows(stream):
        event = decode_event(topic, state)
        if not isinstance(event, Linked):
            raise Damaged(f"track {track!r} holds a {topic} event")
        if event.position <= head.position:
            events.append((topic, state.decode()))
            end = event.position
    if events:
        _check_end(store, stream, end, head)
    return Chain(track, events)


def _check_end(store: Store, stream: str, position: int, head: Head) -> None:
    """No link covers a chain's last event, so the commits must: a repair could be missing."""
    number = _commit_of(store, position)
    before = head_of(store, number - 1)
    for window in windows(store, before, head_of(store, number)):
        read_window(store, window)
    if positions_of(placements(store, {stream}, before, head).get(stream, []))[-1:] != [position]:
        raise Damaged(f"the last events of stream {stream!r} are missing or were changed")


def _runs(
    store: Store, head: Head, runs: Sequence[RunState], rescore: RescoreState | None
) -> Iterator[RunEvidence]:
    if not runs:
        return
    first = min(run.number for run in runs)
    last = max(run.sealed.position if run.sealed else head.position for run in runs)
    start = head_of(store, _commit_of(store, first) - 1)
    names = {streams.samples(run.number) for run in runs}
    placed = placements(store, names, start, head_of(store, _commit_of(store, last)))

    def texts(stream: str, topic: str, count: int) -> list[str]:
        states = store.states(stream, topic, 1, count)
        if len(states) != count:
            raise Damaged(f"events are missing from stream {stream!r}")
        return list(map(bytes.decode, states))

    for number in (run.number for run in runs):
        positions = placed.get(streams.samples(number), [])
        count = sum(size for _, size in positions)
        rescored: list[str] = []
        if rescore and stated_digest(rescore, number):
            judged = dict(rescore.started.runs)[number]
            rescored = texts(streams.verdicts(number, rescore.number), VERDICT, judged)
        samples = texts(streams.samples(number), SAMPLE, count)
        verdicts = texts(streams.verdicts(number), VERDICT, count)
        yield RunEvidence(number, positions, samples, verdicts, rescored)


def _commit_of(store: Store, position: int) -> int:
    return first_commit(store, lambda commit: commit.position + commit.size > position)


def _samples(run: RunEvidence) -> list[SampleRecorded]:
    return decode_samples(as_bytes(run.samples))

"""A receipt's evidence, checked against its own links and seals, and folded as a ledger's is."""

from collections.abc import Sequence
from itertools import pairwise

from blake3 import blake3
from msgspec import Struct

from ...ledger.events import (
    TYPES,
    Linked,
    RescoreFinished,
    Retracted,
    RunSealed,
    SampleRecorded,
    decode_as,
    first_link,
    link_hash,
)
from ...ledger.runs.summary import Summary
from ...ledger.store.commits import framed
from ..comparing.sides import stated_digest
from ..folds.catalog import Catalog, RescoreState, RunState
from ..placements import positions_of
from .statement import Chain, Evidence, RunEvidence, Unfounded, as_bytes


class HeldRun(Struct):
    """A run whose samples the receipt holds."""

    state: RunState
    samples: list[SampleRecorded]
    positions: list[int]
    verdicts: list[bytes]
    rescored: list[bytes]
    summary: Summary

    @property
    def rescored_digest(self) -> str:
        return blake3(framed(self.rescored)).hexdigest()


class History(Struct, frozen=True):
    catalog: Catalog
    runs: dict[int, HeldRun]
    rescore: RescoreState | None  # The one that the claim is under.


def history_of(evidence: Evidence, under: str | None) -> History:
    catalog, taken = catalog_of(evidence.ledger, evidence.tracks)
    rescore = rescore_named(catalog, under)
    runs = {each.number: _held(catalog, each, rescore) for each in evidence.runs}
    if len(runs) != len(evidence.runs):
        raise Unfounded("the samples of a run are given twice")
    taken += [stretch for each in evidence.runs for stretch in each.positions]
    for (first, count), (following, _) in pairwise(sorted(taken)):
        if first + count > following:
            raise Unfounded(f"two events are both at position {following}")
    if any(first + count - 1 > evidence.head.position for first, count in taken):
        raise Unfounded("an event lies beyond the ledger's head")
    return History(catalog, runs, rescore)


def catalog_of(ledger: str, chains: Sequence[Chain]) -> tuple[Catalog, list[tuple[int, int]]]:
    """What the chains add up to, and the positions that their events take."""
    catalog, taken = Catalog(), list[tuple[int, int]]()
    for chain in chains:
        previous, position = first_link(ledger, chain.track), 0
        for version, (topic, text) in enumerate(chain.events, 1):
            where, kind = f"event {version} of track {chain.track!r}", TYPES.get(topic)
            if kind is None or not issubclass(kind, Linked):
                raise Unfounded(f"{where} has the topic {topic[:40]!r}, which no track holds")
            event = decode_as(kind, state := text.encode())
            if (event.track, event.previous) != (chain.track, previous):
                raise Unfounded(f"the chain breaks before {where}: an event was changed or dropped")
            if event.position <= position or not _follows(catalog, event):
                raise Unfounded(f"{where} is out of place")
            catalog.apply(version, event)
            previous, position = link_hash(topic, state), event.position
            taken.append((position, 1))
    return catalog, taken


def rescore_named(catalog: Catalog, name: str | None) -> RescoreState | None:
    return next((each for each in catalog.rescores.values() if each.name == name), None)


def origins_of(run: HeldRun, firsts: dict[object, tuple[int, int]]) -> list[int]:
    """For each sample, the run that held its uuid first, or 0 if it is fresh."""
    track = run.state.opened.track
    held = [firsts.get((track, sample.uuid)) for sample in run.samples]
    return [
        first[1] if first and first[0] < position and not run.state.opened.copy_of else 0
        for first, position in zip(held, run.positions, strict=True)
    ]


def first_draws(history: History) -> dict[object, tuple[int, int]]:
    """Where each uuid first comes on its track, and in which run, among the runs that count."""
    firsts: dict[object, tuple[int, int]] = {}
    for number, run in history.runs.items():
        for sample, position in zip(run.samples, run.positions, strict=True):
            if sample.uuid and run.state.counts:
                key, here = (run.state.opened.track, sample.uuid), (position, number)
                firsts[key] = min(here, firsts.get(key, here))
    return firsts


def _follows(catalog: Catalog, event: Linked) -> bool:
    """An event ends only what its own track began, and a second seal cannot replace the first."""
    run = event.run if isinstance(event, RunSealed | Retracted) else None
    rescore = event.rescore if isinstance(event, RescoreFinished | Retracted) else None
    if rescore is not None:
        held = catalog.rescores.get(rescore)
        again = held and isinstance(event, RescoreFinished) and held.finished
        return held is not None and held.started.track == event.track and not again
    if run is not None:
        state = catalog.runs.get(run)
        again = state and isinstance(event, RunSealed) and state.sealed
        return state is not None and state.opened.track == event.track and not again
    return True


def _held(catalog: Catalog, evidence: RunEvidence, rescore: RescoreState | None) -> HeldRun:
    state = catalog.runs.get(evidence.number)
    if state is None:
        raise Unfounded(f"it holds samples of run number {evidence.number}, which was never opened")
    name, seal = f"run {state.name!r}", state.sealed
    samples, verdicts = as_bytes(evidence.samples), as_bytes(evidence.verdicts)
    counts = [count for _, count in evidence.positions]
    if not len(samples) == len(verdicts) == sum(counts) or min(counts, default=1) < 1:
        raise Unfounded(f"the samples, verdicts and positions of {name} differ in number")
    decoded = [decode_as(SampleRecorded, each) for each in samples]
    summary = Summary()
    summary.add(samples, verdicts, [i for i, each in enumerate(decoded) if not each.clean])
    if seal and not summary.digests_match(seal):
        raise Unfounded(f"the samples or verdicts of {name} do not match the digests in its seal")
    if seal and not summary.counts_match(seal):
        raise Unfounded(f"the samples of {name} do not give the counts in its seal")
    positions = positions_of(evidence.positions)
    order = [state.number, *positions, *([seal.position] if seal else [])]
    if any(earlier >= later for earlier, later in pairwise(order)):
        raise Unfounded(f"the samples of {name} do not lie in order between its opening and seal")
    run = HeldRun(state, decoded, positions, verdicts, as_bytes(evidence.rescored), summary)
    if run.rescored and run.rescored_digest != (rescore and stated_digest(rescore, state.number)):
        raise Unfounded(f"the re-scored verdicts of {name} do not match their re-score's digest")
    return run

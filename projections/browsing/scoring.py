"""`scorers`: who judged what, with the source that was stored. That source is never run."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import BadInput, Damaged, NotFound, suggest
from ...ledger.events import ScorerRecorded, decode_as
from ...ledger.handle import Ledger
from ...ledger.runs.stored import decoded_body, linked_body
from ...ledger.scorers.definition import Definition, describe_difference
from ...ledger.store.base import Store
from ..cache.file import views


class ListedScorer(Struct, frozen=True):
    hash: str
    name: str
    declared: bool  # Only named by a harness.
    runs: int
    rescores: list[str]
    superseded_on: list[str]  # Tracks.


class ListedRescore(Struct, frozen=True):
    rescore: str
    track: str
    scorer: str
    scorer_name: str
    repair: bool
    replaces: str | None
    reason: str
    coverage: tuple[int, int]
    partial: bool
    retracted: bool
    position: int


class Scorers(Struct, frozen=True):
    scorers: list[ListedScorer]
    rescores: list[ListedRescore]


class ShownScorer(Struct, frozen=True):
    hash: str
    name: str
    declared: bool
    declaration: Any
    definition: Definition | None


class ScorerDifference(Struct, frozen=True):
    a: str
    b: str
    same: bool
    diff: str


def scorers(ledger: Ledger, track: str | None = None) -> Scorers:
    with views(ledger) as cached:
        store, tracks, rescores = cached.store, cached.tracks(track), cached.rescores(track)
        used = Counter(run.opened.scorer for run in cached.runs(track) if not run.retracted)
        listed = [
            ListedRescore(
                each.name,
                started.track,
                started.scorer,
                started.scorer_name,
                started.replaces is not None,
                started.replaces,
                linked_body(store, each.version, started),
                (each.flips.samples, sum(count for _, count in started.runs)),
                each.finished is None,
                each.retracted,
                started.position,
            )
            for each in rescores
            for started in [each.started]
        ]
    found = [
        ListedScorer(
            event.hash,
            event.name,
            event.declared,
            used[event.hash],
            [each.name for each in rescores if each.started.scorer == event.hash],
            [each.name for each in tracks if each.repair_of(event.hash)],
        )
        for _, event in _recorded(store)
    ]
    return Scorers([each for each in found if track is None or each.runs or each.rescores], listed)


def show_scorer(ledger: Ledger, scorer: str) -> ShownScorer:
    """`scorer` is a name, the start of a hash, or the id of a re-score."""
    with views(ledger) as cached:
        rescore = cached.rescore(scorer)
    wanted, recorded = rescore.started.scorer if rescore else scorer, _recorded(ledger.store)
    fitting = [each for each in recorded if each[1].name == wanted]
    fitting = fitting or [each for each in recorded if each[1].hash.startswith(wanted)]
    if not fitting:
        raise NotFound(
            f"there is no scorer {scorer!r}. {suggest(scorer, [e.name for _, e in recorded])}"
        )
    if len(fitting) > 1:
        hashes = ", ".join(event.hash[:12] for _, event in fitting)
        raise BadInput(f"{scorer!r} fits several scorers. Give one of their hashes: {hashes}.")
    version, event = fitting[0]
    body = decoded_body(ledger.store, streams.scorer(event.hash), version, event.body)
    if event.declared:
        return ShownScorer(event.hash, event.name, True, body, None)
    try:
        return ShownScorer(event.hash, event.name, False, None, msgspec.convert(body, Definition))
    except msgspec.ValidationError:
        raise Damaged(f"the source of scorer {event.hash[:12]} cannot be read") from None


def diff_scorers(ledger: Ledger, a: str, b: str) -> ScorerDifference:
    old, new = show_scorer(ledger, a), show_scorer(ledger, b)
    diff = describe_difference(_definition(old), _definition(new))
    return ScorerDifference(old.hash, new.hash, old.hash == new.hash, diff)


def _definition(scorer: ShownScorer) -> Definition:
    return scorer.definition or Definition(
        name=scorer.name, entry="declared", params={"declaration": scorer.declaration}
    )


def _recorded(store: Store) -> list[tuple[int, ScorerRecorded]]:
    rows = filter(None, map(store.last, store.streams(streams.SCORER)))
    return sorted(
        ((v, decode_as(ScorerRecorded, state)) for v, _, state in rows), key=lambda e: e[1].name
    )

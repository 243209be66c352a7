"""Sets a file's run beside the one that the ledger holds under its id."""

from functools import partial

from msgspec import Struct, structs

from .. import streams
from ..aggregates import Run
from ..codec import encode
from ..errors import Conflict
from ..events import SAMPLE, VERDICT, RunOpened, SampleRecorded, VerdictRecorded, decode_as
from ..runs.duplicates import conflict, describe, differing_facts
from ..runs.lifecycle import differences
from ..runs.starting import other_header
from ..runs.stored import sample_event, sample_events, verdict_event, whole_sample
from ..samples.model import Header, Sample
from ..samples.verdicts import graded
from ..store.base import END, Store
from .drafts import Draft, Spooled
from .parts import Part
from .settling import whole


class Opinion(Struct):
    """The file's verdicts on held samples, in the held order."""

    scorer: object  # The condition field.
    states: list[bytes]
    notes: list[bytes]


class Difference(Struct):
    fresh: list[Spooled]  # What the held run lacks.
    covers: bool  # The file has every sample that the ledger has.
    opinion: Opinion | None = None


def reconcile(store: Store, run: Run, draft: Draft, header: Header, given: RunOpened) -> Difference:
    differing = differences(run.opened, given)
    if differing not in ([], ["scorer"]):
        raise other_header(store, run.opened, given, header, differing)
    comparison = _Comparison(store, run, draft, other_scorer=bool(differing))
    fresh = [piece for each in draft.pieces if (piece := comparison.fresh_in(each))]
    covers = comparison.matched == comparison.held
    if run.sealed and not covers and header.finished:
        raise Conflict(
            f"{draft.source.name}: the ledger holds run {given.run!r} with {comparison.held} "
            f"samples, and this file has {draft.count}. Give another run its own id (--run)."
        )
    if not (differing or comparison.regraded):
        return Difference(fresh, covers)
    if fresh or not covers:
        raise Conflict(
            f"{draft.source.name}: the ledger holds other samples of run {given.run!r}, under "
            "other verdicts or another scorer. Retract the held run, then import this one."
        )
    return Difference([], True, comparison.opinion(header))


def same_details(store: Store, run: Run, draft: Draft) -> bool:
    """Whether the samples that both hold agree in everything but their verdicts."""
    versions = _versions(store, run)
    for part in draft.parts():
        for index, event in enumerate(part.events()):
            if version := versions.get(hash(event.key)):
                held = sample_event(store, run.number, version)
                bodies = partial(_bodies, store, run, version, held, part, index)
                if differing_facts(held, event, bodies):
                    return False
    return True


def _versions(store: Store, run: Run, last: int = END) -> dict[int, int]:
    """Each sample's version, by the hash of its key."""
    held = sample_events(store, run.number, last)
    return {hash(each.key): version for version, each in enumerate(held, 1)}


def _bodies(
    store: Store, run: Run, version: int, held: SampleRecorded, part: Part, index: int
) -> tuple[Sample | None, Sample | None]:
    return whole_sample(store, run.number, version, held), whole(part, index)


class _Comparison:
    def __init__(self, store: Store, run: Run, draft: Draft, other_scorer: bool) -> None:
        self._store, self._run, self._draft = store, run, draft
        self._other_scorer = other_scorer
        self._versions: dict[int, int] | None = None
        self._placed: list[list[int] | range] = []  # For each piece, the versions of its samples.
        self.held = store.length(streams.samples(run.number))
        self.matched = 0
        self.regraded = False

    def fresh_in(self, piece: Spooled) -> Spooled | None:
        part = self._draft.part(piece)
        if self._repeats_next(part):
            self._placed.append(range(self.matched + 1, self.matched + 1 + piece.count))
            self.matched += piece.count
            return None
        events = part.events()
        versions = [self._version(event) for event in events]
        self._placed.append(versions)
        for index, (event, version) in enumerate(zip(events, versions, strict=True)):
            if version:
                self._check(part, index, event, version)
                self.matched += 1
            elif self._run.sealed:
                raise Conflict(
                    f"{self._draft.source.locate(part.places[index])}: run "
                    f"{self._run.opened.run!r} is sealed, and does not hold the sample with "
                    f"{describe(event.key)}. Give this run its own id (--run), or retract that one."
                )
        kept = [index for index, version in enumerate(versions) if not version]
        if len(kept) in (0, piece.count):
            return piece if kept else None
        rest = structs.replace(piece)
        self._draft.rewrite(rest, part.only(kept))
        return rest

    def opinion(self, header: Header) -> Opinion:
        opinion = Opinion(header.condition.get("scorer"), [b""] * self.held, [b""] * self.held)
        for part, versions in zip(self._draft.parts(), self._placed, strict=True):
            for version, state, note in zip(
                versions, part.verdicts, part.bodies(part.notes), strict=True
            ):
                opinion.states[version - 1], opinion.notes[version - 1] = state, note
        if not self._other_scorer and (added := self._added_score(header)):
            # The harness appended a score and kept the first, so the new one is the opinion.
            opinion.scorer = {"name": added}
            opinion.states = list(map(partial(_decided_by, added), opinion.states))
        return opinion

    def _added_score(self, header: Header) -> str | None:
        pages = self._store.pages(streams.verdicts(self._run.number), VERDICT)
        held = {
            n for _, page in pages for s in set(page) for n in decode_as(VerdictRecorded, s).scores
        }
        return next((name for name in header.scores[1:] if name not in held), None)

    def _repeats_next(self, part: Part) -> bool:
        """The usual case, a file imported again or resumed, needs no decoding."""
        number, span = self._run.number, (self.matched + 1, self.matched + len(part.samples))
        return part.samples == self._store.states(streams.samples(number), SAMPLE, *span) and (
            self._other_scorer
            or part.verdicts == self._store.states(streams.verdicts(number), VERDICT, *span)
        )

    def _version(self, event: SampleRecorded) -> int:
        if self._versions is None:
            self._versions = _versions(self._store, self._run, self.held)
        return self._versions.get(hash(event.key), 0)

    def _check(self, part: Part, index: int, event: SampleRecorded, version: int) -> None:
        store, number = self._store, self._run.number
        held = sample_event(store, number, version)
        bodies = partial(_bodies, store, self._run, version, held, part, index)
        from_harness = self._draft.header.harness is not None
        differing = differing_facts(held, event, None if from_harness else bodies)
        verdict = decode_as(VerdictRecorded, part.verdicts[index])
        # A scorer of ours may waver when it is asked twice. Its first verdict stands.
        compared = not (self._other_scorer or self._draft.scored)
        if compared and verdict != structs.replace(
            verdict_event(store, number, version), body=None
        ):
            self.regraded = True
            differing += [] if from_harness else ["verdict"]
        if differing:
            there = f"in the ledger, as sample {version} of run {self._run.opened.run!r}"
            raise conflict(
                event.key, differing, self._draft.source.locate(part.places[index]), there
            )


def _decided_by(score: str, state: bytes) -> bytes:
    verdict = decode_as(VerdictRecorded, state)
    return encode(structs.replace(verdict, outcome=graded(verdict.scores.get(score))))

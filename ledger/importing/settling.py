"""Finishes what a worker could not, since it saw only a slice of the run."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from zlib import crc32

from blake3 import blake3
from msgspec import Struct, structs

from ..codec import encode
from ..conditions import Condition, condition_of
from ..errors import BadInput
from ..events import SampleRecorded, VerdictRecorded, decode_as
from ..runs.copies import Probe
from ..runs.duplicates import conflict, differing_facts, without_body
from ..runs.lifecycle import keyed
from ..runs.stored import sample_from
from ..samples.model import Sample
from ..samples.parsing import read_body
from ..samples.verdicts import outcome_of
from ..store.bodies import bodies_in
from .drafts import Draft, Spooled
from .parts import Outline, Part


class Content(Struct, frozen=True):
    """What identifies a run that has no id or no timings, in whatever order its rows come."""

    origin: str  # Its header and events. Bodies are left out, since they have many spellings.
    reading: str  # The same place in the same file, whichever score was read as the verdict.
    name: str  # From public facts alone, so it is the same in every ledger and gives nothing away.


def settle(draft: Draft, condition: Condition) -> bool:
    """Numbers attempts, applies the scorer's lists of checks, and drops or refuses repeats.

    Returns whether the run has timings.
    """
    counts: Counter[int] = Counter()
    keys: set[int] = set()  # Hashes only, to stay small. A clash is looked at properly.
    timed = False
    for piece in draft.pieces:
        outline = draft.outline(piece)
        if outline.unnumbered:
            _number(draft, piece, outline, counts)
        for cell, indexes in outline.cells:
            base = hash(cell)
            counts[base] += len(indexes)
            keys.update([base + outline.attempts[index] for index in indexes])
        timed = timed or bool(outline.probes)
    if len(keys) < draft.count:
        _drop_repeats(draft)
    if condition.checks("secondary") or condition.checks("required"):
        _apply_lists(draft, condition)
    return timed


def probes_in(draft: Draft) -> Iterator[Probe]:
    return (probe for piece in draft.pieces for probe in draft.outline(piece).probes)


def events_of(draft: Draft) -> Iterator[SampleRecorded]:
    return (event for part in draft.parts() for event in part.events())


def content_of(draft: Draft, secret: bytes, model: object) -> Content:
    """From the file's own header. `model` is the one that the run will be recorded under."""
    private = public = evidence = outputs = 0
    for part in draft.parts():
        for event, verdict in zip(part.events(), part.stated or part.verdicts, strict=True):
            private += int.from_bytes(blake3(encode(without_body(event)) + verdict).digest(16))
            evidence += crc32(encode(event.key) + event.prompt + event.output)
            outputs += bool(event.output)
            public += crc32(encode((event.key, event.latency, event.time)) + verdict)
    header, condition = draft.header, condition_of(draft.header.condition)
    labels = [header.track, *map(condition.text, ("model", "checkpoint", "adapter"))]
    keys = encode((header.run, header.track, header.purpose, header.expected, str(private)))
    suffix = blake3(encode((labels, public))).hexdigest(4)
    stem = "".join(filter(str.isprintable, labels[1] or header.track or "run"))[:100]
    # A table may have a column of verdicts for each model, and nothing else to tell them apart.
    place = encode((draft.place, evidence, None if outputs else model))
    reading = keyed(secret, draft.file_digest(), place)
    return Content(keyed(secret, keys, condition.canonical), reading, f"{stem}-{suffix}")


def _number(draft: Draft, piece: Spooled, outline: Outline, counts: Counter[int]) -> None:
    if draft.repeated:
        raise BadInput(
            f"{draft.source.name}: the header of run {draft.header.run!r} comes twice, and without "
            "attempt numbers its samples could be repeats. Give each an `attempt`, or remove one."
        )
    unnumbered = set(outline.unnumbered)
    shifts = [
        (index, earlier)
        for cell, indexes in outline.cells
        if (earlier := counts.get(hash(cell)))
        for index in indexes
        if index in unnumbered
    ]
    if shifts:
        part = draft.part(piece)
        for index, earlier in shifts:
            outline.attempts[index] += earlier
            event = decode_as(SampleRecorded, part.samples[index])
            part.samples[index] = encode(structs.replace(event, attempt=outline.attempts[index]))
        draft.rewrite(piece, part)


def _drop_repeats(draft: Draft) -> None:
    first: dict[int, tuple[Spooled, int]] = {}
    # As they were, since rewriting a piece moves its samples.
    originals = [structs.replace(piece) for piece in draft.pieces]
    loaded: tuple[Spooled, Part] | None = None
    for piece, original in zip(draft.pieces, originals, strict=True):
        part, kept = draft.part(piece), list[int]()
        for index, event in enumerate(part.events()):
            there, at = first.setdefault(hash(event.key), (original, index))
            if there is original and at == index:
                kept.append(index)
                continue
            if loaded is None or loaded[0] is not there:
                loaded = there, draft.part(there)
            _check_repeat(draft, loaded[1], at, part, index)
        if len(kept) < piece.count:
            draft.rewrite(piece, part.only(kept))
    draft.pieces = [piece for piece in draft.pieces if piece.count]


def _check_repeat(draft: Draft, earlier: Part, at: int, part: Part, index: int) -> None:
    old, new = (decode_as(SampleRecorded, s) for s in (earlier.samples[at], part.samples[index]))
    differing = differing_facts(old, new, lambda: (whole(earlier, at), whole(part, index)))
    if (earlier.stated or earlier.verdicts)[at] != (part.stated or part.verdicts)[index]:
        differing.append("verdict")
    if None in (read_body(_body(earlier, at)).attempt, read_body(_body(part, index)).attempt):
        differing = differing or ["`attempt`, which one of them leaves out"]
    if differing:
        here, there = (
            draft.source.locate(part.places[index]),
            draft.source.locate(earlier.places[at]),
        )
        raise conflict(new.key, differing, here, f"at {there}")


def whole(part: Part, index: int) -> Sample | None:
    return sample_from(decode_as(SampleRecorded, part.samples[index]), _body(part, index))


def _body(part: Part, index: int) -> bytes:
    packs = (pack for pack in part.packs if pack.first <= index < pack.first + pack.count)
    return next(bodies_in(packs, index, index))


def _apply_lists(draft: Draft, condition: Condition) -> None:
    restated = cache(
        partial(_restated, condition.checks("secondary"), condition.checks("required"))
    )
    for piece in draft.pieces:
        part = draft.part(piece)
        outright = set(part.outright)
        verdicts = [v if i in outright else restated(v) for i, v in enumerate(part.verdicts)]
        if verdicts != part.verdicts:
            stated = part.stated or part.verdicts
            draft.rewrite(piece, structs.replace(part, verdicts=verdicts, stated=stated))


def _restated(secondary: tuple[str, ...], required: tuple[str, ...], state: bytes) -> bytes:
    verdict = decode_as(VerdictRecorded, state)
    return encode(structs.replace(verdict, outcome=outcome_of(verdict.checks, secondary, required)))

"""The parallel half of an import: rows become parts that are parsed, hashed and compressed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec import Struct

from ..errors import BadInput, LedgerError
from ..events import SampleRecorded, decode_samples
from ..gates import language_of
from ..runs.copies import Cell, Probe, probes_in_cell
from ..runs.encoding import Encoder
from ..samples.model import Header, Sample, Step
from ..samples.parsing import parse_record
from ..sources.reader import Block, Place, Row
from ..store.base import Pack
from ..store.bodies import bodies_in, pack

if TYPE_CHECKING:
    from ..scorers import Scorer

# A sample's own `run`, `model`, `checkpoint` and `adapter`.
Selector = tuple[str | None, str | None, str | None, str | None]
_encode_state = msgspec.json.Encoder().encode
_PART_SAMPLES, _PART_BYTES = 8000, 8 << 20


class Outline(Struct, array_like=True):
    """What checking needs to know of a part. Numbers index its samples."""

    attempts: list[int]
    cells: list[tuple[Cell, list[int]]]
    probes: list[Probe]
    unnumbered: list[int]  # Their attempts count from the start of the part, not of the run.


class Part(Struct, array_like=True):
    """Consecutive samples of one run, ready to append."""

    samples: list[bytes]
    verdicts: list[bytes]
    stated: list[bytes] | None  # The file's own verdicts, where a scorer has replaced them.
    packs: list[Pack]
    notes: list[Pack]
    flawed: list[int]
    outright: list[int]  # Verdicts that do not follow from their checks.
    places: list[Place]

    def bodies(self, packs: list[Pack]) -> list[bytes]:
        return list(bodies_in(iter(packs), 0, len(self.samples) - 1))

    def only(self, kept: list[int]) -> Self:
        """The same part with only these samples."""
        new = {old: index for index, old in enumerate(kept)}
        bodies, notes = self.bodies(self.packs), self.bodies(self.notes)
        return type(self)(
            [self.samples[i] for i in kept],
            [self.verdicts[i] for i in kept],
            self.stated and [self.stated[i] for i in kept],
            pack([bodies[i] for i in kept]),
            pack([notes[i] for i in kept]),
            [new[i] for i in self.flawed if i in new],
            [new[i] for i in self.outright if i in new],
            [self.places[i] for i in kept],
        )

    def events(self) -> list[SampleRecorded]:
        return decode_samples(self.samples)


class Piece(Struct, frozen=True):
    """A part and its outline, encoded for the spool."""

    selector: Selector
    count: int
    time: float | None  # Of its first sample.
    scorer_errors: int
    outline: bytes
    part: bytes


class Fault(Struct, frozen=True):
    """Why a file is refused. Without a place, the message names one itself."""

    message: str
    place: Place | None = None


Item = Header | Step | Piece | Fault


def prepare(
    secret: bytes, mapping: Mapping[str, str], scorer: "Scorer | None", block: Block
) -> list[Item]:
    try:
        return list(_items(Encoder(secret), mapping, scorer, block()))
    except LedgerError as error:
        return [Fault(str(error))]


def _items(
    encoder: Encoder, mapping: Mapping[str, str], scorer: "Scorer | None", rows: Iterable[Row]
) -> Iterator[Item]:
    gathered: dict[Selector, list[tuple[Place, Sample, bytes]]] = defaultdict(list)
    count = size = 0
    for place, record in rows:
        try:
            parsed = parse_record(record, mapping) if isinstance(record, bytes | dict) else record
        except BadInput as error:
            yield Fault(str(error), place)
            return
        if isinstance(parsed, tuple):
            sample, body = parsed
            selector = sample.run, sample.model, sample.checkpoint, sample.adapter
            gathered[selector].append((place, sample, body))
            count, size = count + 1, size + len(body)
            if count < _PART_SAMPLES and size < _PART_BYTES:
                continue
        yield from (_piece(encoder, scorer, *each) for each in gathered.items())
        gathered.clear()
        count = size = 0
        if not isinstance(parsed, tuple):
            yield parsed
    yield from (_piece(encoder, scorer, *each) for each in gathered.items())


def _piece(
    encoder: Encoder,
    scorer: "Scorer | None",
    selector: Selector,
    rows: list[tuple[Place, Sample, bytes]],
) -> Piece | Fault:
    cells: dict[Cell, list[int]] = defaultdict(list)
    events: list[SampleRecorded] = []
    unnumbered: list[int] = []
    for index, (place, sample, body) in enumerate(rows):
        cell = cells[sample.task, language_of(sample.language), sample.strategy or ""]
        if (attempt := sample.attempt) is None:
            attempt = len(cell)
            unnumbered.append(index)
        cell.append(index)
        try:
            events.append(encoder.sample(sample, body, attempt))
        except BadInput as error:
            return Fault(str(error), place)

    places, samples, bodies = zip(*rows, strict=True)
    verdicts, stated, notes, errors = list(map(encoder.stated, samples)), None, [], 0
    if scorer:
        judged = scorer.judge(samples)
        errors = sum(verdict.outcome == "error" for verdict in judged)
        stated, (verdicts, notes) = verdicts, encoder.scored(judged)
    part = Part(
        list(map(_encode_state, events)),
        verdicts,
        stated,
        pack(bodies),
        pack(notes),
        [index for index, event in enumerate(events) if not event.clean],
        [index for index, sample in enumerate(samples) if sample.verdict or scorer],
        list(places),
    )
    probes = [probes_in_cell(map(events.__getitem__, indexes)) for indexes in cells.values()]
    outline = Outline(
        [event.attempt for event in events],
        list(cells.items()),
        [probe for probe in probes if probe],
        unnumbered,
    )
    encoded = msgspec.msgpack.encode(outline), msgspec.msgpack.encode(part)
    return Piece(selector, len(rows), events[0].time, errors, *encoded)

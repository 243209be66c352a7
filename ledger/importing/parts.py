"""The parallel half of an import: rows become parts that are parsed, hashed and compressed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec import Struct, structs

from ..errors import BadInput, LedgerError
from ..events import SampleRecorded, decode_samples
from ..runs.copies import Cell, Probe, probes_in_cell
from ..runs.encoding import Encoder
from ..samples.model import Header, Sample, Step
from ..samples.parsing import parse_record
from ..sources.reader import Block, Place, Row
from ..store.base import Pack
from ..store.bodies import PACK_BYTES, bodies_in, pack

if TYPE_CHECKING:
    from ..scorers import Scorer

# A sample's own `run`, `model`, `checkpoint` and `adapter`.
Selector = tuple[str | None, str | None, str | None, str | None]
_encode_state = msgspec.json.Encoder().encode
_UNPARSED = bytes, dict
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
    growing: dict[Selector, _Growing] = defaultdict(lambda: _Growing(encoder, scorer))
    count = size = 0
    for place, record in rows:
        try:
            parsed = parse_record(record, mapping) if isinstance(record, _UNPARSED) else record
            if isinstance(parsed, tuple):
                sample, body = parsed
                selector = sample.run, sample.model, sample.checkpoint, sample.adapter
                growing[selector].add(place, sample, body)
                count, size = count + 1, size + len(body)
                if count < _PART_SAMPLES and size < _PART_BYTES:
                    continue
        except BadInput as error:
            yield Fault(str(error), place)
            return
        yield from (each.piece(selector) for selector, each in growing.items())
        growing.clear()
        count = size = 0
        if not isinstance(parsed, tuple):
            yield parsed
    yield from (each.piece(selector) for selector, each in growing.items())


class _Growing:
    """A part in the making. Each text is hashed and packed while the processor still has it."""

    def __init__(self, encoder: Encoder, scorer: "Scorer | None") -> None:
        self._encoder, self._scorer = encoder, scorer
        self._part = Part([], [], None, [], [], [], [], [])
        self._cells: dict[Cell, list[int]] = defaultdict(list)
        self._events: list[SampleRecorded] = []
        self._unnumbered: list[int] = []
        self._unscored: list[Sample] = []
        self._bodies: list[bytes] = []
        self._size = 0

    def add(self, place: Place, sample: Sample, body: bytes) -> None:
        part, index = self._part, len(self._events)
        event = self._encoder.sample(sample, body, sample.attempt or 0)
        cell = self._cells[event.task, event.language, event.strategy]
        if sample.attempt is None:
            event = structs.replace(event, attempt=len(cell))
            self._unnumbered.append(index)
        cell.append(index)
        self._events.append(event)
        part.places.append(place)
        part.verdicts.append(self._encoder.stated(sample))
        if sample.verdict or self._scorer:
            part.outright.append(index)
            if self._scorer:
                self._unscored.append(sample)
        self._bodies.append(body)
        self._size += len(body)
        if self._size >= PACK_BYTES:
            self._pack()

    def piece(self, selector: Selector) -> Piece:
        self._pack()
        part, events, errors = self._part, self._events, 0
        part.samples = list(map(_encode_state, events))
        part.flawed = [index for index, event in enumerate(events) if not event.clean]
        if self._scorer:
            judged = self._scorer.judge(self._unscored)
            errors = sum(verdict.outcome == "error" for verdict in judged)
            part.stated, (part.verdicts, notes) = part.verdicts, self._encoder.scored(judged)
            part.notes = pack(notes)
        probes = [probes_in_cell(map(events.__getitem__, cell)) for cell in self._cells.values()]
        outline = Outline(
            [event.attempt for event in events],
            list(self._cells.items()),
            [probe for probe in probes if probe],
            self._unnumbered,
        )
        encoded = msgspec.msgpack.encode(outline), msgspec.msgpack.encode(part)
        return Piece(selector, len(events), events[0].time, errors, *encoded)

    def _pack(self) -> None:
        self._part.packs += pack(self._bodies, first=len(self._events) - len(self._bodies))
        self._bodies, self._size = [], 0

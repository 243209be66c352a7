"""Gathers a file's pieces into runs. A flat file has one for each run, model and revision."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import file_digest
from typing import Any, cast

from blake3 import blake3
from msgspec import Struct, structs

from ..codec import encode
from ..conditions import condition_of
from ..errors import BadInput
from ..samples.model import Header, Step
from ..sources.reader import Source
from .parts import Fault, Item, Outline, Part, Piece, Selector
from .spool import Slot, Spool

_SPLITTERS = ("model", "checkpoint", "adapter")


class Spooled(Struct):
    outline: Slot
    part: Slot
    count: int


class Draft(Struct):
    """One run of a file."""

    source: Source
    spool: Spool
    header: Header
    place: int  # Among the file's runs.
    file_digest: Callable[[], bytes]
    pieces: list[Spooled] = []
    repeated: bool = False  # Its header comes more than once.
    template: bool = False  # Samples under its header named runs or models of their own.
    scored: bool = False  # Its verdicts are those of `--scorer`.

    @property
    def count(self) -> int:
        return sum(piece.count for piece in self.pieces)

    def outline(self, piece: Spooled) -> Outline:
        return self.spool.get(piece.outline, Outline)

    def part(self, piece: Spooled) -> Part:
        return self.spool.get(piece.part, Part)

    def parts(self) -> Iterator[Part]:
        return map(self.part, self.pieces)

    def rewrite(self, piece: Spooled, part: Part) -> None:
        piece.part, piece.count = self.spool.put_value(part), len(part.samples)


class File:
    """What has been read of one file."""

    def __init__(self, name: str, spool: Spool) -> None:
        self.name = name
        self.source: Source | None = None
        self.refusal: str | None = None
        self.started: float | None = None
        self.steps: list[Step] = []
        self.track: str | None = None
        self.samples = self.scorer_errors = 0
        self._spool = spool
        self._digest = cache(self._hashed)
        self._header, self._serial = Header(), 0
        self._named: dict[str, Header] = {}
        self._drafts: dict[tuple[object, ...], Draft] = {}
        self._bare: Draft | None = None  # The latest header's own run, until a sample follows.

    def take(self, item: Item) -> None:
        if self.refusal or self.source is None:
            return
        match item:
            case Fault(message, place):
                where = "" if place is None else f"{self.source.locate(place)}: "
                self.refusal = where + message
            case Step():
                self.steps.append(item)
            case Header():
                self._take_header(self.source, item)
            case Piece():
                self.started = self.started or item.time
                self.samples += item.count
                self.scorer_errors += item.scorer_errors
                draft = self._draft(self.source, item.selector)
                spooled = Spooled(
                    self._spool.put(item.outline), self._spool.put(item.part), item.count
                )
                draft.pieces.append(spooled)
                if self._bare and self._bare is not draft and self._covers(item.selector):
                    self._bare.template = True

    def drafts(self) -> list[Draft]:
        """In the file's order, each with a run id of its own or none."""
        drafts = [
            draft
            for draft in self._drafts.values()
            if draft.pieces or not (draft.template or self._idle(draft))
        ]
        shared = Counter(draft.header.run for draft in drafts)
        for draft in drafts:
            if draft.header.run and shared[draft.header.run] > 1:
                labels = map(condition_of(draft.header.condition).text, _SPLITTERS)
                name = "/".join([draft.header.run, *filter(None, labels)])
                draft.header = structs.replace(draft.header, run=name)
        for name, count in Counter(draft.header.run for draft in drafts).items():
            if name and count > 1:
                raise BadInput(f"{count} of its runs would be called {name!r}. Give each a `run`.")
        return drafts

    def _hashed(self) -> bytes:
        assert self.source is not None
        with self.source.path.open("rb") as file:
            return file_digest(file, cast(Any, blake3)).digest()

    def _idle(self, draft: Draft) -> bool:
        """A header in a file of training steps may only be there to name the track."""
        return bool(self.steps) and draft.header.run is None

    def _covers(self, selector: Selector) -> bool:
        """Whether samples with these keys take their header from the latest one."""
        return selector[0] == self._header.run or selector[0] not in self._named

    def _take_header(self, source: Source, header: Header) -> None:
        if encode(header.condition) == encode(self._header.condition):  # Held once for many runs.
            header = structs.replace(header, condition=self._header.condition)
        self.started = self.started or header.started
        self.track = self.track or header.track
        earlier = self._named.setdefault(header.run, header) if header.run else header
        if earlier is not header and _meaning(earlier) != _meaning(header):
            self.refusal = (
                f"{self.name}: run {header.run!r} has two headers that differ. Give each run its "
                "own id."
            )
        self._header, self._serial = header, self._serial + 1
        self._bare = self._draft(source, (None, None, None, None))
        self._bare.repeated = bool(self._bare.pieces)

    def _draft(self, source: Source, selector: Selector) -> Draft:
        run = selector[0] or self._header.run
        header = self._named.get(run or "", self._header)
        own = {name: value for name, value in zip(_SPLITTERS, selector[1:], strict=True) if value}
        if own:
            held = condition_of(header.condition)
            own = {name: value for name, value in own.items() if value != held.text(name)}
        key = (run or self._serial, *own.items())
        if key not in self._drafts:
            if own or run != header.run:
                header = structs.replace(header, run=run, condition={**header.condition, **own})
            self._drafts[key] = Draft(source, self._spool, header, len(self._drafts), self._digest)
        return self._drafts[key]


def _meaning(header: Header) -> tuple[object, ...]:
    bare = structs.replace(header, condition={}, source=None)
    return bare, condition_of(header.condition).canonical

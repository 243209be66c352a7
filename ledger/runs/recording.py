"""A run that is being filled from Python."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct, structs

from .. import streams
from ..aggregates import Run, load_run
from ..codec import encode
from ..conditions import condition_of
from ..errors import BadInput, Conflict, Damaged
from ..events import (
    SAMPLE,
    VERDICT,
    SampleKey,
    SampleRecorded,
    VerdictRecorded,
    decode_as,
    decode_samples,
)
from ..gates import language_of
from ..samples.model import Header, Outcome, Published, Sample
from ..samples.parsing import parse_given
from ..store.batch import Batch
from ..store.bodies import merge_packs, pack
from ..store.commits import Head
from .copies import ANCHORED_TASKS, Cell, draw_of, file_under, index_of, timed
from .duplicates import conflict, differing_facts
from .encoding import Encoder
from .lifecycle import seal_run
from .stored import sample_event, verdict_event, whole_sample

if TYPE_CHECKING:
    from ..handle import Ledger
    from ..scorers import Scorer

_MERGE_EVERY = 128


class Added(Struct, frozen=True):
    attempt: int
    outcome: Outcome
    correct: bool
    new: bool  # False if the run held this very sample already.


class _Entry(Struct, frozen=True):
    """A sample made ready outside the lock."""

    sample: Sample
    body: bytes
    event: SampleRecorded
    verdict: bytes
    note: bytes


class Recording:
    """What `Ledger.run` returns. Its methods are safe from threads."""

    def __init__(self, ledger: "Ledger", run: Run, header: Header, scorer: "Scorer | None") -> None:
        self.id = run.opened.run
        self._ledger, self._run, self._scorer = ledger, run, scorer
        condition = condition_of(header.condition)
        self._checks = condition.checks("secondary"), condition.checks("required")
        self._versions: dict[SampleKey, int] = {}
        self._cells: Counter[Cell] = Counter()
        self._seen: Head | None = None
        self._merged = 0
        self._anchored: set[str] = set()
        with ledger.batch() as batch:
            self._catch_up(batch)
        self.resumed = bool(self._versions)

    @property
    def held(self) -> set[tuple[str, str | None, str | None, int]]:
        """The (task, language, strategy, attempt) of each sample that the run holds."""
        with self._ledger.batch() as batch:
            self._catch_up(batch)
            return {(t, lang or None, s or None, n) for t, lang, s, n in self._versions}

    def holds(
        self,
        task: str | int,
        language: str | None = None,
        strategy: str | None = None,
        attempt: int = 0,
    ) -> bool:
        """Whether the run held this sample when it was opened or last written to."""
        return (str(task), language_of(language), strategy or "", attempt) in self._versions

    @property
    def sealed(self) -> bool:
        return self._run.sealed is not None

    def add(self, task: str | int, **fields: Any) -> Added:
        """Records one sample, given by the keys of the native format. Durable on return."""
        return self._add([{"task": task, **fields}])[0]

    def add_many(self, samples: Iterable[Mapping[str, Any]]) -> list[Added]:
        """Like `add`, with one sync for each thousand samples."""
        added: list[Added] = []
        records = map(dict, samples)
        while some := list(islice(records, 1000)):
            added += self._add(some)
        return added

    def seal(self, *, cancelled: bool = False, published: Sequence[Published] = ()) -> None:
        """Seals the run whatever it holds. Sealing it again does nothing."""
        with self._ledger.batch() as batch:
            self._catch_up(batch)
            if not self.sealed:
                sealed = seal_run(batch, self._run, cancelled=cancelled, published=published)
                self._merge()
                batch.commit()
                self._run = sealed

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        if kind is None:
            expected = self._run.opened.expected or 0
            if len(self._versions) >= expected or len(self.held) >= expected:
                self.seal()

    def _add(self, records: list[dict[str, Any]]) -> list[Added]:
        entries = self._prepare(records)
        with self._ledger.batch() as batch:
            self._catch_up(batch)
            fresh: dict[SampleKey, _Entry] = {}
            cells: dict[Cell, int] = defaultdict(int)
            added = [self._admit(entry, fresh, cells) for entry in entries]
            if fresh:
                self._write(batch, list(fresh.values()))
        return added

    def _prepare(self, records: list[dict[str, Any]]) -> list[_Entry]:
        parsed = [self._parse(record) for record in records]
        samples = [sample for sample, _ in parsed]
        encoder = Encoder(self._ledger.store.identity.secret)
        events = [encoder.sample(s, body, s.attempt or 0) for s, body in parsed]
        if self._scorer:
            verdicts, notes = encoder.scored(self._scorer.judge(samples))
        else:
            verdicts = [encoder.stated(sample, *self._checks) for sample in samples]
            notes = [b""] * len(samples)
        rows = zip(parsed, events, verdicts, notes, strict=True)
        return [_Entry(*pair, event, verdict, note) for pair, event, verdict, note in rows]

    def _parse(self, record: dict[str, Any]) -> tuple[Sample, bytes]:
        try:
            parsed = parse_given(record)
            if isinstance(parsed, Header):
                raise BadInput("the sample has no task. Give it one.")
            for name in ("run", "model", "checkpoint", "adapter"):
                given = getattr(parsed[0], name)
                if given is not None and given != getattr(self._run.opened, name):
                    raise BadInput(
                        f"the sample's {name}, {given!r}, is not the run's. Open another."
                    )
            if parsed[0].attempt is None and self.resumed:
                raise BadInput("it was resumed, so each sample needs an explicit `attempt`.")
        except BadInput as error:
            raise BadInput(f"run {self.id!r}: {error}") from None
        return parsed

    def _admit(
        self, entry: _Entry, fresh: dict[SampleKey, _Entry], cells: dict[Cell, int]
    ) -> Added:
        event, cell = entry.event, entry.event.key[:3]
        if entry.sample.attempt is None:
            keys = ((*cell, number) for number in count(self._cells[cell] + cells[cell]))
            free = next(key for key in keys if key not in self._versions and key not in fresh)
            event = structs.replace(event, attempt=free[3])
            entry = structs.replace(entry, event=event)
        verdict = decode_as(VerdictRecorded, entry.verdict)
        new = event.key not in self._versions and event.key not in fresh
        if not new:
            verdict = self._same_as_held(entry, verdict, fresh.get(event.key))
        elif self.sealed:
            raise Conflict(f"run {self.id!r} is sealed, and takes no more. Open a new run.")
        else:
            fresh[event.key] = entry
            cells[cell] += 1
        return Added(event.attempt, verdict.outcome, verdict.outcome == "pass" and event.clean, new)

    def _same_as_held(
        self, entry: _Entry, verdict: VerdictRecorded, twin: _Entry | None
    ) -> VerdictRecorded:
        """Refuses unless the sample repeats the one under its key. Returns that one's verdict."""
        store, number, key = self._ledger.store, self._run.number, entry.event.key
        if twin:
            event, sample, held = twin.event, twin.sample, decode_as(VerdictRecorded, twin.verdict)
        else:
            event = sample_event(store, number, self._versions[key])
            sample = whole_sample(store, number, self._versions[key], event)
            held = verdict_event(store, number, self._versions[key])
        differing = differing_facts(event, entry.event, lambda: (sample, entry.sample))
        if held != verdict and not self._scorer:
            differing.append("verdict")
        if differing:
            there = "earlier in this call" if twin else f"its sample {self._versions[key]}"
            raise conflict(key, differing, f"run {self.id!r}", there)
        return held

    def _write(self, batch: Batch, entries: list[_Entry]) -> None:
        number, held = self._run.number, len(self._versions)
        states = [encode(entry.event) for entry in entries]
        bodies, notes = pack([e.body for e in entries]), pack([e.note for e in entries])
        batch.append(streams.samples(number), SAMPLE, states, bodies, held)
        batch.append(streams.verdicts(number), VERDICT, [e.verdict for e in entries], notes, held)
        if len(self._anchored) < ANCHORED_TASKS:  # A run that is never sealed has copies too.
            firsts = {e.event.task: e.event for e in reversed(entries) if timed(e.event)}
            for task in [task for task in firsts if task not in self._anchored][:ANCHORED_TASKS]:
                file_under(batch, self._run.opened, [index_of(draw_of(firsts[task]))])
                self._anchored.add(task)
        if held - self._merged >= _MERGE_EVERY:
            self._merge()
        batch.commit()
        self._remember([entry.event for entry in entries])
        self._seen = batch.head

    def _catch_up(self, batch: Batch) -> None:
        """Learns what other writers have done to the run."""
        if batch.head == self._seen:
            return
        run = load_run(batch, self.id)
        if run is None or run.number != self._run.number:
            raise Conflict(f"run {self.id!r} was retracted. Open it again to start afresh.")
        stream = streams.samples(run.number)
        while states := batch.store.states(
            stream, SAMPLE, len(self._versions) + 1, len(self._versions) + 10_000
        ):
            self._remember(decode_samples(states))
        if self._seen is None:
            self._merged = max(0, len(self._versions) - _MERGE_EVERY)
        self._run, self._seen = run, batch.head

    def _remember(self, events: list[SampleRecorded]) -> None:
        for version, event in enumerate(events, len(self._versions) + 1):
            if self._versions.setdefault(event.key, version) != version:
                raise Damaged(f"run {self.id!r} holds one key twice")
            self._cells[event.key[:3]] += 1

    def _merge(self) -> None:
        stream, held = streams.samples(self._run.number), len(self._versions)
        merge_packs(self._ledger.store, stream, self._merged + 1, held)
        self._merged = held

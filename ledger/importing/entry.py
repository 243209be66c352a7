"""One run on its way from the spool into the ledger."""

from collections.abc import Iterator
from itertools import chain, count
from typing import TYPE_CHECKING

from blake3 import blake3
from msgspec import Struct, structs

from .. import streams
from ..aggregates import Run, filed_under, load_rescore, load_run
from ..conditions import condition_of
from ..events import SAMPLE, VERDICT, RescoreStarted
from ..rescoring import writer
from ..runs.copies import anchors_of, find_original, standing_runs
from ..runs.lifecycle import check_open, declare_scorer, open_run, opening, seal_run
from ..runs.starting import store_scorer
from ..runs.summary import Summary
from ..samples.model import Header
from ..store.batch import Batch
from ..store.commits import framed
from .drafts import Draft, Spooled
from .reconciling import Opinion, reconcile, same_details
from .settling import Content, content_of, events_of, probes_in, settle

if TYPE_CHECKING:
    from ..scorers import Scorer


class ImportedRun(Struct, frozen=True):
    run: str
    samples: int
    added: int
    file: str
    track: str
    condition: int | None
    sealed: bool
    incomplete: bool
    copy_of: str | None
    rescore: str | None  # The second opinion that the file's verdicts became.


class Entry:
    """Checked when it is made, which writes nothing. `advance` then writes it."""

    def __init__(self, view: Batch, draft: Draft, header: Header, scorer: "Scorer | None") -> None:
        self._draft, self._header, self._scorer = draft, header, scorer
        self._timed = settle(draft, condition_of(header.condition))
        identified = draft.header.run and self._timed
        self.content = (
            None
            if identified
            else content_of(draft, view.store.identity.secret, header.condition.get("model"))
        )
        self._added = 0
        self._rescore: str | None = None
        self._plan(view)

    def advance(self, batch: Batch) -> ImportedRun | None:
        """Writes as much as the batch has room for. Returns the result once all is written."""
        if self._state(batch) != self._planned_for:  # Another writer has been at this run.
            batch.commit()
            self._plan(batch)
        run = self._run = self._run or self._open(batch)
        while self._pending:
            if batch.full:
                self._planned_for = self._state(batch)
                return None
            self._append(batch, run, self._pending.pop())
        header = self._header
        if header.finished and not run.sealed and self._may_seal(batch, run):
            run = seal_run(
                batch, run, self._summary, cancelled=header.cancelled, published=header.published
            )
        if self._opinion:
            self._rescore = self._record_opinion(batch, run, self._opinion)
        return self._result(run)

    def _plan(self, batch: Batch) -> None:
        event = opening(batch.store.identity.secret, self._name(batch), self._header)
        self._event = structs.replace(event, origin=self.content.origin) if self.content else event
        self._run = load_run(batch, event.run)
        self._planned_for = self._state(batch)
        self._pending = self._draft.pieces[::-1]  # The next is last.
        self._covers, self._opinion = True, None
        self._summary: Summary | None = None
        if self._run is None:
            check_open(batch, event)
        else:
            difference = reconcile(batch.store, self._run, self._draft, self._header, event)
            self._pending, self._covers = difference.fresh[::-1], difference.covers
            self._opinion = difference.opinion

    def _name(self, batch: Batch) -> str:
        if self._header.run or not self.content:
            return self._header.run or ""
        same_file = standing_runs(batch, streams.content(self.content.reading))
        for held in self._with_same_content(batch, self.content, same_file):
            if held.opened.run.startswith(self.content.name):
                return held.opened.run
        for held in same_file:
            if not held.copy_of:
                return held.opened.run
        names = (self.content.name + (f"-{n}" if n > 1 else "") for n in count(1))
        return next(name for name in names if load_run(batch, name) is None)

    def _with_same_content(
        self, batch: Batch, content: Content, same_file: list[Run]
    ) -> Iterator[Run]:
        """`origin` leaves out tool calls and metadata, which may be all that tells runs apart."""
        for held in standing_runs(batch, streams.content(content.origin)):
            batch.commit()  # The held run may still be in it.
            if held in same_file or same_details(batch.store, held, self._draft):
                yield held

    def _state(self, batch: Batch) -> tuple[int, int]:
        """Moves whenever the run is opened, filled, sealed or retracted."""
        held = batch.length(streams.samples(self._run.number)) if self._run else 0
        return batch.length(streams.run(self._event.run)), held

    def _open(self, batch: Batch) -> Run:
        indexes: list[str] = []
        copy_of = None
        if content := self.content:
            indexes += streams.content(content.origin), streams.content(content.reading)
            same_file = standing_runs(batch, streams.content(content.reading))
            renamed = chain(self._with_same_content(batch, content, same_file), same_file)
            copy_of = next((run.opened.run for run in renamed), None)
        if self._timed and not copy_of:
            draft, event = self._draft, self._event
            copy_of = find_original(batch, event, probes_in(draft), lambda: events_of(draft))
            indexes += [] if copy_of else anchors_of(batch, event, probes_in(draft))
        store_scorer(batch, self._scorer)
        self._summary = Summary()
        return open_run(batch, structs.replace(self._event, copy_of=copy_of), self._header, indexes)

    def _append(self, batch: Batch, run: Run, piece: Spooled) -> None:
        part = self._draft.part(piece)
        held = self._summary.samples if self._summary else None
        batch.append(streams.samples(run.number), SAMPLE, part.samples, part.packs, held)
        batch.append(streams.verdicts(run.number), VERDICT, part.verdicts, part.notes, held)
        self._added += piece.count
        if self._summary:
            self._summary.add(part.samples, part.verdicts, part.flawed)

    def _may_seal(self, batch: Batch, run: Run) -> bool:
        """A file that is one shard of an open run does not end it early."""
        held = batch.length(streams.samples(run.number))
        return self._covers or held >= (run.opened.expected or held + 1)

    def _record_opinion(self, batch: Batch, run: Run, opinion: Opinion) -> str:
        scorer = condition_of({"scorer": opinion.scorer or "unnamed"})
        # A scorer of ours is its hash. A harness can grade twice under one name, and differ.
        verdicts = b"" if self._scorer else framed(opinion.states)
        index = streams.content(
            blake3(f"{run.number} {scorer.scorer_hash}".encode() + verdicts).hexdigest(12)
        )
        earlier = (load_rescore(batch, event.rescore) for event in filed_under(batch, index))
        rescore = next(filter(None, earlier), None)
        if rescore is None:
            store_scorer(batch, self._scorer)
            declare_scorer(batch, scorer)
            event = RescoreStarted(
                track=run.opened.track,
                rescore="",
                scorer=scorer.scorer_hash or "",
                scorer_name=scorer.scorer_name,
                runs=((run.number, len(opinion.states)),),
            )
            rescore = writer.start(batch, event, f"imported from {self._draft.source.name}", index)
        if not rescore.finished:
            for start in range(0, len(opinion.states), 10_000):
                some = slice(start, start + 10_000)
                writer.append(
                    batch, rescore, run.number, start + 1, opinion.states[some], opinion.notes[some]
                )
                batch.commit()
            writer.finish(batch, rescore)
        return rescore.started.rescore

    def _result(self, run: Run) -> ImportedRun:
        opened, sealed = run.opened, run.sealed
        return ImportedRun(
            run=opened.run,
            samples=self._draft.count,
            added=self._added,
            file=self._draft.source.name,
            track=opened.track,
            condition=opened.condition,
            sealed=sealed is not None,
            incomplete=sealed is not None and opened.expected not in (None, sealed.samples),
            copy_of=run.copy_of,
            rescore=self._rescore,
        )

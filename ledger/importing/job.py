"""An import from start to end. A file is checked whole before any of it is written."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING

from msgspec import Struct

from .. import sources
from ..errors import BadInput, Conflict
from ..handle import Ledger
from ..runs.lifecycle import DEFAULT_TRACK, check_name
from ..runs.starting import scored_by
from ..sources.reader import ReadOptions, Source
from ..store.batch import Batch
from ..training import Steps
from .drafts import File
from .entry import Entry, ImportedRun
from .overrides import Overrides
from .reading import in_order, read_files
from .spool import Spool

if TYPE_CHECKING:
    from ..scorers import Scorer


RECORDING = "Recording"


class Refusal(Struct, frozen=True):
    file: str
    error: str


class Outcome(Struct):
    runs: list[ImportedRun] = []
    files: list[str] = []  # In the order in which they were imported.
    refused: list[Refusal] = []
    steps: int = 0


class _CreatedElsewhere(Exception):
    """Another process created the ledger, with its own secret, while we were hashing with ours."""


def run_import(
    ledger: Ledger,
    paths: Sequence[str | Path],
    options: ReadOptions,
    overrides: Overrides,
    scorer: "Scorer | None" = None,
    jobs: int | None = None,
) -> Outcome:
    names = sources.find_files(paths, options)
    with TemporaryDirectory(prefix="evalledger-") as scratch:

        @cache  # Standard input cannot be read a second time.
        def opened(name: str) -> Source:
            return sources.open_source(name, options, Path(mkdtemp(dir=scratch)))

        while True:
            ledger.store.look_again()
            with closing(Spool()) as spool, suppress(_CreatedElsewhere):
                job = _Job(ledger, overrides, scorer)
                files = [File(name, spool) for name in names]
                read_files(files, opened, options, scorer, jobs, job.secret, ledger.progress)
                return job.record(in_order(files))


class _Job:
    def __init__(self, ledger: Ledger, overrides: Overrides, scorer: "Scorer | None") -> None:
        self.secret = ledger.store.identity.secret
        self._ledger, self._overrides, self._scorer = ledger, overrides, scorer
        self._outcome = Outcome()
        self._done = self._total = 0

    def record(self, files: list[File]) -> Outcome:
        self._total = sum(file.samples for file in files)
        for file in files:
            try:
                self._write(file, self._check(file))
                self._outcome.files.append(file.name)
            except (BadInput, Conflict) as error:
                message = str(error) if file.name in str(error) else f"{file.name}: {error}"
                self._outcome.refused.append(Refusal(file.name, message))
        return self._outcome

    def _check(self, file: File) -> deque[Entry]:
        if file.refusal:
            raise BadInput(file.refusal)
        drafts, scorer = file.drafts(), self._scorer
        if not drafts and not file.steps:
            raise BadInput("it holds no run and no sample. Check that it is the file you meant.")
        if scorer and file.samples and file.scorer_errors == file.samples:
            part = next(part for draft in drafts for part in draft.parts())
            first = part.bodies(part.notes)[0].decode()
            raise BadInput(f"{scorer.name} gave an error on every sample. The first: {first}")
        if self._overrides.run and len(drafts) > 1:
            raise BadInput(f"it holds {len(drafts)} runs, and --run names one. Leave out --run.")
        view, entries = Batch(self._ledger.store), deque[Entry]()
        declared: dict[str, object] = {}
        self._same_secret()
        for draft in drafts:
            draft.scored = scorer is not None
            header = scored_by(self._overrides.apply(draft.header), scorer)
            entries.append(entry := Entry(view, draft, header, scorer))
            if entry.content and not header.run:
                keys = header.exchangeable, header.rigged  # All that `origin` leaves out of it.
                if declared.setdefault(entry.content.origin, keys) != keys:
                    raise BadInput(
                        "two runs without an id have equal samples under headers that differ. "
                        "Give each header a `run`."
                    )
        if file.steps:
            self._steps(file).fresh(view.store, file.steps)
        return entries

    def _write(self, file: File, entries: deque[Entry]) -> None:
        while entries:  # Each turn is short, so other writers get theirs in between.
            with self._ledger.batch() as batch:
                self._same_secret()
                while entries and not batch.full and (result := entries[0].advance(batch)):
                    entries.popleft()
                    self._outcome.runs.append(result)
                    self._done += result.samples
            self._ledger.progress(RECORDING, self._done, self._total)
        if file.steps:
            with self._ledger.batch() as batch:
                self._outcome.steps += self._steps(file).record(batch, file.steps)

    def _steps(self, file: File) -> Steps:
        return Steps(check_name("track", self._overrides.track or file.track or DEFAULT_TRACK))

    def _same_secret(self) -> None:
        if self._ledger.store.identity.secret != self.secret:
            raise _CreatedElsewhere

"""One Inspect task as a run that is being filled. All of its work is done in one thread."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import BadInput
from ..handle import Ledger
from ..importing.job import run_import
from ..importing.overrides import Overrides
from ..runs.recording import Recording
from ..runs.starting import start
from ..samples.model import Header
from ..sources.inspect_header import header_of
from ..sources.inspect_sample import record_of, scores_of
from ..sources.reader import ReadOptions

_BATCH = 64
_WAITING = 256  # Unscored samples kept while the header is unknown. The log has any others.


class LiveRun:
    def __init__(self, location: str | None, log: dict[str, Any]) -> None:
        """`log` is Inspect's log as it is at the start."""
        self._location, self._log = location, log
        self._thread = ThreadPoolExecutor(1, "evalledger")
        self._queue: deque[Callable[[], bytes]] = deque()
        self._waiting: list[bytes] = []
        self._ledger: Ledger | None = None
        self._opened: tuple[Recording, Header] | None = None
        self._trouble: Exception | None = None
        self._told = False

    def add(self, sample: Callable[[], bytes]) -> None:
        """Returns at once. `sample` gives the JSON that the log will hold."""
        self._queue.append(sample)
        self._thread.submit(self._drain)

    def new_trouble(self) -> Exception | None:
        """Why a sample was first missed. It is told once."""
        if self._trouble is None or self._told:
            return None
        self._told = True
        return self._trouble

    def finish(self, log: str) -> Future[None]:
        """Adds what was missed or reused from the finished log, and seals the run."""
        done = self._thread.submit(self._finish, log)
        self._thread.shutdown(wait=False)
        return done

    def _drain(self) -> None:
        while self._queue:
            samples = [self._queue.popleft() for _ in range(min(_BATCH, len(self._queue)))]
            try:
                self._record([sample() for sample in samples])
            except Exception as error:  # The eval must go on, and its log will supply these.
                self._trouble = self._trouble or error

    def _record(self, texts: list[bytes]) -> None:
        texts, self._waiting = self._waiting + texts, []
        if self._opened is None:
            # Only a scored sample tells which of a scorer's values decides, and who graded.
            scores = list(map(scores_of, texts))
            if not any(scores) and self._log["eval"].get("scorers"):
                self._waiting = texts[:_WAITING]
                return
            header = header_of(self._log, scores)
            keys = set(Header.__struct_fields__)
            self._opened = start(self._connected(), header.run or "", header, keys, None), header
        recording, header = self._opened
        primary, model = next(iter(header.scores), None), header.condition.get("model")
        recording.add_many([record_of(text, primary, model) for text in texts])

    def _finish(self, location: str) -> None:
        with self._connected() as ledger, _local(location) as log:
            refusal = _imported(ledger, log)
            recording = self._opened and self._opened[0]
            if (
                refusal
                and recording
                and not recording.sealed
                and _can_replace(ledger, recording, log)
            ):
                _replace(ledger, recording, log)
            elif refusal:
                raise BadInput(refusal)
            elif recording:  # Still open only if Inspect was told to log no samples.
                recording.seal()

    def _connected(self) -> Ledger:
        self._ledger = self._ledger or Ledger(self._location)
        return self._ledger


def _imported(ledger: Ledger, log: Path) -> str | None:
    """Returns why the log was refused, if it was."""
    outcome = run_import(ledger, [log], ReadOptions("inspect"), Overrides(), jobs=1)
    return outcome.refused[0].error if outcome.refused else None


def _can_replace(ledger: Ledger, recording: Recording, log: Path) -> bool:
    with ledger.rehearsal() as trial:
        return _replace(trial, recording, log) is None


def _replace(ledger: Ledger, recording: Recording, log: Path) -> str | None:
    """A task can grow, or run a sample again, after we have recorded it. Its log then stands."""
    ledger.retract(recording.id, reason="Inspect's finished log differs from what it sent live")
    return _imported(ledger, log)


@contextmanager
def _local(location: str) -> Generator[Path]:
    if "://" not in location:
        yield Path(location)
        return
    with TemporaryDirectory(prefix="evalledger-") as folder:
        files, name = import_module("fsspec").url_to_fs(location)  # It comes with Inspect.
        copy = Path(folder, Path(name).name)
        files.get_file(name, str(copy))
        yield copy

"""The `Ledger` that users open. What writes is imported on first use, so reads start fast."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from msgspec import Struct, ValidationError, convert

from . import streams
from .errors import BadInput
from .events import GateDeclared, Retracted
from .gates import RULES, Gate
from .progress import Progress, silent
from .samples.model import Purpose, Step
from .store import open_store
from .store.base import Store
from .store.batch import Batch
from .store.commits import Head, head_of

if TYPE_CHECKING:
    from .gate_file import GateLike
    from .runs.recording import Recording
    from .scorers import Scorer
    from .training import Steps


class Closeable(Protocol):
    def close(self) -> None: ...


class GateSet(Struct, frozen=True):
    track: str
    gate: Gate
    added: bool  # False if it repeats the current gate.
    same_gate: bool  # It repeats the current gate or appends problems, so progress is kept.


class Sealed(Struct, frozen=True):
    run: str
    samples: int
    expected: int | None
    incomplete: bool
    copy_of: str | None
    added: bool  # False if it was sealed already.


class Ledger:
    """A SQLite path or a PostgreSQL URL. The default is `$EVALLEDGER`, then `./evalledger.db`.

    The first write creates the ledger. `timeout` is how many seconds a write waits for its turn.
    """

    def __init__(
        self,
        location: str | Path | Store | None = None,
        *,
        timeout: float | None = None,
        progress: Progress = silent,
    ) -> None:
        location = location or os.environ.get("EVALLEDGER") or "evalledger.db"
        if not isinstance(location, Store):
            location = open_store(location, timeout)
        self.store = location
        self.progress = progress
        self.attached: dict[str, Closeable] = {}  # Projections keep their cache open here.
        self._steps: dict[str, Steps] = {}

    @property
    def head(self) -> Head:
        self.store.require()
        return head_of(self.store)

    def run(
        self,
        run: str,
        *,
        track: str | None = None,
        condition: Mapping[str, Any] | None = None,
        expected: int | None = None,
        exchangeable: bool | None = None,
        purpose: Purpose | None = None,
        rigged: str | None = None,
        scorer: "str | Callable[..., Any] | Scorer | None" = None,
        params: Mapping[str, Any] | None = None,
    ) -> "Recording":
        """Opens a run, or resumes it. With `scorer`, each sample is scored as it is added."""
        from .runs.starting import optional_scorer, start
        from .samples.parsing import parse_header

        keys = {
            "track": track,
            "condition": condition,
            "expected": expected,
            "exchangeable": exchangeable,
            "purpose": purpose,
            "rigged": rigged,
        }
        given = {key: value for key, value in keys.items() if value is not None}
        scorer = optional_scorer(scorer, params)
        return start(self, run, parse_header({"condition": {}, **given}), set(given), scorer)

    def set_gate(self, gate: "GateLike", *, track: str | None = None) -> GateSet:
        """Declares a gate, from a TOML file, a mapping of its keys, or a `Gate`."""
        from .aggregates import load_track
        from .gate_file import read_gate

        gate, track = read_gate(gate), self._track_to_write(track)
        with self.batch() as batch:
            current = load_track(batch, track).gate
            same = current is not None and gate.extends(current.gate)
            added = not (current and same and gate.size == current.gate.size)
            if added:
                batch.link(GateDeclared(track=track, gate=gate, rules=RULES), streams.gates(track))
        return GateSet(track, gate, added, same)

    def seal(self, run: str) -> Sealed:
        """Seals a run, also one that is short of its expected count."""
        from .runs.lifecycle import need_run, seal_run

        self.store.require()
        with self.batch() as batch:
            held = need_run(batch, run)
            sealed = held if held.sealed else seal_run(batch, held)
        count, expected = sealed.sealed.samples if sealed.sealed else 0, held.opened.expected
        incomplete = expected not in (None, count)
        return Sealed(run, count, expected, incomplete, sealed.copy_of, not held.sealed)

    def retract(self, name: str, *, reason: str) -> Retracted:
        """Appends the undoing of a mistaken run or re-score."""
        from .runs.lifecycle import retract

        self.store.require()
        with self.batch() as batch:
            return retract(batch, name, reason)

    def step(
        self,
        step: int,
        metrics: Mapping[str, float] | None = None,
        *,
        track: str | None = None,
        checkpoint: str | Sequence[str] = (),
        **fields: Any,
    ) -> bool:
        """Records a training step; `fields` are the rest of `Step`. False if it was held."""
        from .codec import decode, encode
        from .errors import suggest
        from .training import Steps

        for name in fields.keys() - Step.__struct_fields__:
            raise BadInput(f"a step has no {name!r}. {suggest(name, Step.__struct_fields__)}")
        for name in ("tasks", "replayed"):
            if fields.get(name) is not None:
                fields[name] = [str(task) for task in fields[name]]
        checkpoints = [checkpoint] if isinstance(checkpoint, str) else checkpoint
        record = {"step": step, "metrics": dict(metrics or {}), "checkpoints": checkpoints}
        record = decode(encode(record | fields))
        record["metrics"] = {k: v for k, v in record["metrics"].items() if v is not None}
        for name, value in record["metrics"].items():
            if type(value) not in (int, float):
                raise BadInput(f"step {step!r}: the metric {name!r} is no number. Correct it.")
        try:
            checked = convert(record, Step)
        except ValidationError as error:
            raise BadInput(f"step {step!r}: {error}. Correct that value.") from None
        track = self._track_to_write(track)
        with self.batch() as batch:
            return bool(self._steps.setdefault(track, Steps(track)).record(batch, [checked]))

    def tracks(self) -> list[str]:
        """The names of the tracks that hold a gate, a run or a training step."""
        found = self.store.streams(streams.TRACK) + self.store.streams(streams.STEPS)
        return sorted({stream.partition("/")[2] for stream in found})

    @contextmanager
    def batch(self) -> Generator[Batch]:
        """Waits for the turn to write, and commits what was added unless the block raises."""
        with self.store.turn():
            batch = Batch(self.store)
            yield batch
            batch.commit()

    @contextmanager
    def rehearsal(self) -> Generator["Ledger"]:
        """A ledger that starts as this one, and whose writes are thrown away."""
        from tempfile import TemporaryDirectory

        from .store.overlay import Overlay

        with TemporaryDirectory(prefix="evalledger-") as folder, self.store.snapshot() as real:
            overlay = Overlay(real, Path(folder))
            with closing(Ledger(overlay, progress=self.progress)) as ledger:
                yield ledger

    def close(self) -> None:
        while self.attached:
            self.attached.popitem()[1].close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _track_to_write(self, track: str | None) -> str:
        from .runs.lifecycle import DEFAULT_TRACK, check_name

        if track is not None:
            return check_name("track", track)
        self.store.look_again()
        tracks = self.tracks()
        if len(tracks) > 1:
            raise BadInput(f"the ledger has several tracks: {', '.join(tracks)}. Give --track.")
        return tracks[0] if tracks else DEFAULT_TRACK

"""`import`, with what it did to conditions and frontiers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ...ledger.importing.entry import ImportedRun
from ...ledger.importing.job import Refusal, run_import
from ...ledger.importing.overrides import Overrides
from ...ledger.runs.starting import optional_scorer
from ...ledger.samples.model import Purpose
from ...ledger.sources.reader import ReadOptions
from ..cache.file import views
from ..cache.shadow import shadowing
from ..folds.gate import Frontier
from ..gating.changes import ConditionChange, condition_changes
from ..gating.standing import frontier

if TYPE_CHECKING:
    from ...ledger.scorers import Scorer


class Effect(Struct, frozen=True):
    """What an import did to one track."""

    track: str
    conditions: list[ConditionChange]  # Those that it started.
    frontier_before: int | None  # None on a track without a gate.
    frontier: Frontier | None


class Imported(Struct, frozen=True):
    runs: list[ImportedRun]
    files: list[str]  # In the order in which they were imported.
    refused: list[Refusal]
    steps: int
    effects: list[Effect]
    dry_run: bool


class ImportRefused(BadInput):
    """Some files were refused, and added nothing. `result` tells what the others added."""

    def __init__(self, result: Imported) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "\n".join(refusal.error for refusal in self.result.refused)


def import_files(
    ledger: Ledger,
    paths: str | Path | Sequence[str | Path],
    *,
    format: str | None = None,
    track: str | None = None,
    run: str | None = None,
    purpose: Purpose | None = None,
    rigged: str | None = None,
    condition: Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    primary: str | None = None,
    encoding: str | None = None,
    scorer: "str | Callable[..., Any] | Scorer | None" = None,
    params: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    dry_run: bool = False,
) -> Imported:
    """Imports files and folders. `condition` is `--set`, and `mapping` is `--map`."""
    paths = [paths] if isinstance(paths, str | Path) else paths
    options = ReadOptions(format, primary, dict(mapping or {}), encoding)
    overrides = Overrides.checked(condition, track=track, run=run, purpose=purpose, rigged=rigged)
    scorer = optional_scorer(scorer, params)
    ledger.store.look_again()
    with ledger.rehearsal() if dry_run else nullcontext(ledger) as target:
        store = target.store
        gated = [stream.partition("/")[2] for stream in store.streams(streams.gates(""))]
        before = {name: frontier(target, name).frontier for name in gated if track in (None, name)}
        position = target.head.position if store.exists else 0
        with shadowing(target):
            outcome = run_import(target, paths, options, overrides, scorer, jobs)
        tracks = dict.fromkeys(each.track for each in outcome.runs)
        effects = [_effect(target, name, position, before.get(name)) for name in tracks]
    result = Imported(outcome.runs, outcome.files, outcome.refused, outcome.steps, effects, dry_run)
    if result.refused:
        raise ImportRefused(result)
    return result


def _effect(ledger: Ledger, track: str, position: int, before: int | None) -> Effect:
    with views(ledger) as cached:
        sql = "SELECT condition FROM run_states WHERE number > ? AND +track = ?"
        new = (number for (number,) in cached.db.execute(sql, (position, track)))
        started = [c for c in condition_changes(cached, track, new) if c.position > position]
        return Effect(track, started, before, None if before is None else frontier(ledger, track))

"""`runs` and `conditions`."""

from typing import Any

from msgspec import Struct

from ...ledger.handle import Ledger
from ...ledger.runs.stored import condition_fields, signature_of
from ..cache.file import views
from ..folds.catalog import RunState, TrackState
from ..gating.changes import condition_changes


class ListedRun(Struct, frozen=True):
    run: str
    track: str
    purpose: str
    condition: int | None
    model: str | None
    checkpoint: str | None
    scorer: str | None
    samples: int
    correct: int
    expected: int | None
    sealed: bool
    incomplete: bool
    cancelled: bool
    retracted: bool
    superseded: bool
    copy_of: str | None
    reused: int
    position: int
    time: float


class Runs(Struct, frozen=True):
    runs: list[ListedRun]


class ListedCondition(Struct, frozen=True):
    track: str
    condition: int
    signature: str
    fields: dict[str, Any]
    changed: list[str]
    changes: dict[str, tuple[Any, Any]]  # Each changed field, before and after.
    revision_only: bool
    runs: list[str]
    position: int


class Conditions(Struct, frozen=True):
    conditions: list[ListedCondition]


def runs(ledger: Ledger, track: str | None = None) -> Runs:
    """Every run in the order of its opening, copies and retracted ones too."""
    with views(ledger) as cached:
        tracks, totals = {each.name: each for each in cached.tracks(track)}, cached.totals()
        return Runs(
            [
                listed(run, tracks[run.opened.track], totals.get(run.number, (0, 0))[0])
                for run in cached.runs(track)
            ]
        )


def listed(run: RunState, track: TrackState, correct: int) -> ListedRun:
    opened = run.opened
    return ListedRun(
        run=run.name,
        track=opened.track,
        purpose=opened.purpose,
        condition=opened.condition,
        model=opened.model,
        checkpoint=opened.checkpoint,
        scorer=opened.scorer,
        samples=run.samples,
        correct=correct,
        expected=opened.expected,
        sealed=run.sealed is not None,
        incomplete=run.incomplete,
        cancelled=run.sealed is not None and run.sealed.cancelled,
        retracted=run.retracted,
        superseded=track.repair_of(opened.scorer) is not None,
        copy_of=run.copy_of,
        reused=run.reused,
        position=run.number,
        time=opened.time,
    )


def conditions(ledger: Ledger, track: str | None = None) -> Conditions:
    """The conditions of a track, or of all, with the fields that changed each time."""
    found: list[ListedCondition] = []
    with views(ledger) as cached:
        for state in cached.tracks(track):
            held, before = cached.runs(state.name), dict[str, Any]()
            under: dict[int | None, list[RunState]] = {}
            for run in held:
                under.setdefault(run.opened.condition, []).append(run)
            for change in condition_changes(cached, state.name, under):
                keyed = under[change.condition][0].opened.signature
                fields = condition_fields(cached.store, keyed)
                found.append(
                    ListedCondition(
                        state.name,
                        change.condition,
                        signature_of(cached.store, keyed).signature,
                        fields,
                        change.changed,
                        {name: (before.get(name), fields.get(name)) for name in change.changed},
                        change.revision_only,
                        [run.name for run in under[change.condition]],
                        change.position,
                    )
                )
                before = fields
    return Conditions(found)

"""Where a track's conditions begin, and which fields changed there."""

from collections.abc import Iterable

from msgspec import Struct

from ...ledger.events import changed_fields
from ..cache.views import Views


class ConditionChange(Struct, frozen=True):
    condition: int
    position: int
    changed: list[str]  # Since the condition before. Empty for the first.
    revision_only: bool  # Streaks were reset, and met problems kept.
    model: str | None
    checkpoint: str | None


def condition_changes(
    views: Views, track: str, conditions: Iterable[int | None]
) -> list[ConditionChange]:
    numbers = sorted({number for number in conditions if number})
    wanted = sorted({*numbers, *(number - 1 for number in numbers)})
    firsts = views.runs_where(
        "number IN (SELECT min(number) FROM run_states WHERE track = ? AND condition IN "
        "(SELECT value FROM json_each(?)) GROUP BY condition)",
        track,
        str(wanted),
    )
    opened = {run.opened.condition: run.opened for run in firsts}
    changes: list[ConditionChange] = []
    for number in numbers:
        now, before = opened[number], opened.get(number - 1)
        changed = changed_fields(before, now) if before else []
        kept = before is not None and before.setup == now.setup
        changes.append(
            ConditionChange(number, now.position, changed, kept, now.model, now.checkpoint)
        )
    return changes

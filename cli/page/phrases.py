"""The page's plain words for what the terminal prints as codes."""

from collections.abc import Iterable

from ...ledger.events import SampleRecorded, VerdictRecorded
from ...projections.browsing.listing import ListedRun
from ...projections.comparing.differences import Component
from ...projections.comparing.differences import Row as Difference
from ...projections.comparing.identity import FIELD_DIFFERS, FIELD_UNSTATED, Finding
from ...projections.overview.climb import Attempt
from ...projections.overview.piles import Row
from ...projections.reporting.figures import Group
from .. import words

REASONS = {
    "unsealed": "the run is still open",
    "retracted": "the run was retracted",
    "reused": "it reuses a sample",
    "row_count": "the run was sealed with another count than expected",
    "fanout": "wrong number of attempts",
    "required": "too few correct",
    "regression_missing": "earlier problems were not replayed",
    "regression": "regression on earlier problems",
    "before_gate": "it is older than the gate",
    "copy": "it is a copy",
}
STATUSES = {
    "verified": "Every identity check is the same.",
    "unverified": "No identity check differs, but some are unknown, so the runs may be unlike.",
    "refused": "The runs are not alike enough to compare, so there are no figures.",
}
LEVELS = {
    "bad": ("✕", "Fault"),
    "warn": ("!", "Warning"),
    "ok": ("✓", "Fine"),
    "note": ("i", "Note"),
}
SIGNS = {"promoted": "★", "passed": "✓", "failed": "✕", "voided": "☆", "unjudged": "○"}


def percent(chance: float) -> str:
    return "<0.1%" if 0 < chance < 0.001 else f"{chance:.1%}"


def interval(bounds: tuple[float, float] | None) -> str:
    return words.interval(bounds).replace(",", ", ") if bounds else ""


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def reach(rows: Iterable[Difference | Component]) -> float:
    """How far a scale of differences goes each way: a round figure beyond every interval."""
    widest = max(abs(end) for row in rows for end in row.interval or (0,))
    return next((end for end in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5) if end >= widest), 1)


def is_setting(name: str, found: Finding) -> bool:
    """Whether the finding holds a condition field's values, which a shared page must not."""
    return found.why in (FIELD_DIFFERS, FIELD_UNSTATED) and name not in ("model", "adapter")


def state(attempt: Attempt) -> str:
    """One of `SIGNS`. A superseded round keeps the result that it had, unless it promoted."""
    if attempt.gate is None:
        return "unjudged"
    if attempt.original.promoted:
        return "voided" if attempt.superseded else "promoted"
    return "passed" if attempt.original.passed else "failed"


def result(attempt: Attempt) -> str:
    name = state(attempt)
    text = {"voided": "Promotion voided", "unjudged": "Not judged"}.get(name, name.capitalize())
    text += f": {because(attempt.original.reasons)}" if attempt.original.reasons else ""
    notes = ["superseded"] * (attempt.superseded and name != "voided")
    return "; ".join([text, *notes, *(f"{part} changed" for part in attempt.round.changed)])


def because(reasons: list[str]) -> str:
    return ", ".join(REASONS.get(reason, reason) for reason in reasons)


def verdict(row: Row) -> str:
    sample = row.sample
    if sample.status != "completed":
        return sample.status
    if row.verdict.outcome == "pass" and not row.correct:
        return "pass, but left the sandbox" if sample.breaches else "pass, but tried to escape"
    return outcome(row.verdict)


def outcome(judged: VerdictRecorded) -> str:
    missed = [name for name, held in judged.checks.items() if not held and name != "correct"]
    raised = [name for name, flagged in judged.flags.items() if flagged]
    text = "scorer error" if judged.outcome == "error" else judged.outcome
    text += f": {', '.join(missed)}" if missed else ""
    return text + (f"; flagged {', '.join(raised)}" if raised else "")


def sample(event: SampleRecorded) -> str:
    replay = f"replay of {event.task}," if event.replay else ""
    return " ".join(filter(None, (replay, event.language, event.strategy, f"#{event.attempt}")))


def marks(run: ListedRun) -> list[str]:
    held = {
        "open": not run.sealed,
        "incomplete": run.incomplete,
        "cancelled": run.cancelled,
        "retracted": run.retracted,
        "superseded": run.superseded,
        f"copy of {run.copy_of}": run.copy_of,
        f"{run.reused:,} reused": run.reused,
    }
    return [mark for mark, applies in held.items() if applies]


def caveats(group: Group) -> list[str]:
    counts = {
        "partial": group.partial,
        "errors": group.errors,
        "timeouts": group.timeouts,
        "unscored": group.unscored,
        "escape attempts": group.escape_attempts,
        "breaches": group.breaches,
        "open runs": len(group.open),
        "incomplete runs": len(group.incomplete),
    }
    counted = ", ".join(f"{name} {n:,}" for name, n in counts.items() if n)
    published = [
        f"published {each.name} {each.published:.6g}: "
        + ("agrees" if each.agrees else "; ".join(each.causes) or "nothing to recompute it from")
        for each in group.published[:3]
    ]
    notes = [note for note in group.notes if not (group.repaired and "defective" in note)]
    return list(filter(None, [counted, *published, *notes[:3]]))


def without_curves(groups: Iterable[Group]) -> dict[str, list[str]]:
    """Why some groups have no estimator beyond k = 1, and which they are."""
    whys: dict[str, list[str]] = {}
    for group in groups:
        if group.pass_at_k.get("2") is None:
            why = group.reasons.get("2", "each task has one attempt")
            whys.setdefault(why, []).append(group_title(group).lower())
    return whys


def group_title(group: Group) -> str:
    return f"Condition {group.condition}" if group.condition else group.purpose.capitalize()


def weights(model: str | None, checkpoint: str | None) -> str:
    return (model or "unknown model") + (f" at {checkpoint}" if checkpoint else "")

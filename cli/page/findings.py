"""What a reviewer should know before believing a track's headline, in words."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ...projections.gating.trail import Audit
from ...projections.operations.verifying import Verification
from ...projections.overview.query import TrackOverview
from .. import words
from . import phrases

Level = Literal["bad", "warn", "ok", "note"]


class Finding(Struct, frozen=True):
    level: Level
    title: str
    text: str = ""
    section: str = ""  # Where the evidence is.


def findings(track: TrackOverview, verification: Verification | None) -> list[Finding]:
    """Integrity first, then each doubt, and what was looked for and not found."""
    doubts = _run_doubts(track) | (_gate_doubts(track.climb.audit) if track.climb else {})
    found = [
        _integrity(verification),
        *_repairs(track),
        *_blind(track),
        *filter(None, doubts.values()),
    ]
    if absent := [name for name, finding in doubts.items() if finding is None]:
        found.append(
            Finding("ok", "Looked for, and not found", f"{', '.join(absent).capitalize()}.")
        )
    return found + list(_context(track.climb.audit) if track.climb else ())


def _integrity(checked: Verification | None) -> Finding:
    if checked is None:
        return Finding("warn", "Events not verified", "This page was made with --no-verify.")
    if checked.ok and checked.head:
        return Finding(
            "ok",
            f"{words.count(checked.head.position, 'event')} verified",
            "Every hash held when this page was made. Only a receipt kept elsewhere rules out a "
            "history cut short or rewritten.",
        )
    if checked.projections:
        return Finding("warn", "Figures were rebuilt", f"On verifying, {checked.problem}.")
    place = "" if checked.position is None else f" at event {checked.position:,}"
    text = f"Verifying failed: {checked.problem}. Rely on no figure here."
    return Finding("bad", f"The ledger is damaged{place}", text)


def _repairs(track: TrackOverview) -> Iterator[Finding]:
    if not track.climb:
        if superseded := [run.run for run in track.runs if run.superseded]:
            text = f"It judged {_listed(superseded)}."
            yield Finding("bad", "A scorer was declared defective", text, "hindsight")
        return
    audit = track.climb.audit
    for repair in audit.repairs[-3:]:
        in_force = audit.frontier.repair == repair.rescore
        now = "No run under another scorer has followed." if in_force else "None of them counts."
        yield Finding(
            "bad" if in_force else "warn",
            f"{words.count(len(repair.voided), 'promotion')} voided by a repair",
            f"{now if repair.voided or in_force else ''} The reason given: “{repair.reason}”",
            "hindsight",
        )


def _blind(track: TrackOverview) -> Iterator[Finding]:
    if blind := [c.name for c in track.checks if c.status == "blind" and not c.retired]:
        text = f"{_listed(blind)} passed samples that were broken on purpose."
        yield Finding("bad", words.count(len(blind), "blind check"), text, "checks")


def _run_doubts(track: TrackOverview) -> dict[str, Finding | None]:
    runs = [run for run in track.runs if not run.retracted]
    retracted = [each.name for each in track.state.retractions]
    unsealed = [run.run for run in runs if not run.sealed]
    short = [run.run for run in runs if run.incomplete or run.cancelled]
    repeats = [run.run for run in runs if run.copy_of or run.reused]
    lost = sum(group.errors + group.timeouts + group.unscored for group in track.groups)
    differing = [h.run for group in track.groups for h in group.published if not h.agrees]
    kept = "An open round fails, and breaks its streak." if track.climb else ""
    doubts = {
        "retractions": _doubt(retracted, "retraction", "", "retractions"),
        "open rounds" if track.climb else "open runs": _doubt(unsealed, "open run", kept),
        "incomplete runs": _doubt(
            short, "incomplete run", "Cancelled, or not of the planned size."
        ),
        "copied samples": _doubt(repeats, "repeated run", "What they repeat counts once."),
        "errors or timeouts": None,
    }
    if lost:
        title = f"{words.count(lost, 'sample')} errored, timed out or went unscored"
        doubts["errors or timeouts"] = Finding("note", title, "They count as not correct.", "rates")
    if flags := [flag.name.replace("_", " ") for flag in track.learning.flags]:
        doubts["training flags"] = _doubt(flags, "warning sign", "Seen in training.", "learning")
    if differing:
        why = "Its harness published another figure than the rows give."
        doubts["headlines"] = _doubt(differing, "differing headline", why, "rates")
    return doubts


def _gate_doubts(audit: Audit) -> dict[str, Finding | None]:
    changed = [round.run for round in audit.rounds if round.changed]
    why = "The question changed between rounds of one condition."
    voided = {} if audit.repairs else {"voided promotions": None}
    return {
        **voided,
        "changed prompts or targets": _doubt(changed, "changed question", why, "grid"),
    }


def _context(audit: Audit) -> Iterator[Finding]:
    frontier = audit.frontier
    if frontier.inherited:
        yield Finding(
            "note",
            f"{frontier.inherited:,} of {frontier.frontier:,} inherited",
            "Met under an earlier checkpoint or adapter, and not yet again under this one.",
            "timeline",
        )
    if frontier.before_gate:
        title = f"{words.count(frontier.before_gate, 'run')} older than the gate"
        yield Finding("note", title, "This gate did not judge them.", "rounds")
    if audit.optional_stopping:
        worst = max(audit.optional_stopping, key=lambda luck: luck.chance)
        yield Finding(
            "note",
            f"Optional stopping: up to {phrases.percent(worst.chance)} by luck",
            f"The chance that a policy just below the bar, at {audit.true_rate:.4g}, clears "
            f"problem {worst.problem} within its {words.count(worst.rounds, 'round')}. "
            f"{audit.caution}",
            "grid",
        )


def _doubt(names: list[str], noun: str, text: str = "", section: str = "runs") -> Finding | None:
    if not names:
        return None
    return Finding("warn", words.count(len(names), noun), f"{_listed(names)}. {text}", section)


def _listed(names: Sequence[str], most: int = 3) -> str:
    names = list(dict.fromkeys(names))
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"

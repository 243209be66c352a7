"""A scorer's judgement, and the one rule that turns checks into an outcome."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from msgspec import Struct

from .model import Count, Outcome, Sample, Score


class Verdict(Struct, frozen=True, omit_defaults=True):
    """What a scorer returns when a bool or a dict of checks is not enough."""

    checks: dict[str, bool] = {}
    secondary: Sequence[str] = ()  # Checks whose miss makes a partial, not a fail.
    scores: dict[str, Score] = {}
    components: dict[str, tuple[Count, Count]] = {}  # Decisions right, decisions scored.
    # Names that are raised, or names to booleans where a flag that is not raised should count.
    flags: dict[str, bool] | Sequence[str] = ()
    note: str | None = None
    outcome: Outcome | None = None  # States the outcome outright.


def outcome_of(
    checks: Mapping[str, bool], secondary: Collection[str] = (), required: Collection[str] = ()
) -> Outcome:
    if not checks:
        return "unscored"
    if any(not checks.get(name) for name in required):
        return "fail"
    missed = [name for name, held in checks.items() if not held]
    if not missed:
        return "pass"
    return "partial" if all(name in secondary for name in missed) else "fail"


def graded(value: float | None) -> Outcome:
    """The outcome of a harness's numeric grade."""
    if value is None:
        return "unscored"
    return "pass" if value >= 1 else "partial" if value > 0 else "fail"


def stated_verdict(sample: Sample) -> Verdict:
    """The verdict that a sample arrived with."""
    checks = sample.checks or {}
    if sample.correct is not None:
        checks = {**checks, "correct": sample.correct and checks.get("correct", True)}
    flags: Any = sample.metadata.get("flags")
    # Not a sample key: a user's own column of that name is only metadata.
    named = isinstance(flags, dict) and set(map(type, cast(dict[str, Any], flags).values())) == {
        bool
    }
    return Verdict(
        checks,
        scores=sample.scores or {},
        components=sample.components or {},
        flags=cast(dict[str, bool], flags) if named else (),
        outcome=sample.verdict,
    )

"""Findings about the number itself: what it counts, what feeds it and how firm it is."""

from collections.abc import Iterator

from msgspec import Struct

from ..folds.tally import Tally
from .evidence import Evidence, is_correct
from .finding import Finding, of, percent, points
from .measures import Rate, Stability
from .signs import Status

_LIFT = 0.02  # Partial results matter if they would lift the headline by this, and by its noise.
_LOST = 0.05  # The share of samples without a verdict at which the number measures the harness.
_SILENT = 20  # On fewer samples than this, a live check may well never fail.
# Every real set of tasks has some near the system's limit, so unstable ones alone are no alarm.
_RELAPSE, _UNSTABLE = 1 / 3, 5


class Outcomes(Struct, frozen=True):
    """The counts add up to `attempts`."""

    attempts: int
    correct: int
    partial: int
    failed: int
    errors: int
    timeouts: int
    unscored: int
    lift: float  # What counting partial as success would add.


class CheckCount(Struct, frozen=True):
    name: str
    failed: int
    scored: int
    status: Status


def outcomes_of(t: Tally) -> Outcomes:
    lost = t.errors, t.timeouts, t.unscored
    failed = t.attempts - t.correct - t.partial - sum(lost)
    return Outcomes(t.attempts, t.correct, t.partial, failed, *lost, t.partial / t.attempts)


def on_outcomes(o: Outcomes, headline: Rate | None, evidence: Evidence) -> Iterator[Finding]:
    if headline and o.partial:
        yield Finding(
            "partial",
            o.lift >= max(_LIFT, headline.stderr or 0),
            o.lift,
            f"Counting partial results as success would add {points(o.lift)}",
            f"{of(o.correct, o.attempts)} pass, {o.partial:,} are partial and {o.failed:,} fail. A "
            f"dashboard that counts partial results shows {percent(headline.rate + o.lift)}, "
            "while their users got less than they asked for.",
            samples=evidence.examples(
                lambda s, v: v.outcome == "partial" and s.status == "completed"
            ),
        )
    if lost := o.errors + o.timeouts + o.unscored:
        without = ""
        if lost < o.attempts:
            without = f" Leaving them out would show {percent(o.correct / (o.attempts - lost))}."
        yield Finding(
            "no_verdict",
            lost / o.attempts >= _LOST,
            lost / o.attempts,
            f"{of(lost, o.attempts)} samples have no verdict",
            f"Errors {o.errors:,}, timeouts {o.timeouts:,}, unscored {o.unscored:,}. They count as "
            f"not correct.{without}"
            + (" `evalledger rescore` scores stored samples." if o.unscored else ""),
            samples=evidence.examples(
                lambda s, v: s.status != "completed" or v.outcome in ("error", "unscored")
            ),
        )


def on_checks(checks: list[CheckCount], attempts: int, evidence: Evidence) -> Iterator[Finding]:
    for check in checks:
        name, scored, passed = check.name, check.scored, check.scored - check.failed
        if check.status == "blind":
            kind, alarm, title = "blind_check", True, f"The check '{name}' is blind"
            text = (
                f"It passed where it was rigged to fail, so its {passed:,} passes here show "
                "little. `evalledger checks` has the evidence."
            )
        elif check.failed:
            continue
        else:
            kind, title = "never_failed", f"The check '{name}' has never failed here"
            alarm = check.status == "unproven" and scored >= _SILENT
            text = f"It held on all {scored:,} samples that it scored. " + (
                "It is proven to fail when rigged, so that is likely to be true."
                if check.status == "proven"
                else "It may be trivially true, or wired to nothing. `evalledger mutate` tells."
            )
        size = passed / attempts if alarm else 0
        held = evidence.examples(lambda _, v, name=name: v.checks.get(name)) if alarm else []
        yield Finding(kind, alarm, size, title, text, samples=held)


def on_stability(s: Stability | None, tasks: int, evidence: Evidence) -> Finding:
    if s is None:
        text = "Each task was tried once. Several attempts at each would show which are unstable."
        return Finding("stability", False, 0, "Stability is unknown", text)
    if s.pass_hat_k is None:
        text = f"There is no pass^{s.k}, as {s.reason}."
    else:
        text = (
            f"pass@1 is {s.pass_at_1:.3f} and pass^{s.k}, all of {s.k} attempts passing, is "
            f"{s.pass_hat_k:.3f}. Identical tasks would give {s.identical_tasks:.3f}"
        )
        stable = s.pass_hat_k > s.identical_tasks and 2 * len(s.unstable) < tasks
        text += ", so a majority of tasks is stable." if stable else "."
    text += f" Tasks that always pass: {s.always:,}; that never do: {s.never:,}."
    if not s.unstable:
        return Finding("stability", False, 0, "No task both passes and fails", text)
    if s.relapse is not None:
        text += (
            f" A task that has just passed fails the next time with chance {percent(s.relapse)}. "
            f"Half of the gap lies with the first {s.half_of_gap:,} below."
        )
    names = [each.task for each in s.unstable]
    unstable = set(names)
    return Finding(
        "unstable",
        (s.relapse or 0) >= _RELAPSE and len(names) >= _UNSTABLE,
        len(names) / tasks if s.pass_hat_k is None else s.pass_at_1 - s.pass_hat_k,
        f"{len(names):,} of {tasks:,} tasks are unstable: they both pass and fail",
        text,
        names,
        evidence.examples(lambda each, v: each.task in unstable and not is_correct(each, v)),
    )


def on_noise(headline: Rate) -> Finding:
    low, high = headline.interval
    where = f"The true rate lies between {percent(low)} and {percent(high)} (95%)."
    if not headline.stderr:
        text = f"No two tasks differ, so there is no standard error to give. {where}"
        return Finding("noise", False, (high - low) / 4, "The noise floor is unknown", text)
    return Finding(
        "noise",
        False,
        headline.stderr,
        f"The noise floor is {points(headline.stderr)}",
        f"That is one standard error, on {headline.tasks:,} tasks. {where} Halving it takes "
        f"{4 * headline.tasks:,} tasks, and `evalledger plan` tells whether that pays.",
    )

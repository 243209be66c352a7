from collections.abc import Iterator

import click

from ... import projections
from ...projections.folds.rounds import Round
from ...projections.gating.repairs import Repair
from ...projections.gating.trail import Audit
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table
from .frontier import frontier_lines


@command("evalledger audit 17 --track euler")
@click.argument("problem", required=False)
@options.track
@options.at
@options.under
@options.gate
@click.option("--true-rate", type=float, help="Default: one correct short of `required`.")
def audit(
    problem: str | None,
    track: str | None,
    at: str | None,
    under: str | None,
    gate: str | None,
    true_rate: float | None,
) -> Output:
    """How the gate was reached: every round of one problem or of all, failed and unjudged ones
    too, with the chance that a policy just below the bar would have cleared it."""
    result = projections.audit(
        open_ledger(), problem, track=track, at=at, under=under, gate=gate, true_rate=true_rate
    )
    return Output(result, lambda: audit_lines(result))


def audit_lines(result: Audit) -> Iterator[str]:
    yield from frontier_lines(result.frontier)
    if not result.rounds:
        yield from ("", "No round yet. Record a run on a gate problem: `evalledger import FILE`.")
    changes = {change.condition: change for change in result.conditions}
    sections: dict[int | None, list[Round]] = {}
    for round in result.rounds:
        sections.setdefault(round.condition, []).append(round)
    for number, rounds in sections.items():
        yield ""
        if change := changes.get(number or 0):
            since = f"; changed {', '.join(change.changed)}" if change.changed else ""
            revision = f" at {change.checkpoint}" if change.checkpoint else ""
            title = f"Condition {number}: {change.model or 'unknown model'}{revision}{since}"
            yield from paragraph(f"{title}; scorer {words.short(rounds[0].scorer)}", tone="heading")
        else:
            yield heading("Copies, which belong to no condition")
        yield from _rounds(rounds, result.retrospective)
    for repair in result.repairs:
        yield from ("", *_repair(repair))
    if result.retractions:
        yield from ("", heading("Retractions"))
        rows = [(each.position, each.name, each.reason) for each in result.retractions]
        yield from table(("position", "retracted", "reason"), rows, "position")
    yield from ("", *_luck(result))


def _rounds(rounds: list[Round], retrospective: bool) -> Iterator[str]:
    languages = list(dict.fromkeys(name for round in rounds for name in round.languages))
    rows = [
        (
            round.position,
            round.run,
            round.problem,
            *(_counts(round, name) for name in languages),
            _result(round, retrospective),
        )
        for round in rounds
    ]
    yield from table(("event", "run", "problem", *languages, "result"), rows, "event")


def _counts(round: Round, language: str) -> str:
    if language not in round.languages:
        return "-"
    regression = round.regression.get(language)
    return words.share(round.languages[language]) + (
        "" if regression is None else f" r{regression:.2f}"
    )


def _result(round: Round, retrospective: bool) -> str:
    if round.promoted:
        text = "would promote" if retrospective else "PROMOTED"
    elif round.passed:
        text = "pass"
    else:
        unjudged = round.reasons[-1] in ("before_gate", "copy", "superseded")
        text = ("" if unjudged else "FAIL ") + " ".join(round.reasons)
    notes = ["promotion VOIDED"] * round.voided + [f"{part} changed!" for part in round.changed]
    notes += [f"had failed {' '.join(round.had_failed)}"] if round.had_failed else []
    return ", ".join([text, *notes])


def _repair(repair: Repair) -> Iterator[str]:
    scorers = f"{words.short(repair.replaces)} replaced by {words.short(repair.scorer)}"
    yield heading(f"Repair {repair.rescore} at event {repair.position}: {scorers}")
    yield from paragraph(repair.reason, "reason: ")
    if not repair.finished:
        yield "It is partial. Run the same `rescore` again to resume it."
    for each in repair.voided:
        verdict = "would still be met" if each.holds_retrospectively else "would not be met"
        yield from paragraph(
            f"problem {each.problem}, promoted by {each.run}; {verdict}", "voided: "
        )
    if part := repair.parts_at:
        was, now = ("passed", "fails") if part.passed else ("failed", "passes")
        yield from paragraph(
            f"History parts at {part.run} (problem {part.problem}, event {part.position}). "
            f"It {was} with {words.shares(part.languages)}, and retrospectively {now} with "
            f"{words.shares(part.languages_retrospectively)}."
        )
    elif repair.finished:
        yield "No round passes under one scorer and fails under the other."


def _luck(result: Audit) -> Iterator[str]:
    if any(round.regression for round in result.rounds):
        yield from paragraph("r is the mean rate on the problems of the regression window.")
    if not result.optional_stopping:
        yield result.caution
        return
    yield from paragraph(
        f"{result.caution} A policy with a true rate of {result.true_rate:.4g} would have cleared "
        "it, in the rounds that were tried, with this chance:"
    )
    tried: dict[tuple[int, float], list[str]] = {}
    for luck in result.optional_stopping:
        tried.setdefault((luck.rounds, luck.chance), []).append(luck.problem)
    rows = [(n, f"{chance:.6f}", " ".join(tried[n, chance])) for n, chance in sorted(tried)]
    yield from table(("rounds", "chance", "problems"), rows, "rounds chance")

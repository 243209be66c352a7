from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from ... import projections
from ...projections.comparing.core import Comparison
from ...projections.comparing.differences import Row
from ...projections.comparing.identity import FIELD_DIFFERS
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import Tone, paragraph, table

if TYPE_CHECKING:
    from ...projections.receipts.statement import ClaimedRow

STATUS: dict[str, tuple[str, Tone]] = {
    "verified": ("verified: every identity check is the same", "good"),
    "unverified": ("unverified: no identity check differs, but some are unknown", "warning"),
    "refused": ("refused: the runs cannot be compared, so there are no figures", "bad"),
}


@command("evalledger compare step-40 step-80 --max-drop 0.02")
@click.argument("a")
@click.argument("b")
@click.option(
    "--vary", multiple=True, metavar="FIELD", help="Another treatment: model, adapter, prompt..."
)
@options.under
@click.option("--max-drop", type=float, metavar="SHARE", help="Exit 1 unless more is ruled out.")
@click.option("--receipt", metavar="FILE", help="Write a receipt that anyone can verify.")
@click.option("--key", metavar="PRIVATE", help="Sign it with this ssh-keygen Ed25519 key.")
def compare(
    a: str,
    b: str,
    vary: tuple[str, ...],
    under: str | None,
    max_drop: float | None,
    receipt: str | None,
    key: str | None,
) -> Output:
    """Check that runs A and B differ only in their checkpoint, then show B less A, paired by
    task. Exits 1 unless every check is the same."""
    result = projections.compare(
        open_ledger(), a, b, vary=vary, under=under, max_drop=max_drop, receipt=receipt, key=key
    )

    def lines() -> Iterator[str]:
        yield from comparison_lines(result)
        if result.receipt:
            signed = "signed" if key else "unsigned"
            yield from paragraph(f"Wrote the {signed} receipt {result.receipt}.")
        elif receipt:
            yield "No receipt was written: a refused comparison claims nothing."

    return Output(result, lines, 0 if result.holds else 1)


def comparison_lines(result: Comparison) -> Iterator[str]:
    yield from status_lines(result.status, result.vary, result.under)
    for label, side in (("A", result.a), ("B", result.b)):
        facts = [" ".join(filter(None, (side.model or "unknown", side.checkpoint, side.adapter)))]
        facts += [words.count(side.errors, "error")] if side.errors else []
        facts += [words.count(side.timeouts, "timeout")] if side.timeouts else []
        yield from paragraph(f"{side.run} ({', '.join(facts)})", f"{label}: ")
    if same := [name for name, found in result.checks.items() if found == "same"]:
        yield from paragraph(", ".join(same), "same: ")
    for name, finding in result.findings.items():
        tone = "bad" if finding.result == "differs" else "warning"
        yield from paragraph(f"{name}: {finding.why}", f"{finding.result}: ", tone)
        for label, value in (("A", finding.a), ("B", finding.b)):
            if (finding.a, finding.b) != (None, None):
                shown = "not stated" if value is None else words.value(value, 400)
                yield from paragraph(shown, f"  {label}: ")
    yield from _next_step(result)
    if result.overall:
        yield ""
        yield from row_lines(result.overall, result.languages, result.families)
        yield from _flips(result)
        yield from _components(result)
    if result.max_drop is not None:
        limit = f"--max-drop {result.max_drop:g}"
        if result.holds:
            yield from paragraph(f"{limit} holds: a larger drop is ruled out.", tone="good")
        else:
            verified = result.status == "verified"
            why = "a larger drop is not ruled out" if verified else "it needs a verified comparison"
            yield from paragraph(f"{limit} does not hold: {why}.", tone="bad")


def _next_step(result: Comparison) -> Iterator[str]:
    """Only where naming the treatments is all that it takes."""
    differing = {name: f.why for name, f in result.findings.items() if f.result == "differs"}
    if set(differing.values()) == {FIELD_DIFFERS} and "scorer" not in differing:
        flags = " ".join(f"--vary {name}" for name in differing)
        yield from paragraph(f"If that is what you are testing, add {flags}.")


def status_lines(status: str, vary: tuple[str, ...], under: str | None) -> Iterator[str]:
    text, tone = STATUS[status]
    yield from paragraph(text + (f"; varying {', '.join(vary)}" if vary else ""), tone=tone)
    if under is not None:
        yield from paragraph(f"{words.RETROSPECTIVE}: under {under}", tone="warning")


def row_lines(
    overall: "Row | ClaimedRow",
    languages: "Mapping[str, Row | ClaimedRow]",
    families: "Mapping[str, Row | ClaimedRow]",
) -> Iterator[str]:
    named = [("overall", overall), *languages.items()]
    named += [(f"family {name}", row) for name, row in families.items()]
    rows = [
        (
            name,
            words.share(row.a),
            words.share(row.b),
            f"{row.difference:+.3f}",
            words.interval(row.interval),
            f"{row.fisher_p:.3g}",
            "" if row.mcnemar_p is None else f"{row.mcnemar_p:.3g}",
        )
        for name, row in named
    ]
    header = "", "A", "B", "B-A", "95% paired", "Fisher", "McNemar"
    yield from table(header, rows, "A B B-A Fisher McNemar")
    yield "Fisher's p is descriptive: it ignores that both runs share their tasks."
    yield words.drop_allowed(overall.interval)


def _flips(result: Comparison) -> Iterator[str]:
    for label, sign in (("gained", 1), ("lost", -1)):
        flips = [flip for flip in result.flipped if sign * (flip.b[0] - flip.a[0]) > 0]
        shown = [
            flip.task if flip.a[1] == 1 else f"{flip.task} ({flip.a[0]}->{words.share(flip.b)})"
            for flip in flips[: 20 if all(flip.a[1] == 1 for flip in flips) else 6]
        ]
        more = f", and {len(flips) - len(shown):,} more in --json" if flips[len(shown) :] else ""
        if flips:
            lead = f"{label} on {words.count(len(flips), 'task')}: "
            yield from paragraph(", ".join(shown) + more, lead)


def _components(result: Comparison) -> Iterator[str]:
    rows = [
        (
            name,
            each.a and words.share(each.a),
            each.b and words.share(each.b),
            None if each.difference is None else f"{each.difference:+.3f}",
            words.interval(each.interval),
            each.moved or ("inside noise" if each.interval else "not in both"),
        )
        for name, each in result.components.items()
    ]
    if rows:
        yield ""
        yield from table(("component", "A", "B", "B-A", "95% paired", "moved"), rows, "A B B-A")
    if result.cancelled:
        moves = ", ".join(f"{name} {result.components[name].moved}" for name in result.cancelled)
        yield from paragraph(
            f"The headline is level, but components moved and cancelled: {moves}.", tone="warning"
        )

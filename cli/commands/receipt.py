from collections.abc import Iterator

import click

from ... import projections
from ...projections.receipts.statement import (
    Claim,
    ClaimedRun,
    ComparisonClaim,
    FrontierClaim,
)
from ...projections.receipts.verifier import ReceiptCheck
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph
from .compare import row_lines, status_lines
from .frontier import gate_lines


@click.group(epilog="\b\nExample:\n  evalledger receipt verify frontier.json --key alice.pub")
def receipt() -> None:
    """Create or verify a file that proves a claim without the ledger."""


@command("evalledger receipt create --frontier -o frontier.json --key alice")
@click.argument("runs", nargs=-1)
@click.option("--frontier", is_flag=True, help="Claim the track's frontier, and not runs.")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write it.")
@click.option("--key", metavar="PRIVATE", help="Sign it with this ssh-keygen Ed25519 key.")
@options.track
@options.under
def create(
    runs: tuple[str, ...],
    frontier: bool,
    output: str,
    key: str | None,
    track: str | None,
    under: str | None,
) -> Output:
    """Write a claim about RUNS or the frontier, with its evidence. It holds no prompt, target,
    output or setting. For a comparison, use `compare --receipt`."""
    result = projections.create_receipt(
        open_ledger(), runs, output=output, frontier=frontier, track=track, under=under, key=key
    )

    def lines() -> Iterator[str]:
        yield from _claim_lines(result.claim)
        signed = f"signed by {result.signer}" if result.signer else "unsigned"
        samples = words.count(result.samples, "sample")
        yield from paragraph(f"Wrote {result.file}, with {samples} as evidence, {signed}.")

    return Output(result, lines)


@command("evalledger receipt verify frontier.json --key alice.pub")
@click.argument("file")
@click.option("--key", metavar="PUBLIC", help="Fail unless this key signed it.")
def verify(file: str, key: str | None) -> Output:
    """Recompute a receipt's claim from its evidence, without a ledger. Exits 1 unless it holds."""
    result = projections.verify_receipt(file, key=key)
    return Output(result, lambda: _checked(result), 0 if result.ok else 1)


def _checked(result: ReceiptCheck) -> Iterator[str]:
    if result.claim and result.head:
        yield from paragraph("The receipt holds: its evidence gives this claim.", tone="good")
        yield from ("", *_claim_lines(result.claim), "")
        for each in result.undoings:
            yield from paragraph(f"{each.name}: {each.reason}", f"{each.kind}: ")
        if result.unsealed:
            yield from paragraph(", ".join(result.unsealed), "no seal pins the samples of: ")
        yield f"ledger {result.ledger}, at position {result.head.position}"
        if result.signer:
            yield f"Signed by {result.signer}."
        else:
            why = "its signature was not checked: give --key" if result.signed else "it is unsigned"
            yield from paragraph(
                f"Nobody vouches for this file, since {why}. Anyone can make up one that holds.",
                tone="warning",
            )
    else:
        yield from paragraph(f"FAILED: {result.problem}.", tone="bad")
    *some, last = result.cannot_show
    yield from paragraph(f"No receipt can show {', '.join(some)}, or {last}.")


def _claim_lines(claim: Claim) -> Iterator[str]:
    if isinstance(claim, FrontierClaim):
        yield from _frontier(claim)
    elif isinstance(claim, ComparisonClaim):
        yield from status_lines(claim.status, claim.vary, claim.under)
        yield from paragraph(_run(claim.a), "A: ")
        yield from paragraph(_run(claim.b), "B: ")
        if unknown := [name for name, result in claim.checks.items() if result != "same"]:
            yield from paragraph(", ".join(unknown), "unknown: ", "warning")
        if claim.overall:
            yield from row_lines(claim.overall, claim.languages, claim.families)
    else:
        if claim.retrospective:
            yield from paragraph(f"{words.RETROSPECTIVE}: under {claim.under}", tone="warning")
        for run in claim.runs:
            yield from paragraph(_run(run), "run ")


def _frontier(claim: FrontierClaim) -> Iterator[str]:
    yield from gate_lines(claim.gate, f"frontier={claim.frontier}")
    facts = [f"track {claim.track}", _model(claim) if claim.condition else "no evaluation run yet"]
    facts += [f"{words.count(claim.rounds, 'round')} tried, {claim.failed_rounds} failed"]
    if claim.inherited:
        facts.append(f"{claim.inherited} inherited from another checkpoint or adapter")
    yield from paragraph("; ".join(facts))
    if claim.repair:
        voided = f"{claim.invalidated} invalidated: {claim.repair} declared this scorer defective."
        yield from paragraph(voided, tone="warning")


def _run(run: ClaimedRun) -> str:
    marks = {
        run.purpose: run.purpose != "evaluation",
        words.count(run.errors, "error"): run.errors,
        words.count(run.timeouts, "timeout"): run.timeouts,
        f"{run.unscored} unscored": run.unscored,
        f"{run.reused} reused": run.reused,
        "open": not run.sealed,
        f"incomplete (of {run.expected})": run.incomplete,
        "cancelled": run.cancelled,
        f"copy of {run.copy_of}": run.copy_of,
        f"superseded by {run.superseded_by}": run.superseded_by,
    }
    facts = [f"{words.share((run.correct, run.attempts))} correct"]
    facts += [text for text, applies in marks.items() if applies]
    return f"{run.run} ({_model(run)}): {', '.join(facts)}"


def _model(of: ClaimedRun | FrontierClaim) -> str:
    return " ".join(filter(None, (of.model or "unknown", of.checkpoint, of.adapter)))


receipt.add_command(create, "create")
receipt.add_command(verify, "verify")

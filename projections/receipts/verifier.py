"""`verify_receipt`: recomputes a claim from the evidence in its file. It needs no ledger."""

from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import cast

from msgspec import Struct, structs, to_builtins

from ...ledger.errors import Damaged, LedgerError
from ...ledger.store.commits import Head
from ..folds.catalog import Catalog
from .claims import claim_of
from .files import read_payload, statement_in
from .history import History, history_of
from .statement import (
    Claim,
    ComparisonClaim,
    Statement,
    Unfounded,
    first_mismatch,
    question_of,
    subjects_of,
)

CANNOT_SHOW = (
    "that the verdicts are right",
    "that every run was recorded",
    "that no repair followed",
)


class Undoing(Struct, frozen=True):
    """A repair or a retraction."""

    kind: str
    name: str
    reason: str
    position: int


class ReceiptCheck(Struct, frozen=True, kw_only=True):
    ok: bool
    problem: str | None = None
    signed: bool  # The file carries a signature, which means nothing until a key has checked it.
    signer: str | None = None  # The fingerprint of the given key, if that key signed.
    # The rest is given only for a receipt that holds.
    claim: Claim | None = None
    retrospective: bool = False
    ledger: str | None = None
    head: Head | None = None
    undoings: list[Undoing] = []
    unsealed: list[str] = []  # Runs in the evidence whose samples no seal pins.
    cannot_show: tuple[str, ...] = CANNOT_SHOW


def verify_receipt(file: str | Path, *, key: str | Path | None = None) -> ReceiptCheck:
    """With the public `key`, it fails unless that key signed. Without, nobody vouches for it."""
    payload, signatures = read_payload(file)
    signer = None
    if key is not None:
        from .signing import has_signed, public_key

        public = public_key(key)
        if not has_signed(public, payload, signatures):
            problem = "that key did not sign it, or it has been changed since"
            problem = problem if signatures else "it is not signed"
            return ReceiptCheck(ok=False, problem=problem, signed=bool(signatures))
        signer = public.keyid
    statement = statement_in(file, payload)
    try:
        history = check_statement(statement)
    except Unfounded as fault:
        return ReceiptCheck(ok=False, problem=str(fault), signed=bool(signatures), signer=signer)
    claim, evidence = statement.predicate.claim, statement.predicate.evidence
    return ReceiptCheck(
        ok=True,
        signed=bool(signatures),
        signer=signer,
        claim=claim,
        retrospective=question_of(claim).under is not None,
        ledger=evidence.ledger,
        head=evidence.head,
        undoings=undoings_of(history.catalog),
        unsealed=[run.state.name for run in history.runs.values() if not run.state.sealed],
    )


def check_statement(statement: Statement) -> History:
    """Raises `Unfounded` unless the evidence is whole and gives the claim."""
    claim, evidence = statement.predicate.claim, statement.predicate.evidence
    question = question_of(claim)
    try:
        history = history_of(evidence, question.under)
        found = claim_of(history, question)
    except Damaged as damage:
        raise Unfounded(damage.cause) from None
    except (LedgerError, ArithmeticError, LookupError, ValueError) as error:
        # The folds take for granted what a ledger's write rules ensure, such as counts above 0.
        raise Unfounded(f"it holds values that no ledger gives ({error})") from None
    if isinstance(claim, ComparisonClaim) and isinstance(found, ComparisonClaim):
        # A check that a later release has added matters only if it finds something.
        checks = {n: r for n, r in found.checks.items() if n in claim.checks or r != "same"}
        found = structs.replace(found, checks=checks)
    _check_equal(claim, found)
    if (name := first_mismatch(subjects_of(evidence), statement.subject)) is not None:
        raise Unfounded(f"the evidence was cut short or changed: {name} does not match its digest")
    return history


def undoings_of(catalog: Catalog) -> list[Undoing]:
    repairs = [each.started for each in catalog.rescores.values()]
    retractions = [each for track in catalog.tracks.values() for each in track.retractions]
    found = [Undoing("retraction", each.name, each.reason, each.position) for each in retractions]
    found += [
        Undoing("repair", each.rescore, each.reason or "", each.position)
        for each in repairs
        if each.replaces is not None
    ]
    return sorted(found, key=lambda each: each.position)


def _leaves(place: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, item in cast(dict[str, object], value).items():
            yield from _leaves(f"{place}.{name if name.isidentifier() else repr(name)}", item)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(cast(list[object], value)):
            yield from _leaves(f"{place}[{index}]", item)
    else:
        yield place, value


def _check_equal(claim: Claim, found: Claim) -> None:
    ours, theirs = (dict(_leaves("claim", to_builtins(each))) for each in (claim, found))
    for place in theirs | ours:
        a, b = ours.get(place), theirs.get(place)
        # Another machine's last digits may differ.
        close = isinstance(a, float) and isinstance(b, float) and isclose(a, b, abs_tol=1e-12)
        if a != b and not close:
            raise Unfounded(f"{place} is {a!r:.80}, but the evidence gives {b!r:.80}")

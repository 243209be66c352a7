"""Holds a ledger to a receipt that was kept elsewhere."""

from msgspec import Struct

from ...ledger.store.base import Store
from ...ledger.store.commits import Head, head_of
from .gathering import chain_of, gather
from .history import catalog_of
from .statement import Statement, Unfounded, first_mismatch, question_of, subjects_of
from .verifier import Undoing, check_statement, undoings_of


class Against(Struct, frozen=True):
    ok: bool
    head: Head  # The receipt's.
    problem: str | None = None
    since: list[Undoing] = []  # Repairs and retractions on its tracks, which may void its claim.


def check_against(store: Store, now: Head, statement: Statement) -> Against:
    """The ledger must have been verified up to `now`, so that a head's hash stands for its past."""
    evidence, question = statement.predicate.evidence, question_of(statement.predicate.claim)
    then = evidence.head
    try:
        check_statement(statement)
    except Unfounded as fault:
        return Against(False, then, f"the receipt itself does not hold: {fault}")
    if evidence.ledger != store.identity.id:
        return Against(False, then, "the receipt is of another ledger, or this one was rewritten")
    if then.commit > now.commit:
        ends = f"it ends at position {now.position}, and the receipt saw {then.position}"
        return Against(False, then, f"the history was cut short: {ends}")
    if then.commit < 1 or head_of(store, then.commit) != then:
        problem = f"the history up to position {then.position} was rewritten: its hash has changed"
        return Against(False, then, problem)
    try:
        odd = first_mismatch(subjects_of(gather(store, then, question)), statement.subject)
    except Unfounded as fault:
        odd = str(fault)
    if odd is not None:
        return Against(False, then, f"the evidence is not the ledger's at that head: {odd}")
    catalog, _ = catalog_of(evidence.ledger, [chain_of(store, t, now) for t in question.tracks])
    return Against(
        True, then, None, [u for u in undoings_of(catalog) if u.position > then.position]
    )

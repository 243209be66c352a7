"""`verify` and `rebuild`."""

from pathlib import Path

from msgspec import Struct, structs

from ...ledger.errors import Damaged, Unavailable
from ...ledger.handle import Ledger
from ...ledger.store.checking import check_nothing_else, checked_head
from ...ledger.store.commits import Head, genesis
from ..cache import schema
from ..cache.file import cache_of, first_difference, private_views, views
from ..cache.following import follow
from ..cache.views import Views
from ..receipts.against import Against, check_against
from ..receipts.files import read_payload, statement_in


class Verification(Struct, frozen=True):
    ok: bool
    head: Head | None
    position: int | None = None  # The first that is damaged.
    problem: str | None = None
    projections: str | None = None  # `equal`; or `differed`, and they have been rebuilt.
    against: Against | None = None


class Rebuilt(Struct, frozen=True):
    head: Head
    path: str | None  # Of the projection file.


def verify(ledger: Ledger, *, against: str | Path | None = None) -> Verification:
    """Checks every event and body, and that the projections equal a rebuild.

    `against` is a receipt, which also shows a history that was cut or rewritten since it was made.
    """
    statement = None if against is None else statement_in(against, read_payload(against)[0])
    result = _verified(ledger)
    if statement is None or not (result.head and result.projections):
        return result
    held = check_against(ledger.store, result.head, statement)
    problem = held.problem or result.problem
    return structs.replace(result, ok=problem is None, problem=problem, against=held)


def rebuild(ledger: Ledger) -> Rebuilt:
    """Throws the projections away, and folds them again from the events."""
    cache = cache_of(ledger)
    with cache.reading(afresh=True) as cached:
        return Rebuilt(cached.head, cache.path and str(cache.path))


def _verified(ledger: Ledger) -> Verification:
    ledger.store.require()
    head = None
    try:
        head = checked_head(ledger.store)
        with private_views(ledger, head, audit=True) as fresh:
            check_nothing_else(ledger.store, genesis(ledger.store))
            table = _first_difference(ledger, fresh)
    except Damaged as damage:
        return Verification(False, head, damage.position, damage.cause)
    if table is None:
        return Verification(True, head, projections="equal")
    rebuild(ledger)
    problem = f"the events are whole, but the cached projections ({table}) were not what they give"
    return Verification(False, head, None, f"{problem}. They have been rebuilt", "differed")


def _first_difference(ledger: Ledger, fresh: Views) -> str | None:
    try:
        with views(ledger) as cached:
            if cached.head != fresh.head:  # Others have written meanwhile.
                follow(fresh.db, fresh.store, fresh.head, cached.head, ledger.progress)
            if table := first_difference(cached.db, fresh.db):
                return table
            # These are worked out again when they are next asked for, so none can stay doctored.
            for table in schema.DERIVED:
                cached.db.execute(f"DELETE FROM {table}")
    except Unavailable:
        return "unreadable"
    return None

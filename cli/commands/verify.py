from collections.abc import Iterator

from ...ledger.errors import Damaged
from ...projections.operations.verifying import Verification
from ...projections.operations.verifying import verify as check
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger verify")
def verify() -> Output:
    """Check every event and body, and that the projections equal a rebuild. Exits 1 on damage,
    and names its first position."""
    try:
        result = check(open_ledger())
    except Damaged as damage:  # Too damaged to open.
        result = Verification(False, None, damage.position, damage.cause)
    return Output(result, lambda: _lines(result), 0 if result.ok else 1)


def _lines(result: Verification) -> Iterator[str]:
    if not (result.ok and result.head):
        place = "" if result.position is None else f" at position {result.position}"
        yield from paragraph(f"DAMAGED{place}: {result.problem}.", tone="bad")
        return
    events = words.count(result.head.position, "event")
    yield from paragraph(f"Verified {events}, their bodies, and the projections.", tone="good")
    yield f"head: {result.head.hash}"
    yield from paragraph(
        "A history that was cut short or rewritten whole also verifies. To rule that out, keep a "
        "receipt elsewhere and run `verify --against RECEIPT`."
    )

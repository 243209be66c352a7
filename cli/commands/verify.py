from collections.abc import Iterator

import click

from ...ledger.errors import Damaged
from ...projections.operations.verifying import Verification
from ...projections.operations.verifying import verify as check
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger verify --against frontier.receipt.json")
@click.option("--against", metavar="RECEIPT", help="Also catch a history cut or rewritten since.")
def verify(against: str | None) -> Output:
    """Check every event and body, and that the projections equal a rebuild. Exits 1 on damage,
    and names its first position."""
    try:
        result = check(open_ledger(), against=against)
    except Damaged as damage:  # Too damaged to open.
        result = Verification(False, None, damage.position, damage.cause)
    return Output(result, lambda: _lines(result), 0 if result.ok else 1)


def _lines(result: Verification) -> Iterator[str]:
    if result.against and not result.against.ok:
        yield from paragraph(f"FAILED against the receipt: {result.problem}.", tone="bad")
        return
    if not (result.ok and result.head):
        place = "" if result.position is None else f" at position {result.position}"
        yield from paragraph(f"DAMAGED{place}: {result.problem}.", tone="bad")
        return
    events = words.count(result.head.position, "event")
    yield from paragraph(f"Verified {events}, their bodies, and the projections.", tone="good")
    yield f"head: {result.head.hash}"
    if result.against is None:
        yield from paragraph(
            "A history that was cut short or rewritten whole also verifies. To rule that out, keep "
            "a receipt elsewhere and run `verify --against RECEIPT`."
        )
        return
    yield from paragraph(
        f"The history up to position {result.against.head.position} is the one that the receipt "
        "saw, and the receipt's evidence is the ledger's.",
        tone="good",
    )
    for each in result.against.since:
        yield from paragraph(
            f"A later {each.kind} may void its claim: {each.name}, at position {each.position}: "
            f"{each.reason}",
            tone="warning",
        )
    if not result.against.since:
        yield "No repair or retraction has followed on its tracks."

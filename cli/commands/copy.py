import click

from ...ledger.errors import BadInput
from ...ledger.maintenance import copying
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger copy evalledger.db postgresql://owner@db.example/evals")
@click.argument("source")
@click.argument("destination")
def copy(source: str, destination: str) -> Output:
    """Copy a ledger between SQLite files and PostgreSQL databases, checking every hash. The head
    stays the same, so receipts stay valid. Run it again to resume, or to add what is new."""
    if not source:
        raise BadInput("SOURCE is empty. Name a file or a postgresql:// URL.")
    result = copying.copy(open_ledger(source), destination)
    text = f"Copied {words.count(result.added, 'event')} to {result.destination}"
    if held := result.head.position - result.added:
        text += f", which held {held:,} already"
    return Output(result, lambda: [*paragraph(f"{text}."), f"head: {result.head.hash}"])

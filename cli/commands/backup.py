import click

from ...ledger.maintenance import copying
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger backup monday.db")
@click.argument("file")
def backup(file: str) -> Output:
    """Write the ledger as it is now to one SQLite file, checking every hash. Writers may go on
    meanwhile. The file is itself a ledger, and opens from read-only media."""
    result = copying.backup(open_ledger(), file)
    text = f"Backed up {words.count(result.head.position, 'event')} to {result.destination}."
    return Output(result, lambda: [*paragraph(text), f"head: {result.head.hash}"])

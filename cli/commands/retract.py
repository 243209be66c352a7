import click

from .. import options
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command('evalledger retract p17-r3 --reason "imported under the wrong model"')
@click.argument("name", metavar="RUN|RESCORE")
@options.reason
def retract(name: str, reason: str) -> Output:
    """Append the undoing of a mistake. Figures then ignore it, and its file can be imported
    again. A retracted round still counts as failed, and audits and receipts list it."""
    result = open_ledger().retract(name, reason=reason)
    text = f"Retracted {name} at event {result.position}. Audits and receipts will list it."
    return Output(result, lambda: paragraph(text))

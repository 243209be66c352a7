from collections.abc import Iterator

import click

from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger seal p17-r3")
@click.argument("run")
def seal(run: str) -> Output:
    """Close a run that was left open. One that is short of its expected count is kept, and marked
    incomplete."""
    result = open_ledger().seal(run)

    def lines() -> Iterator[str]:
        text = f"Sealed {run}" if result.added else f"{run} was sealed already,"
        text += f" with {words.count(result.samples, 'sample')}."
        text += f" It is incomplete: {result.expected} were expected." if result.incomplete else ""
        text += f" It is a copy of {result.copy_of}." if result.copy_of else ""
        yield from paragraph(text)

    return Output(result, lines)

from collections.abc import Iterator
from typing import Any

import click

from .. import words
from ..command import Output, command, open_ledger
from ..page import Page, write_page
from ..terminal import paragraph


@command("evalledger html -o audit.html --compare step-40 step-80")
@click.option("-o", "--output", required=True, metavar="FILE", help="The page to write.")
@click.option("--track", help="Default: every track, or those of the compared runs.")
@click.option("--compare", nargs=2, multiple=True, metavar="A B", help="Also compare two runs.")
@click.option("--vary", multiple=True, metavar="FIELD", help="As for `compare`.")
@click.option("--with-text", is_flag=True, help="Include prompts, outputs and settings.")
@click.option("--no-verify", is_flag=True, help="Do not check the events first. The page says so.")
def html(output: str, no_verify: bool, **given: Any) -> Output:
    """Write one self-contained page that shows how the gate was reached, and whether to believe
    it. It needs no network, and without --with-text holds no prompt, output or setting. Exits 1
    if the ledger does not verify."""
    result = write_page(open_ledger(), output, verify=not no_verify, **given)
    damaged = result.verification is not None and not result.verification.ok
    return Output(result, lambda: _lines(result), int(damaged))


def _lines(result: Page) -> Iterator[str]:
    text = "with prompts and outputs" if result.with_text else "without prompts or outputs"
    yield from paragraph(f"Wrote {result.file} ({result.bytes / 1e6:.2f} MB), {text}.")
    if checked := result.verification:
        if checked.ok and checked.head:
            yield f"Verified {words.count(checked.head.position, 'event')}."
        else:
            yield from paragraph(f"NOT VERIFIED, as the page says: {checked.problem}.", tone="bad")
    for status in result.comparisons:
        yield f"The comparison is {status}."
    for each in result.left_out:
        yield from paragraph(each, "left out: ")

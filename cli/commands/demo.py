import shlex
from collections.abc import Iterator

import click

from .. import words
from ..command import Output, command
from ..demo import Demo, run_demo
from ..terminal import heading, paragraph
from .audit import audit_lines


@command("evalledger demo")
@click.argument("folder", required=False)
def demo(folder: str | None) -> Output:
    """Record a simulated three-language curriculum in FOLDER, by default a new evalledger-demo:
    failed rounds, a scorer's repair, comparisons, a receipt and the audit page. It overwrites
    nothing, and ignores --ledger and $EVALLEDGER."""
    result = run_demo(folder)
    return Output(result, lambda: _lines(result))


def _lines(result: Demo) -> Iterator[str]:
    yield heading("A simulated curriculum: seeded draws, and no real model.")
    for number, text in enumerate(_story(result), 1):
        yield from paragraph(text, f"{number}. ")
    yield from ("", *audit_lines(result.audit))
    yield from ("", heading("Try next:"))
    yield f"  cd {shlex.quote(result.folder)}"
    yield "  evalledger audit 5"


def _story(result: Demo) -> Iterator[str]:
    repair = result.repair
    yield f"Under scorer.py, {words.count(result.before_repair.frontier, 'problem')} were met."
    yield (
        f"That scorer accepted wrong answers. Its repair, {repair.rescore}, found "
        f"{repair.to_incorrect} among {repair.samples:,} samples, and voided every promotion."
    )
    yield "Fresh rounds under scorer_repaired.py earned the frontier back."

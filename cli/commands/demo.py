import os
import shlex
from collections.abc import Iterator

import click

from .. import words
from ..command import Output, command
from ..demo import Demo, files, run_demo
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
    yield from ("", heading(f"Open {result.page} in a browser, or try:"))
    yield from (f"  {each}" for each in _commands(result))


def _story(result: Demo) -> Iterator[str]:
    repair, (alike, unlike) = result.repair, result.comparisons
    met = words.count(result.before_repair.frontier, "problem")
    yield f"Under {files.LENIENT}, the policy met {met}, after a regression and a new checkpoint."
    yield (
        f"That scorer accepted wrong answers. Its repair, {repair.rescore}, found "
        f"{repair.to_incorrect} among {repair.samples:,} samples, and voided every promotion."
    )
    fresh = [each for each in result.audit.rounds if each.scorer == repair.scorer]
    yield (
        f"{words.count(len(fresh), 'fresh round')} under {files.REPAIRED}, of which "
        f"{sum(not each.passed for each in fresh)} failed, earned the frontier back."
    )
    gain = f", at {100 * alike.overall.difference:+.1f} points" if alike.overall else ""
    yield (
        f"Comparing {alike.a.run} with {alike.b.run} is {alike.status}{gain}. With {unlike.b.run} "
        f"it is {unlike.status}, for another {' and '.join(unlike.findings)}."
    )


def _commands(result: Demo) -> Iterator[str]:
    alike = result.comparisons[0]
    if os.environ.get("EVALLEDGER"):
        yield "unset EVALLEDGER"
    yield f"cd {shlex.quote(result.folder)}"
    yield "evalledger audit 4"
    yield f"evalledger frontier --under {result.repair.rescore}"
    yield f"evalledger compare {alike.a.run} {alike.b.run}"
    yield f"evalledger receipt verify {files.RECEIPT}"

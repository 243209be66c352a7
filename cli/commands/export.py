from collections.abc import Iterator

import click

from ... import projections
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph

_LISTED = 10


@command("evalledger export -o samples.csv")
@click.argument("runs", nargs=-1)
@click.option("-o", "--output", required=True, metavar="FILE", help="Ends in .csv or .jsonl.")
@click.option("--track", help="Default: every track.")
@options.under
def export(runs: tuple[str, ...], output: str, track: str | None, under: str | None) -> Output:
    """Write samples and their verdicts as CSV, or as native JSON Lines that import to the same
    figures. Copies and retracted runs are left out."""
    result = projections.export(open_ledger(), output, runs, track=track, under=under)

    def lines() -> Iterator[str]:
        if result.retrospective:
            yield from paragraph(f"{words.RETROSPECTIVE}: under {result.under}", tone="warning")
        yield from paragraph(
            f"Wrote {words.count(result.samples, 'sample')} of "
            f"{words.count(len(result.runs), 'run')} to {result.file}."
        )
        if result.left_out:
            names = [f"{each.run} ({each.reason})" for each in result.left_out]
            yield from paragraph(f"Left out: {_some(names)}.")
        if result.left_open:
            yield from paragraph(
                f"Marked unfinished: {_some(result.left_open)}. Under the same gate, another "
                "ledger would otherwise promote problems that are not met in this one.",
                tone="warning",
            )
        for note in result.notes:
            yield from paragraph(note, "note: ")

    return Output(result, lines)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more

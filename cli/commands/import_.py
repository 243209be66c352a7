from collections.abc import Iterator
from typing import Any, get_args

import click

from ...ledger.codec import decode
from ...ledger.errors import BadInput
from ...ledger.importing.entry import ImportedRun
from ...ledger.samples.model import Purpose
from ...projections.operations.importing import Imported, ImportRefused, import_files
from .. import options, words
from ..command import Output, command, open_ledger, pairs
from ..terminal import notice, paragraph, table
from .frontier import frontier_lines

_LISTED = 40
_HELD = "held already"


@command("evalledger import logs/ --track euler --set settings.temperature=0")
@click.argument("paths", nargs=-1, required=True, metavar="FILE_OR_FOLDER...")
@click.option("--format", help="Default: recognised by content.")
@click.option("--track", help="Default: the file's own, else `main`.")
@click.option("--run", help="The run's id. Default: the file's own, else from its content.")
@click.option(
    "--purpose",
    type=click.Choice(get_args(Purpose)),
    metavar="PURPOSE",
    help=f"One of {', '.join(get_args(Purpose))}.",
)
@click.option("--rigged", metavar="CHECK", help="With --purpose rigged: the check to violate.")
@click.option("--set", "fields", multiple=True, metavar="FIELD=VALUE", help="A condition field.")
@click.option("--map", "columns", multiple=True, metavar="KEY=COLUMN", help="Read KEY from COLUMN.")
@click.option("--primary", metavar="NAME", help="The score that decides. Default: the first.")
@click.option("--encoding", help="Default: UTF-8.")
@click.option("--scorer", help="Score as it records: a built-in, or file.py:function.")
@options.param
@options.jobs
@options.dry_run
def import_(
    fields: tuple[str, ...], columns: tuple[str, ...], params: tuple[str, ...], **rest: Any
) -> Output:
    """Read logs into the ledger; `-` is standard input. A refused file adds nothing, the others
    still import, and the exit is 2. Importing a run again adds nothing, and a killed import
    resumes."""
    if params:
        from ...ledger.scorers import parse_params

        rest["params"] = parse_params(params)
    condition = {name: _field(name, text) for name, text in pairs("--set", fields).items()}
    try:
        result = import_files(
            open_ledger(), condition=condition, mapping=pairs("--map", columns), **rest
        )
    except ImportRefused as refused:
        result = refused.result
        for refusal in result.refused:
            notice(f"Error: {refusal.error}")
    return Output(result, lambda: _lines(result), 2 if result.refused else 0)


def _field(name: str, text: str) -> Any:
    """JSON where it parses, but a name stays as typed: checkpoint 1.10 is not checkpoint 1.1."""
    if name in ("model", "checkpoint", "adapter"):
        return text
    try:
        value = decode(text)
    except BadInput:
        return text
    return text if value is None and text != "null" else value


def _lines(result: Imported) -> Iterator[str]:
    if len(result.files) > 1:
        yield from paragraph(", ".join(result.files), "In this order: ")
    notable = [r for i, r in enumerate(result.runs) if i < _LISTED or _marks(r) not in ("", _HELD)]
    rows = [(r.run, r.track, r.condition, r.samples, r.added, _marks(r)) for r in notable]
    header = ("run", "track", "condition", "samples", "added", "note")
    yield from table(header, rows, "condition samples added")
    if len(notable) < len(result.runs):
        yield f"... and {len(result.runs) - len(notable):,} more: `evalledger runs` lists them."
    for effect in result.effects:
        for change in [change for change in effect.conditions if change.changed][:_LISTED]:
            changed = ", ".join(change.changed)
            yield from paragraph(
                f"Condition {change.condition} of {effect.track}: changed {changed}."
            )
        if effect.frontier:
            yield from ("", f"The frontier was {effect.frontier_before}. It is now:")
            yield from frontier_lines(effect.frontier)
    if result.files:
        added = words.count(sum(run.added for run in result.runs), "sample")
        added += f" and {words.count(result.steps, 'training step')}" if result.steps else ""
        follow = "report" if result.runs else "learning"
        if result.dry_run:
            yield f"Dry run: this would add {added}. Nothing was appended."
        else:
            yield f"Added {added}. Next: `evalledger {follow}`."


def _marks(run: ImportedRun) -> str:
    marks = {
        f"copy of {run.copy_of}": run.copy_of,
        f"second opinion {run.rescore} ({words.RETROSPECTIVE})": run.rescore,
        _HELD: run.samples and not (run.added or run.rescore),
        "open": not run.sealed,
        "incomplete": run.incomplete,
    }
    return ", ".join(text for text, applies in marks.items() if applies)

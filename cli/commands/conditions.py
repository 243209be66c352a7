from collections.abc import Iterator

import click

from ... import projections
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger conditions --track euler")
@click.option("--track", help="Default: every track.")
def conditions(track: str | None) -> Output:
    """List a track's conditions, with the fields that changed each time."""
    result = projections.conditions(open_ledger(), track)

    def lines() -> Iterator[str]:
        if not result.conditions:
            yield "No condition yet. An evaluation run starts one: `evalledger import FILE`."
        for each in result.conditions:
            yield from paragraph(
                f"{each.track}, condition {each.condition}: "
                f"signature {words.short(each.signature)}, "
                f"{words.count(len(each.runs), 'run')} from event {each.position}",
                tone="heading",
            )
            for name, (old, new) in each.changes.items():
                yield from paragraph(
                    f"{name}: {words.value(old, 200)} -> {words.value(new, 200)}", "  "
                )
            if each.condition == 1:
                for name, value in each.fields.items():
                    yield from paragraph(f"{name}: {words.value(value, 200)}", "  ")
            elif not each.changes:
                yield "  no field changed, but a run whose model is unknown is never pooled"
            elif each.revision_only:
                yield "  a revision only: streaks reset, and what was met is kept"

    return Output(result, lines)

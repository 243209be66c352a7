from collections.abc import Iterator

import click

from ... import projections
from ...projections.browsing.listing import ListedRun
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import table


@command("evalledger runs --track euler")
@click.option("--track", help="Default: every track.")
def runs(track: str | None) -> Output:
    """List the runs in the order of their opening, copies and retracted ones too."""
    result = projections.runs(open_ledger(), track)

    def lines() -> Iterator[str]:
        if not result.runs:
            yield "No run yet. Add one: `evalledger import FILE`."
        several = len({run.track for run in result.runs}) > 1
        rows = [
            (
                run.run,
                run.track if several else "",
                run.condition,
                " ".join(filter(None, (run.model or "unknown", run.checkpoint))),
                words.share((run.correct, run.samples)),
                state_of(run),
            )
            for run in result.runs
        ]
        yield from table(
            ("run", "track", "cond", "model", "correct", "state"), rows, "cond correct"
        )

    return Output(result, lines)


def state_of(run: ListedRun) -> str:
    marks = {
        run.purpose: run.purpose != "evaluation",
        "open": not run.sealed,
        f"incomplete (of {run.expected})": run.incomplete,
        "cancelled": run.cancelled,
        "retracted": run.retracted,
        "superseded": run.superseded,
        f"copy of {run.copy_of}": run.copy_of,
        f"{run.reused} reused": run.reused,
    }
    return ", ".join(text for text, applies in marks.items() if applies) or "sealed"

from collections.abc import Iterator

import click

from ... import projections
from ...projections.browsing.events import KINDS, LoggedEvent
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import table

_TELLING = ("run", "name", "rescore", "number", "task", "language", "attempt", "outcome", "samples")


@command("evalledger log --kind seal --limit 10")
@click.option(
    "--from",
    "start",
    type=click.IntRange(1, 2**53),
    metavar="POSITION",
    help="Default: the last events.",
)
@click.option("--limit", type=click.IntRange(1, 2**53), default=50, show_default=True)
@click.option("--all", "everything", is_flag=True, help="No limit.")
@click.option("--kind", help=f"Only one of: {', '.join(KINDS)}.")
def log(start: int | None, limit: int, everything: bool, kind: str | None) -> Output:
    """The events themselves, oldest first. With --json, every field of each."""
    result = projections.log(
        open_ledger(), start=start, limit=None if everything else limit, kind=kind
    )

    def lines() -> Iterator[str]:
        rows = [(e.position, words.moment(e.time), e.topic, _gist(e)) for e in result.events]
        yield from table(("event", "time", "topic", "about"), rows, "event")
        if not rows:
            yield "No such event. Try without --from and --kind, or `evalledger import FILE`."
        yield f"The head is event {result.head.position}, hash {words.short(result.head.hash)}."

    return Output(result, lines)


def _gist(event: LoggedEvent) -> str:
    said = [
        f"{name}={event.state[name]}"
        for name in _TELLING
        if event.state.get(name) not in (None, "")
    ]
    return " ".join([words.value(event.stream, 24), *said])

from collections.abc import Iterator

import click

from ... import projections
from ...ledger.gates import Gate
from .. import options
from ..command import Output, command, open_ledger
from ..terminal import paragraph
from .frontier import gate_lines


@click.group(epilog="\b\nExample:\n  evalledger gate set gate.toml --track euler")
def gate() -> None:
    """Declare a track's gate, or show it."""


@command("evalledger gate set gate.toml --track euler")
@click.argument("file")
@options.track
def declare(file: str, track: str | None) -> Output:
    """Declare the gate in a TOML file. It judges the runs that are opened from now on."""
    result = open_ledger().set_gate(file, track=track)

    def lines() -> Iterator[str]:
        if not result.added:
            yield from paragraph(f"Track {result.track} has this gate already.")
        elif result.same_gate:
            yield from paragraph(f"Appended problems to the gate of track {result.track}.")
        else:
            yield from paragraph(
                f"Declared the gate of track {result.track}. It judges runs from now on."
            )
        yield from _lines(result.gate)

    return Output(result, lines)


@command("evalledger gate show --track euler")
@options.track
def show(track: str | None) -> Output:
    """Print the current gate."""
    result = projections.current_gate(open_ledger(), track)
    since = f"The gate of track {result.track}, since event {result.position}:"
    return Output(result, lambda: [*paragraph(since), *_lines(result.gate)])


def _lines(rules: Gate) -> Iterator[str]:
    yield from gate_lines(rules, f"problems={rules.size}")
    if not isinstance(rules.problems, int):
        yield from paragraph(", ".join(rules.problems), "in order: ")


gate.add_command(declare, "set")
gate.add_command(show)

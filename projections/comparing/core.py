"""The one comparison, which `compare` and the receipt verifier both call. It reads no ledger."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from .differences import Component, Flip, Row, cancelled, components_of, flips_of, row_of, rows_by
from .identity import Finding, Result, check_treatments, findings
from .sides import Grid, Side, grid_of

Status = Literal["verified", "unverified", "refused"]


class Compared(Struct, frozen=True):
    run: str
    track: str
    model: str | None
    checkpoint: str | None
    adapter: str | None
    errors: int
    timeouts: int


class Comparison(Struct, frozen=True, kw_only=True):
    status: Status
    checks: dict[str, Result]
    findings: dict[str, Finding]  # Of the checks that are not `same`, with both values.
    a: Compared
    b: Compared
    vary: tuple[str, ...]
    under: str | None
    retrospective: bool
    # A refused comparison has no figures.
    overall: Row | None = None
    languages: dict[str, Row] = {}
    families: dict[str, Row] = {}
    flipped: list[Flip] = []
    components: dict[str, Component] = {}
    cancelled: list[str] = []  # Components that moved both ways under a level headline.
    largest_drop: float | None = None  # That the interval still allows.
    max_drop: float | None = None
    holds: bool = False  # It is verified, and rules out a drop beyond `max_drop` if one was given.
    receipt: str | None = None  # The file that was written.


def compare_sides(
    a: Side,
    b: Side,
    vary: Sequence[str] = (),
    under: str | None = None,
    max_drop: float | None = None,
) -> Comparison:
    check_treatments(a, b, vary)
    asked = grid_of(a.original), grid_of(b.original)
    before, after = asked if under is None else (grid_of(a.judged), grid_of(b.judged))
    found = findings(a, b, asked, (before, after), vary)
    results = {finding.result for finding in found.values()}
    status: Status = (
        "refused" if "differs" in results else "unverified" if "unknown" in results else "verified"
    )
    checked = Comparison(
        status=status,
        checks={name: finding.result for name, finding in found.items()},
        findings={name: finding for name, finding in found.items() if finding.result != "same"},
        a=_compared(a, before),
        b=_compared(b, after),
        vary=tuple(vary),
        under=under,
        retrospective=under is not None,
        max_drop=max_drop,
    )
    if status == "refused" or not (_scored(before) and _scored(after)):
        return checked
    pairs = [(cell, after[key]) for key, cell in before.items()]
    overall, components = row_of(pairs), components_of(pairs)
    drop = max(0.0, -overall.interval[0])
    return structs.replace(
        checked,
        overall=overall,
        languages=rows_by(lambda cell: cell.language, pairs),
        families=rows_by(lambda cell: cell.family, pairs),
        flipped=flips_of(pairs),
        components=components,
        cancelled=cancelled(overall, components),
        largest_drop=drop,
        holds=status == "verified" and (max_drop is None or drop <= max_drop),
    )


def _scored(grid: Grid) -> bool:
    """A run that nobody scored has no rate, and not a rate of 0."""
    return any(cell.tally.attempts > cell.tally.unscored for cell in grid.values())


def _compared(side: Side, grid: Grid) -> Compared:
    o, tallies = side.run.opened, [cell.tally for cell in grid.values()]
    errors, timeouts = sum([t.errors for t in tallies]), sum([t.timeouts for t in tallies])
    return Compared(o.run, o.track, o.model, o.checkpoint, o.adapter, errors, timeouts)

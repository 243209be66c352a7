"""The evaluation's mix of families against that of real traffic."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from ...ledger.samples.spellings import folded
from ..folds.tally import Cell
from .measures import Rate, pass_rate


class Family(Struct, frozen=True):
    family: str | None
    evaluation_share: float
    production_share: float
    rate: Rate | None  # In the evaluation.


class Mix(Struct, frozen=True):
    production: str
    families: list[Family]  # The commonest in production first.
    missing: list[str | None]  # In production, and not scored in the evaluation.
    missing_share: float
    reweighted: float | None  # The evaluation's rate at the mix of the traffic that it covers.
    stderr: float | None
    bounds: tuple[float, float]  # For all traffic: if what is missing all fails, or all passes.


def mix_of(cells: Sequence[Cell], production: str, traffic: Sequence[Cell]) -> Mix:
    """Names that differ only in letter case or spacing are one family."""
    spelt = {cell.family: folded(cell.family) for cell in (*cells, *traffic)}
    names = {key: name for name, key in reversed(spelt.items())}
    seen: Counter[str] = Counter()
    for cell in traffic:
        seen[spelt[cell.family]] += cell.tally.attempts
    own: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        own[spelt[cell.family]].append(cell)
    attempts = sum(cell.tally.attempts for cell in cells)
    families = [
        Family(
            names[key] or None,
            sum(cell.tally.attempts for cell in own[key]) / attempts,
            seen[key] / seen.total(),
            pass_rate(own[key]),
        )
        for key in sorted(names, key=lambda key: (-seen[key], key))
    ]
    missing = [each for each in families if each.production_share and not each.rate]
    covered = [(f.production_share, f.rate) for f in families if f.production_share and f.rate]
    weight = math.fsum(share for share, _ in covered)
    passing = math.fsum(share * rate.rate for share, rate in covered)
    errors = [share * rate.stderr for share, rate in covered if rate.stderr is not None]
    unseen = math.fsum(each.production_share for each in missing)
    return Mix(
        production,
        families,
        [each.family for each in missing],
        unseen,
        passing / weight if covered else None,
        math.hypot(*errors) / weight if covered and len(errors) == len(covered) else None,
        (passing, min(1.0, passing + unseen)),
    )

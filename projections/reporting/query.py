"""`report`."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from ...ledger.errors import BadInput, suggest
from ...ledger.handle import Ledger
from ..cache.file import views
from ..cache.views import Views
from .figures import Group

DIMENSIONS = ("task", "language", "strategy", "family", "run", "model", "checkpoint")


class Report(Struct, frozen=True):
    groups: list[Group]
    by: tuple[str, ...]
    retrospective: bool
    assumes_exchangeable: bool


def report(
    ledger: Ledger,
    runs: str | Sequence[str] = (),
    *,
    track: str | None = None,
    by: str | Sequence[str] = (),
    k: int | str | Sequence[int] = (),
    under: str | None = None,
    assume_exchangeable: bool = False,
) -> Report:
    """Figures for the named runs, or for all. A group never mixes conditions or purposes."""
    names = [runs] if isinstance(runs, str) else list(runs)
    split = [name.lower() for name in _listed(by)]
    for name in split:
        if name not in DIMENSIONS:
            raise BadInput(f"--by: {name!r} is not a dimension. {suggest(name, DIMENSIONS)}")
    wanted = _listed(str(k) if isinstance(k, int) else k)
    if not all(text.isdecimal() and 0 < len(text.lstrip("0")) < 10 for text in wanted):
        raise BadInput(f"--k {','.join(wanted)}: give whole numbers from 1, such as --k 1,2,4.")
    ks = tuple(sorted(set(map(int, wanted))))
    asked = tuple(dict.fromkeys(split)), ks, assume_exchangeable

    with views(ledger) as cached:

        def compute() -> list[Group]:
            return _groups(cached, names, track, under, *asked)

        key = "report", track, under, asked
        groups = compute() if names else cached.memo(key, cached.head, list[Group], compute)
    return Report(groups, asked[0], under is not None, assume_exchangeable)


def _listed(values: str | Sequence[object]) -> list[str]:
    text = values if isinstance(values, str) else ",".join(map(str, values))
    return text.replace(",", " ").split()


def _groups(
    cached: Views,
    names: list[str],
    track: str | None,
    under: str | None,
    by: tuple[str, ...],
    ks: tuple[int, ...],
    assumed: bool,
) -> list[Group]:
    """Only the pools that have changed since the last report are worked out again."""
    from ..opinions import opinion_under
    from .groups import Request, groups_of
    from .pools import chosen_runs, pools_of

    runs = chosen_runs(cached, names, track)
    opinion, request = opinion_under(cached, under, runs), Request(by, ks, assumed)
    tracks = {each.name: each for each in cached.tracks()}
    groups: list[Group] = []
    for pool in pools_of(runs):
        state = tracks[pool[0].opened.track]
        compute = partial(groups_of, cached, state, pool, opinion, request)
        if names or under or state.repair_of(pool[0].opened.scorer):
            groups += compute()
        else:
            stamp = (
                len(state.retractions),
                [(r.number, r.samples, r.reused, r.sealed is None) for r in pool],
            )
            groups += cached.memo(("pool", pool[0].number, request), stamp, list[Group], compute)
    return groups

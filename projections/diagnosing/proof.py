"""`checks`: each check's failures, and its proof of life."""

import re
import time
from collections import defaultdict
from datetime import timedelta

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ..cache.file import views
from ..cache.views import Views
from ..folds.tally import Shares, Tally, total
from .signs import Judging, Owner, Sign, Status, judgings, recorded_scorer, signs_of_life, status_of

_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


class Check(Struct, frozen=True):
    name: str
    failed: int  # These two leave out rigged runs, which are under `evidence`.
    scored: int
    status: Status
    scorer: str | None
    scorer_name: str | None
    tracks: list[str]
    proven_at: float | None
    stale: bool  # Not proven within `max_age`.
    retired: bool  # Its scorer is no longer in use, so it decides no exit code.
    evidence: list[Sign]


class Checks(Struct, frozen=True):
    checks: list[Check]
    max_age: float | None  # Seconds.
    holds: bool


class _Use(Struct):
    """What one track has had from one scorer."""

    last: int = 0  # A position.
    evaluated: int = 0  # That of its latest evaluation run.


def checks(
    ledger: Ledger,
    *,
    track: str | None = None,
    scorer: str | None = None,
    max_age: str | timedelta | None = None,
) -> Checks:
    """Every check of every scorer, or of the one that is named, even if that is retired."""
    seconds = None if max_age is None else _seconds(max_age)
    only = None
    if scorer is not None:
        from ..browsing.scoring import show_scorer

        only = show_scorer(ledger, scorer).hash
    with views(ledger) as cached:
        if track is not None:
            cached.track(track)
        listed = _listed(cached, track, only, None if seconds is None else time.time() - seconds)
    live = [check for check in listed if only or not check.retired]
    faulty = any(check.status == "blind" or check.stale for check in live)
    # A scheduled job that finds nothing to check has proven nothing.
    return Checks(listed, seconds, not faulty and (bool(live) or seconds is None))


def _listed(cached: Views, track: str | None, only: str | None, since: float | None) -> list[Check]:
    signs = signs_of_life(cached)
    uses: dict[Owner, dict[str, _Use]] = defaultdict(lambda: defaultdict(_Use))
    judged: dict[Owner, dict[int, Judging]] = defaultdict(dict)
    for each in judgings(cached, cached.runs(track)):
        opened = each.run.opened
        use = uses[each.owner][opened.track]
        use.last = max(use.last, each.position)
        if opened.condition is not None and not each.rescore:
            use.evaluated = each.position
        if opened.purpose != "rigged" and each.run.counts:
            judged[each.owner].setdefault(each.run.number, each)  # Once, if judged twice alike.
    for owner, by_check in signs.items():
        for sign in (sign for each in by_check.values() for sign in each):
            if track in (None, sign.track):
                use = uses[owner][sign.track]
                use.last = max(use.last, sign.position)

    names = {owner: (r := recorded_scorer(cached, owner[0])) and r.name for owner in uses}
    listed: list[Check] = []
    for owner in sorted(uses, key=lambda owner: max(use.last for use in uses[owner].values())):
        if only not in (None, owner[0]):
            continue
        tally = Tally()
        for each in judged[owner].values():
            tally.add(Tally(checks=_checks_of(cached, each)))
        retired = all(_retired(cached, owner, name, uses, names) for name in uses[owner])
        for name in sorted({*tally.checks, *signs[owner]}):
            (held, scored), evidence = tally.checks.get(name, (0, 0)), signs[owner][name]
            status = status_of(evidence)
            times = [s.time for s in evidence if status == "proven" and s.tried and not s.withdrawn]
            proven_at = max(times, default=None)
            stale = since is not None and (proven_at is None or proven_at < since)
            about = owner[0], names[owner], sorted(uses[owner])
            listed.append(
                Check(
                    name, scored - held, scored, status, *about, proven_at, stale, retired, evidence
                )
            )
    return listed


def _checks_of(cached: Views, each: Judging) -> Shares:
    def compute() -> Shares:
        cells = cached.cells(each.run.number, each.rescore_number)
        return total(cell for cell in cells if not cell.origin).checks

    if each.rescore and not each.rescore.finished:
        return compute()
    key = "checks", each.run.number, each.rescore_number
    return cached.memo(key, (each.run.samples, each.run.reused), Shares, compute)


def _retired(
    cached: Views,
    owner: Owner,
    track: str,
    uses: dict[Owner, dict[str, _Use]],
    names: dict[Owner, str | None],
) -> bool:
    """Repaired; or the track's evaluations have moved on; or a draft that has a later version."""
    if cached.track(track).repair_of(owner[0]):
        return True
    own = uses[owner][track]
    others = {other: each[track] for other, each in uses.items() if track in each}
    if own.evaluated:
        return any(use.evaluated > own.evaluated for use in others.values())
    return any(
        names[other] == names[owner] and use.last > own.last for other, use in others.items()
    )


def _seconds(age: str | timedelta) -> float:
    if isinstance(age, timedelta):
        return age.total_seconds()
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", str(age).strip().lower()):
        for unit, seconds in _UNITS.items():
            if unit.startswith(found[2]):
                return float(found[1]) * seconds
    raise BadInput(f"--max-age: {age!r} is no duration. Write one like 7d, 12h, 30m or 2w.")

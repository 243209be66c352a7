"""Signs of life: what happened where a check was set up to fail. They belong to a scorer hash."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from ...ledger import streams
from ...ledger.events import ScorerRecorded, decode_as
from ...ledger.runs.stored import sample_events
from ..cache.views import Views
from ..folds.catalog import RescoreState, RunState
from ..folds.tally import total

Status = Literal["proven", "blind", "unproven"]
# A scorer's hash and no track; or, where a run names no scorer, no hash and its track.
Owner = tuple[str | None, str | None]


class Sign(Struct, frozen=True):
    source: str  # A rigged run, or `mutate`.
    track: str
    caught: int
    tried: int
    time: float
    position: int
    withdrawn: bool = False  # By `mutate --replace`.


class Judging(Struct, frozen=True):
    """One scorer's verdicts on one run."""

    owner: Owner
    run: RunState
    rescore: RescoreState | None = None

    @property
    def rescore_number(self) -> int:
        return self.rescore.number if self.rescore else 0

    @property
    def position(self) -> int:
        return self.rescore_number or self.run.number


def owner_of(run: RunState) -> Owner:
    return (run.opened.scorer, None) if run.opened.scorer else (None, run.opened.track)


def status_of(signs: Iterable[Sign]) -> Status:
    standing = [sign for sign in signs if sign.tried and not sign.withdrawn]
    if any(sign.caught < sign.tried for sign in standing):
        return "blind"
    return "proven" if standing else "unproven"


def judgings(views: Views, runs: Iterable[RunState]) -> Iterator[Judging]:
    """The original verdicts of these runs, then their re-scores. Nothing that was retracted."""
    standing = {run.number: run for run in runs if not run.retracted}
    yield from (Judging(owner_of(run), run) for run in standing.values())
    for rescore in views.rescores() if standing else ():
        for number, _ in () if rescore.retracted else rescore.started.runs:
            if number in standing:
                yield Judging((rescore.started.scorer, None), standing[number], rescore)


def signs_of_life(views: Views, only: Owner | None = None) -> dict[Owner, dict[str, list[Sign]]]:
    """For each scorer and check, from every track. `only` spares reading the others' runs."""
    signs: dict[Owner, dict[str, list[Sign]]] = defaultdict(lambda: defaultdict(list))
    trials = [trial for track in views.tracks() for trial in track.mutations]
    replaced: set[tuple[str, str]] = set()
    for trial in sorted(trials, key=lambda each: -each.position):
        for check, (caught, tried) in trial.checks.items():
            withdrawn = (trial.scorer, check) in replaced
            if trial.body and tried:  # It has a reason, so it withdraws those that came before.
                replaced.add((trial.scorer, check))
            sign = Sign("mutate", trial.track, caught, tried, trial.time, trial.position, withdrawn)
            signs[trial.scorer, None][check].insert(0, sign)
    for each in judgings(views, views.runs_where("purpose = 'rigged' ORDER BY number")):
        if only not in (None, each.owner):
            continue
        run, check = each.run, each.run.opened.rigged or ""
        cells = views.cells(run.number, each.rescore_number)
        scored = total(cells).checks
        held, tried = scored.get(check, (0, 0))
        time = each.rescore.started.time if each.rescore else _judged_at(views, run)
        sign = Sign(run.name, run.opened.track, tried - held, tried, time, each.position)
        signs[each.owner][check].append(sign)
        for other in scored:
            signs[each.owner].setdefault(other, [])
    return signs


def recorded_scorer(views: Views, scorer: str | None) -> ScorerRecorded | None:
    row = views.store.last(streams.scorer(scorer)) if scorer else None
    return decode_as(ScorerRecorded, row[2]) if row else None


def _judged_at(views: Views, run: RunState) -> float:
    """A harness's verdicts are as old as its log, however lately that was imported."""
    scorer = recorded_scorer(views, run.opened.scorer)
    if scorer and not scorer.declared:
        return run.opened.time
    stated = [each.time for each in sample_events(views.store, run.number) if each.time]
    originals = views.runs_where("name = ?", run.copy_of) if run.copy_of else []
    earlier = [each.opened.time for each in originals if owner_of(each) == owner_of(run)]
    return min(run.opened.time, max(stated, default=run.opened.time), *earlier)

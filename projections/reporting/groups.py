"""Splits one pool of runs into groups, and gives each its figures and its labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from msgspec import Struct

from ...ledger.runs.stored import condition_fields, signature_of
from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.tally import Cell, total
from ..opinions import Opinion, OtherScore, Rescored
from .figures import Group, cell_key, figures
from .headlines import headlines
from .pools import estimator_obstacle, pooled_once

_SPLITS = ("task", "language", "strategy", "family", "run")


class Request(Struct, frozen=True):
    by: tuple[str, ...] = ()
    ks: tuple[int, ...] = ()
    assume_exchangeable: bool = False


def groups_of(
    views: Views, track: TrackState, pool: list[RunState], opinion: Opinion, request: Request
) -> list[Group]:
    groups = _Pool(views, track, pool, opinion, request).groups()
    repair = track.repair_of(pool[0].opened.scorer)
    if opinion.name is None and repair and (rescore := views.rescore(repair)):
        repaired = _Pool(views, track, pool, Rescored(views, rescore), request).groups()
        for key, group in groups.items():
            group.repaired = repaired.get(key)
            group.notes.append(f"its scorer was declared defective by {repair}")
    return list(groups.values())


class _Pool:
    def __init__(
        self,
        views: Views,
        track: TrackState,
        runs: list[RunState],
        opinion: Opinion,
        request: Request,
    ) -> None:
        self._views, self._track, self._opinion, self._request = views, track, opinion, request
        self._runs = {run.number: run for run in runs}
        self._splits = [name for name in request.by if name in _SPLITS]
        self._opened = runs[0].opened
        self._signature = signature_of(views.store, self._opened.signature).signature
        self._temperature: float | None = None

    def groups(self) -> dict[tuple[Any, ...], Group]:
        runs, opinion = list(self._runs.values()), self._opinion
        covered = [run for run in runs if opinion.covers(run)]
        split = self._split(opinion.together(covered))
        if set(self._splits) <= {"run"}:  # A run without samples is still shown, and marked.
            for run in covered:
                split.setdefault((run.number,) if self._splits else (), [])
        whole = None
        if isinstance(opinion, Rescored):
            whole = self._split([cell for run in runs for cell in self._views.cells(run.number)])
        return {
            key: self._group(key, cells, covered, whole[key] if whole and key in whole else None)
            for key, cells in split.items()
        }

    def _split(self, cells: list[Cell]) -> dict[tuple[Any, ...], list[Cell]]:
        if not self._splits:
            return {(): cells} if cells else {}
        split: dict[tuple[Any, ...], list[Cell]] = defaultdict(list)
        for cell in cells:
            split[tuple([getattr(cell, name) for name in self._splits])].append(cell)
        return dict(split)

    def _group(
        self,
        key: tuple[Any, ...],
        held: list[Cell],
        covered: list[RunState],
        whole: list[Cell] | None,
    ) -> Group:
        labels = {name: value or None for name, value in zip(self._splits, key, strict=True)}
        runs = [self._runs[number] for number in dict.fromkeys(cell.run for cell in held)]
        if "run" in labels:
            runs = [self._runs[key[self._splits.index("run")]]]
            labels["run"] = runs[0].name
        runs = runs if self._splits else covered
        counted = pooled_once(held)
        cells = [cell for cell in counted if not cell.replay]
        replayed = total(cell for cell in counted if cell.replay)
        obstacle = estimator_obstacle(self._track, runs, cells)
        assumed, opened = self._request.assume_exchangeable, self._opened
        group = Group(
            track=opened.track,
            purpose=opened.purpose,
            condition=opened.condition,
            signature=self._signature,
            model=opened.model,
            checkpoint=opened.checkpoint,
            runs=[run.name for run in runs],
            open=[run.name for run in runs if run.sealed is None],
            incomplete=[run.name for run in runs if run.incomplete],
            retrospective=self._opinion.name is not None,
            under=self._opinion.name,
            coverage=None if whole is None else (_attempts(held), _attempts(whole)),
            replay=(replayed.correct, replayed.attempts) if replayed.attempts else None,
            reused=_attempts(held) - _attempts(counted),
            **cast(dict[str, Any], labels),
            **figures(cells, self._request.ks, None if assumed else obstacle),
        )
        if assumed and obstacle:
            group.notes.append(f"estimators assume exchangeable attempts, although {obstacle}")
        group.notes += [f"{run.name} is a copy of {run.copy_of}" for run in runs if run.copy_of]
        group.notes += self._identical_outputs(cells)
        if set(self._splits) <= {"run"} and not isinstance(self._opinion, Rescored):
            score = self._opinion.name if isinstance(self._opinion, OtherScore) else None
            for run in runs:
                if run.sealed and run.sealed.published:
                    group.published += headlines(
                        run, [c for c in held if c.run == run.number], score
                    )
        return group

    def _identical_outputs(self, cells: Sequence[Cell]) -> list[str]:
        outputs: dict[object, set[bytes]] = defaultdict(set)
        attempts: dict[object, int] = defaultdict(int)
        for cell in cells:
            outputs[key := cell_key(cell)].update(cell.tally.outputs)
            attempts[key] += cell.tally.attempts
        same = sum(
            len(seen) == 1 and any(seen) and attempts[key] > 1 for key, seen in outputs.items()
        )
        if same and self._temperature is None:
            self._temperature = _temperature(
                condition_fields(self._views.store, self._opened.signature)
            )
        if not (same and self._temperature):
            return []
        return [
            f"all outputs are identical in {same} of {len(outputs)} cells at a temperature above "
            "0: they may be cached copies, and not draws"
        ]


def _attempts(cells: Sequence[Cell]) -> int:
    return sum(cell.tally.attempts for cell in cells)


def _temperature(fields: dict[str, Any]) -> float:
    """The policy's, and not a grader's. 0 if none is stated."""
    for place in (fields.get("settings"), fields):
        value = cast(dict[str, Any], place).get("temperature") if isinstance(place, dict) else None
        if isinstance(value, int | float):
            return max(value, 0)
    return 0

"""How a track's gate was reached, with what a repair has since changed."""

from collections.abc import Sequence

from msgspec import Struct

from ...ledger.gates import Gate
from ..cache.views import Views
from ..folds.catalog import RunState, TrackState
from ..folds.gate import current_run
from ..folds.rounds import Round
from ..gating.replay import replay
from ..gating.timeline import Point
from ..gating.trail import Audit
from ..opinions import Opinion, Rescored


class Attempt(Struct, frozen=True):
    """A round three ways."""

    round: Round  # As it stands.
    original: Round  # As it was judged, before any repair.
    retrospective: Round | None  # Under the repair that superseded it.
    gate: Gate | None  # The one that judged it.
    current: bool  # Under today's gate and setup, so it bears on the frontier.

    @property
    def superseded(self) -> bool:
        return "superseded" in self.round.reasons

    @property
    def failed(self) -> bool:
        return self.gate is not None and not self.original.passed


class Climb(Struct, frozen=True):
    audit: Audit
    attempts: list[Attempt]
    met: set[str]  # Also those beyond a gap.
    timeline: list[Point]


def climb_of(
    views: Views, track: TrackState, runs: Sequence[RunState], points: list[Point], told: Audit
) -> Climb:
    latest = current_run(runs)
    again = _under_repairs(views, track, runs)
    today = track.gates[-1].lineage, latest and latest.opened.setup
    attempts = [
        Attempt(
            round,
            first.round,
            again.get(round.position),
            first.gate and first.gate.gate,
            (first.gate and first.gate.lineage, first.run.opened.setup) == today,
        )
        for round, first in zip(
            told.rounds, replay(track, runs, Opinion(views)).rounds, strict=True
        )
    ]
    met = {each.round.problem for each in attempts if each.current and each.round.promoted}
    return Climb(told, attempts, met, points)


def _under_repairs(views: Views, track: TrackState, runs: Sequence[RunState]) -> dict[int, Round]:
    rounds: dict[int, Round] = {}
    for rescore in filter(None, map(views.rescore, track.repairs)):
        own = [run for run in runs if track.repair_of(run.opened.scorer) == rescore.name]
        for each in replay(track, own, Rescored(views, rescore)).rounds:
            if each.gate and "not_rescored" not in each.round.reasons:
                rounds[each.round.position] = each.round
    return rounds

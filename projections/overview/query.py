"""One track's figures, from the same queries that the commands use."""

from msgspec import Struct

from ...ledger.handle import Ledger
from ..browsing.listing import ListedRun, runs
from ..browsing.scoring import ListedRescore, scorers
from ..cache.views import Views
from ..diagnosing.evidence import counted
from ..diagnosing.measures import Rate, component_rates
from ..diagnosing.proof import Check, checks
from ..folds.catalog import RescoreState, RunState, TrackState
from ..folds.gate import Frontier
from ..gating.standing import frontier
from ..gating.timeline import timeline
from ..gating.trail import audit
from ..reporting.figures import Group
from ..reporting.query import report
from ..training.query import Learning, learning
from .climb import Climb, climb_of

_RESCORES = _MEASURED = 4  # The latest that stand, and the latest groups with components.


class Hindsight(Struct, frozen=True):
    state: RescoreState
    listed: ListedRescore
    what_if: Frontier | None


class TrackOverview(Struct, frozen=True):
    state: TrackState
    states: list[RunState]
    runs: list[ListedRun]
    climb: Climb | None  # None without a gate.
    groups: list[Group]  # Without fixtures and training rollouts, which measure no model.
    rescores: list[Hindsight]
    rescores_held: int
    scorer_names: dict[str, str]  # By hash.
    components: list[tuple[Group, dict[str, Rate]]]
    checks: list[Check]
    learning: Learning

    @property
    def name(self) -> str:
        return self.state.name


def track_names(ledger: Ledger, views: Views) -> list[str]:
    """Those with a gate first."""
    gated = {track.name for track in views.tracks() if track.gates}
    return sorted(ledger.tracks(), key=lambda name: name not in gated)


def track_overview(ledger: Ledger, views: Views, name: str) -> TrackOverview:
    """Call it inside the block that gave `views`, so that every figure is at the same head."""
    trained = learning(ledger, name)
    track = next((each for each in views.tracks() if each.name == name), None)
    if track is None:  # It holds only training steps.
        return TrackOverview(TrackState(name), [], [], None, [], [], 0, {}, [], [], trained)
    judges = scorers(ledger, name)
    standing = [
        (state, listed)
        for state, listed in zip(views.rescores(name), judges.rescores, strict=True)
        if not state.retracted
    ]
    groups = [
        g for g in report(ledger, track=name).groups if g.purpose not in ("rigged", "training")
    ]
    measured = [group for group in groups if group.components and not group.repaired]
    rows, health = runs(ledger, name).runs, checks(ledger, track=name).checks
    history = (timeline(views, track), audit(ledger, track=name)) if track.gates else None
    states = views.runs(name)  # Last, since each query above holds its own copy for a while.
    return TrackOverview(
        track,
        states,
        rows,
        climb_of(views, track, states, *history) if history else None,
        groups,
        [
            Hindsight(state, listed, frontier(ledger, under=state.name) if track.gates else None)
            for state, listed in standing[-_RESCORES:]
        ],
        len(standing),
        {each.hash: each.name for each in judges.scorers},
        [(group, _components(views, group)) for group in measured[-_MEASURED:]],
        health,
        trained,
    )


def _components(views: Views, group: Group) -> dict[str, Rate]:
    cells = [cell for name in group.runs for cell in views.cells(views.run(name).number)]
    return {name: rate for name, rate in component_rates(counted(cells)).items() if rate}

"""What a track's own events add up to: its gates, runs and re-scores."""

from collections.abc import MutableMapping
from operator import add

from msgspec import Struct, structs

from ...ledger.errors import Damaged
from ...ledger.events import (
    ConditionStarted,
    GateDeclared,
    Linked,
    MutationsTried,
    RescoreFinished,
    RescoreStarted,
    Retracted,
    RunOpened,
    RunSealed,
)
from ...ledger.gates import RULES, Gate


class DeclaredGate(Struct, frozen=True):
    gate: Gate
    position: int
    lineage: int  # Shared by declarations of the same gate, however far apart.
    epoch: int  # Moves whenever another gate takes over, which resets streaks.
    earlier_runs: int  # Evaluation runs that were opened before this gate existed.


class TrackState(Struct):
    name: str
    gates: list[DeclaredGate] = []
    condition: int = 0
    evaluations: int = 0
    repairs: dict[str, str] = {}  # Each repair that stands, and the scorer that it replaces.
    retractions: list[Retracted] = []
    mutations: list[MutationsTried] = []

    def repair_of(self, scorer: str | None) -> str | None:
        """The latest repair that supersedes this scorer."""
        replaced = scorer or ""
        return next((name for name, h in reversed(self.repairs.items()) if h == replaced), None)


class RunState(Struct):
    opened: RunOpened
    version: int  # Of its opening, in the track's stream.
    gate: int | None  # The gate in force when it was opened, as an index into the track's.
    sealed: RunSealed | None = None
    retracted: bool = False
    samples: int = 0
    first: int = 0  # The positions of its first and last sample.
    last: int = 0
    reused: int = 0

    @property
    def number(self) -> int:
        return self.opened.position

    @property
    def name(self) -> str:
        return self.opened.run

    @property
    def copy_of(self) -> str | None:
        return self.opened.copy_of or (self.sealed.copy_of if self.sealed else None)

    @property
    def counts(self) -> bool:
        """Whether it belongs in pooled figures."""
        return not (self.retracted or self.copy_of)

    @property
    def incomplete(self) -> bool:
        return self.sealed is not None and self.opened.expected not in (None, self.sealed.samples)


class Flips(Struct, frozen=True):
    """What a re-score has made of some samples."""

    samples: int = 0
    correct: int = 0
    errors: int = 0
    gained: int = 0
    lost: int = 0

    def __add__(self, other: "Flips") -> "Flips":
        return Flips(*map(add, structs.astuple(self), structs.astuple(other)))


class RescoreState(Struct):
    started: RescoreStarted
    version: int
    finished: RescoreFinished | None = None
    retracted: bool = False
    flips: Flips = Flips()

    @property
    def number(self) -> int:
        return self.started.position

    @property
    def name(self) -> str:
        return self.started.rescore


class Catalog(Struct):
    """Plain dicts, or mappings that load from the cache. Runs and re-scores go by number."""

    tracks: MutableMapping[str, TrackState] = {}
    runs: MutableMapping[int, RunState] = {}
    rescores: MutableMapping[int, RescoreState] = {}

    def apply(self, version: int, event: Linked) -> None:
        try:
            track = self.tracks[event.track]
        except KeyError:
            track = self.tracks[event.track] = TrackState(event.track)
        try:
            self._apply(track, version, event)
        except KeyError:
            raise Damaged("an event names a run that was never opened", event.position) from None

    def _apply(self, track: TrackState, version: int, event: Linked) -> None:
        match event:
            case RunOpened():
                gate = len(track.gates) - 1 if track.gates else None
                self.runs[event.position] = RunState(event, version, gate)
                track.evaluations += event.condition is not None
            case RunSealed():
                self.runs[event.run].sealed = event
            case ConditionStarted():
                track.condition = event.number
            case GateDeclared():
                track.gates.append(_declared(track, event))
            case RescoreStarted():
                self.rescores[event.position] = RescoreState(event, version)
                if event.replaces is not None:
                    track.repairs[event.rescore] = event.replaces
            case RescoreFinished():
                self.rescores[event.rescore].finished = event
            case Retracted():
                track.retractions.append(event)
                if event.rescore:
                    self.rescores[event.rescore].retracted = True
                    track.repairs.pop(event.name, None)
                else:
                    self.runs[event.run or 0].retracted = True
            case MutationsTried():
                track.mutations.append(event)
            case _:
                pass


def _declared(track: TrackState, event: GateDeclared) -> DeclaredGate:
    if event.rules != RULES:
        raise Damaged(f"a gate names rules {event.rules}, which need a newer evalledger")
    gate, count = event.gate, len(track.gates)
    longest: dict[int, Gate] = {}
    for earlier in track.gates:
        if earlier.lineage not in longest or earlier.gate.size > longest[earlier.lineage].size:
            longest[earlier.lineage] = earlier.gate
    # Going back to this very gate comes before appending problems to a shorter one.
    for earlier in sorted(track.gates, key=lambda e: (e.gate.size != gate.size, -e.position)):
        # One lineage has one order of problems, or a problem could be met behind other ones.
        whole = longest[earlier.lineage]
        if gate.extends(earlier.gate) and (gate.extends(whole) or whole.extends(gate)):
            current = track.gates[-1]
            epoch = current.epoch if current.lineage == earlier.lineage else count
            return DeclaredGate(gate, event.position, earlier.lineage, epoch, earlier.earlier_runs)
    return DeclaredGate(gate, event.position, count, count, track.evaluations)

"""The frontier over time: what `frontier --at` would say at each position, in one pass."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from ...ledger import streams
from ...ledger.events import Linked, Retracted, RunOpened, RunSealed, decode_event
from ..cache.views import Views
from ..folds.catalog import Catalog, RunState, TrackState
from ..folds.gate import Judged, Key, Past, Stretch, advance, current_run, frontier_of, judge


class Point(Struct, frozen=True):
    """The frontier from this event on."""

    position: int
    time: float
    frontier: int
    condition: int | None
    gate: int  # The position of its declaration.
    scorer: str | None  # Of the run that gives the setup.
    repair: str | None


def timeline(views: Views, track: TrackState) -> list[Point]:
    """A point wherever the frontier, the condition, the gate or a repair moved.

    Which samples are reused is taken as it stands today, not as it stood then.
    """
    history, points = _History(views, track.name), list[Point]()
    for version, topic, state in views.store.rows(streams.track(track.name)):
        event: Linked = decode_event(topic, state)
        if event.position > views.head.position:
            break
        history.apply(version, event)
        point = history.point(event)
        if point and not (points and _standing(points[-1]) == _standing(point)):
            points.append(point)
    return points


def _standing(point: Point) -> tuple[object, ...]:
    return point.frontier, point.condition, point.gate, point.scorer, point.repair


class _Met:
    """`Marks` that know only which problems are met. The frontier itself needs no more."""

    def __init__(self) -> None:
        self._problems: list[int] = []
        self._stretches: Counter[int] = Counter()  # That meet each problem.

    def change(self, problem: int, by: int) -> None:
        if not self._stretches[problem]:
            insort(self._problems, problem)
        self._stretches[problem] += by
        if not self._stretches[problem]:
            self._problems.remove(problem)

    def met(self) -> Sequence[int]:
        return self._problems

    def earned(self, signature: str, below: int) -> int:
        return 0

    def streak(self, problem: int, stretch: Stretch) -> int:
        return 0


class _Series(Past):
    """The rounds that can form one streak, and where it stood after each of the first."""

    def __init__(self) -> None:
        self._rounds: list[Judged] = []
        self._after: list[tuple[int, bool]] = [(0, False)]  # The streak, and whether it is met.

    @property
    def reached(self) -> bool:
        return self._after[-1][1]

    def streak(self, key: Key, stretch: Stretch) -> int:
        return self._after[-1][0]

    def add(self, judged: Judged) -> None:
        insort(self._rounds, judged, key=_position)

    def revise(self, judged: Judged) -> None:
        """Folds again from this round on, which is one step where runs seal in order."""
        place = bisect_left(self._rounds, _position(judged), key=_position)
        self._rounds[place], end = judged, max(place + 1, len(self._after) - 1)
        del self._after[place + 1 :]
        for each in self._rounds[len(self._after) - 1 : end]:
            marks = advance([each], self)  # None for a run that its seal found to be a copy.
            state = [(mark.streak, mark.reached or self.reached) for mark in marks]
            self._after += state or self._after[-1:]


def _position(judged: Judged) -> int:
    return judged.round.position


class _History:
    """A run's rounds are placed when it opens. They fail, and so change nothing, until its seal."""

    def __init__(self, views: Views, track: str) -> None:
        self._views, self._track, self._catalog = views, track, Catalog()
        self._series: dict[tuple[Key, Stretch], _Series] = defaultdict(_Series)
        self._met: dict[tuple[int, str], _Met] = defaultdict(_Met)
        self._places: dict[int, tuple[Key, _Series]] = {}  # By the position of a round.
        self._runs: list[RunState] = []
        self._changes = 0
        self._known: tuple[object, int, str | None] = None, 0, None

    def apply(self, version: int, event: Linked) -> None:
        self._catalog.apply(version, event)
        if isinstance(event, RunOpened):
            self._open(self._catalog.runs[event.position])
        elif isinstance(event, RunSealed | Retracted) and event.run:
            self._revise(self._catalog.runs[event.run])

    def point(self, event: Linked) -> Point | None:
        track = self._catalog.tracks[self._track]
        if not track.gates:
            return None
        while self._runs and not current_run(self._runs[-1:]):
            self._runs.pop()
        declared, latest = track.gates[-1], current_run(self._runs[-1:])
        opened = latest.opened if latest else None
        setup, scorer = (opened.setup, opened.scorer) if opened else ("", None)
        asked = declared.position, setup, self._changes, track.repair_of(scorer)
        if asked != self._known[0]:
            answer = frontier_of(track, declared, latest, self._met[declared.lineage, setup])
            self._known = asked, answer.frontier, answer.repair
        _, count, repair = self._known
        condition = opened.condition if opened else None
        when = event.position, event.time
        return Point(*when, count, condition, declared.position, scorer, repair)

    def _open(self, run: RunState) -> None:
        self._runs.append(run)
        for each in self._judged(run):
            if declared := each.gate:
                key = (
                    declared.lineage,
                    run.opened.setup,
                    declared.gate.index(each.round.problem) or 0,
                )
                series = self._series[key, (declared.epoch, run.opened.condition or 0)]
                series.add(each)
                self._places[_position(each)] = key, series

    def _revise(self, run: RunState) -> None:
        for each in self._judged(run):
            if _position(each) not in self._places:  # A copy from its opening.
                continue
            (lineage, setup, problem), series = self._places[_position(each)]
            before = series.reached
            series.revise(each)
            if by := series.reached - before:
                self._met[lineage, setup].change(problem, by)
                self._changes += 1

    def _judged(self, run: RunState) -> list[Judged]:
        if run.gate is None or run.opened.purpose != "evaluation":
            return []
        track = self._catalog.tracks[self._track]
        return judge(track, run, self._views.counts(run.number), track.gates[run.gate])

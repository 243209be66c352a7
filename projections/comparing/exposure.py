"""Whether a track had met a task before: in an earlier sample, or in a training step."""

from msgspec import Struct

from ...ledger import streams
from ...ledger.samples.model import Step
from ...ledger.store.commits import genesis
from ...ledger.training import stored_steps
from ..cache.views import Views
from ..folds.catalog import RunState
from ..placements import placements, positions_of


class Lesson(Struct, frozen=True):
    step: Step
    position: int  # Where the step was first recorded.
    tasks: frozenset[str]
    known: bool  # It, or the run of its rollouts, names the tasks that it trained on.


class Exposure:
    def __init__(self, cached: Views, track: str) -> None:
        self._cached, self._runs = cached, {run.number: run for run in cached.runs(track)}
        self._lessons = self._lessons_of(track)
        self._taught: dict[str, list[Lesson]] = {}
        for lesson in self._lessons:
            for task in lesson.tasks:
                self._taught.setdefault(task, []).append(lesson)

    def touched(self, run: RunState, tasks: dict[str, int]) -> dict[str, str]:
        """What touched each task before this run did. `tasks` gives where the run first did."""
        trained, found = self._trained(run), dict[str, str]()
        for task, position in tasks.items():
            earlier = [other for other in self._holders(run, task, position) if not other.retracted]
            lessons = self._taught.get(task, ())
            step = next((each.step for each in lessons if _before(each, position, trained)), None)
            if earlier or step:
                found[task] = f"training step {step.step}" if step else f"run {earlier[0].name}"
        return found

    def retracted(self, run: RunState, tasks: dict[str, int]) -> set[str]:
        """The retracted runs that tried these tasks first."""
        if not any(other.retracted for other in self._runs.values()):
            return set()
        holders = (other for each in tasks.items() for other in self._holders(run, *each))
        return {other.name for other in holders if other.retracted}

    def steps_before(self, run: RunState) -> list[Lesson]:
        trained = self._trained(run)
        return [lesson for lesson in self._lessons if _before(lesson, run.last, trained)]

    def _holders(self, run: RunState, task: str, position: int) -> list[RunState]:
        sql = "SELECT run FROM tallies WHERE task = ? AND +rescore = 0 AND position < ?"
        numbers = {number for (number,) in self._cached.db.execute(sql, (task, position))}
        return [self._runs[n] for n in sorted(numbers - {run.number}) if n in self._runs]

    def _trained(self, run: RunState) -> dict[str, int]:
        """Each job's step that saved the run's weights: its log may be imported long after."""
        weights = {run.opened.checkpoint, run.opened.adapter}
        steps = (lesson.step for lesson in self._lessons)
        return {step.job: step.step for step in steps if weights.intersection(step.checkpoints)}

    def _lessons_of(self, track: str) -> list[Lesson]:
        store, stream = self._cached.store, streams.steps(track)
        steps = stored_steps(store, track)
        if not steps:
            return []
        spans = placements(store, {stream}, genesis(store), self._cached.head).get(stream, [])
        positions = positions_of(spans)
        latest: dict[tuple[str, int], tuple[Step, int]] = {}
        for step, position in zip(steps, positions, strict=False):
            key = step.job, step.step
            latest[key] = step, latest[key][1] if key in latest else position
        named = {run.name: run for run in self._runs.values() if not run.retracted}
        return [
            self._lesson(step, position, named.get(step.rollouts or ""))
            for step, position in latest.values()
        ]

    def _lesson(self, step: Step, position: int, rollouts: RunState | None) -> Lesson:
        held = [count[0] for count in self._cached.counts(rollouts.number)] if rollouts else []
        tasks = frozenset([*(step.tasks or ()), *(step.replayed or ()), *held])
        return Lesson(step, position, tasks, step.tasks is not None or bool(held))


def _before(lesson: Lesson, position: int, trained: dict[str, int]) -> bool:
    return lesson.position < position or lesson.step.step <= trained.get(lesson.step.job, -1)

"""Training steps, which are recorded once each."""

from collections.abc import Iterable
from typing import Any

from . import streams
from .codec import encode
from .errors import Conflict
from .events import TOPICS, StepRecorded, decode_as
from .samples.model import Step
from .store.base import Store
from .store.batch import Batch

_TOPIC = TOPICS[StepRecorded]


def stored_steps(store: Store, track: str, first: int = 1) -> list[Step]:
    """As recorded. A step comes again when more is learnt of it, and the last one stands."""
    states = store.states(streams.steps(track), _TOPIC, first)
    return [decode_as(StepRecorded, state).step for state in states]


class Steps:
    """The steps that one track holds."""

    def __init__(self, track: str) -> None:
        self.track = track
        self._held: dict[tuple[str, int], Step] = {}
        self._length = 0

    def fresh(self, store: Store, steps: Iterable[Step]) -> list[Step]:
        """Those that say something new. One that contradicts a held step is refused."""
        for step in stored_steps(store, self.track, self._length + 1):
            self._held[step.job, step.step] = step
            self._length += 1
        fresh: dict[tuple[str, int], Step] = {}
        for step in steps:
            key = step.job, step.step
            held = fresh.get(key) or self._held.get(key)
            if (merged := self._merged(held, step) if held else step) != held:
                fresh[key] = merged
        return list(fresh.values())

    def record(self, batch: Batch, steps: Iterable[Step]) -> int:
        batch.commit()
        fresh = self.fresh(batch.store, steps)
        for start in range(0, len(fresh), 1000):
            states = [encode(StepRecorded(step)) for step in fresh[start : start + 1000]]
            batch.append(streams.steps(self.track), _TOPIC, states)
            batch.commit()
        return len(fresh)

    def _merged(self, held: Step, given: Step) -> Step:
        """A growing log adds metrics and checkpoints to a step, but never changes what it said."""
        changed = [k for k, v in given.metrics.items() if held.metrics.get(k, v) != v]
        rest: dict[str, Any] = {}
        for name in ("tasks", "replayed", "languages", "strategies", "rollouts"):
            old, new = getattr(held, name), getattr(given, name)
            changed += [name] if old and new and old != new else []
            rest[name] = new if old is None else old or new or old
        if changed:
            raise Conflict(
                f"track {self.track!r} holds step {held.step} of job {held.job!r} with another "
                f"{', '.join(changed[:5])}. Record a new training under its own job or track."
            )
        checkpoints = tuple(dict.fromkeys(held.checkpoints + given.checkpoints))
        return Step(held.step, held.metrics | given.metrics, held.job, checkpoints, **rest)

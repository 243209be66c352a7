"""A loaded scorer, and the loop that judges samples with it."""

from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from types import CoroutineType
from typing import Any

from ..errors import BadInput
from ..samples.model import Sample
from ..samples.verdicts import Verdict
from ..workers.guard import Guard, available
from .definition import Definition, hash_of
from .results import FAIL, PASS, as_verdict, error_verdict, explain

Function = Callable[[Sample], Any]
SAVE_SECONDS = 0.05  # At most this much finished work is repeated after a crash.


class Scorer:
    """Made by `load_scorer`. It pickles with all that it needs to run on another machine."""

    def __init__(
        self,
        definition: Definition,
        build: Callable[[], Function],
        *,
        builtin: bool,
        concurrency: int,
        secrets: Sequence[str] = (),
    ) -> None:
        self.definition = definition
        self.name = definition.name
        self.hash = hash_of(definition)
        self.builtin = builtin  # True if nothing of the user's runs, so it needs no isolation.
        self.concurrency = concurrency
        self._build = build
        self._secrets = secrets
        self._function: Function | None = build()

    def __repr__(self) -> str:
        return f"<Scorer {self.name} {self.hash[:12]}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_function": None}

    def judge(self, samples: Sequence[Sample]) -> list[Verdict]:
        """One verdict a sample, in order. A sample that the scorer fails on gets an `error`."""
        if self._function is None:
            _require(self.definition.packages)
            self._function = self._build()
        watched = available.pop() if available else None
        guard = watched or Guard()
        first = guard.next
        guard.next += len(samples)
        try:
            return self._judge(self._function, samples, first, guard)
        finally:
            guard.lanes[0] = 0
            if watched:
                available.append(watched)

    def _judge(
        self, function: Function, samples: Sequence[Sample], first: int, guard: Guard
    ) -> list[Verdict]:
        settled = {number: error_verdict(why) for number, why in guard.lost.items()} | guard.saved
        verdicts: list[Verdict] = []
        lanes, unsaved, due = guard.lanes, 0, monotonic() + SAVE_SECONDS
        for number, sample in enumerate(samples, first):
            if settled and number in settled:
                verdicts.append(settled[number])
                continue
            lanes[0] = number
            try:
                result = function(sample)
                if result is True:
                    verdicts.append(PASS)
                elif result is False:
                    verdicts.append(FAIL)
                elif hasattr(result, "__await__"):
                    # Only its result shows that a lambda or a decorated function is async.
                    if isinstance(result, CoroutineType):
                        result.close()
                    break
                else:
                    verdicts.append(as_verdict(result))
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                verdicts.append(self._failed(error))
            if monotonic() > due:
                lanes[0] = 0
                guard.save(dict(enumerate(verdicts[unsaved:], first + unsaved)))
                unsaved, due = len(verdicts), monotonic() + SAVE_SECONDS
        else:
            return verdicts

        from .awaiting import judge_concurrently

        async def judge_one(sample: Sample) -> Verdict:
            result = function(sample)
            return as_verdict(await result if isinstance(result, Awaitable) else result)

        lanes[0] = 0
        rest = range(first + len(verdicts), first + len(samples))
        waiting = {number: samples[number - first] for number in rest if number not in settled}
        settled |= judge_concurrently(judge_one, self._failed, waiting, self.concurrency, guard)
        return verdicts + [settled[number] for number in rest]

    def _failed(self, error: BaseException) -> Verdict:
        note = explain(error)
        for secret in self._secrets:  # A client's error message often quotes its key.
            note = note.replace(secret, "[credential]")
        return error_verdict(note)


def _require(packages: dict[str, str]) -> None:
    """Verdicts from a machine with other versions would not be those of this hash."""
    for name, hashed in packages.items():
        from importlib import metadata

        try:
            found = metadata.version(name)
        except metadata.PackageNotFoundError:
            found = "unknown"
        if found != hashed:
            raise BadInput(
                f"the scorer was hashed with {name} {hashed}, but a worker has "
                f"{'none' if found == 'unknown' else found}. Install the same version there."
            )

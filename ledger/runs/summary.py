"""What a seal states about its run: two digests and two counts."""

from collections import Counter

from blake3 import blake3

from .. import streams
from ..errors import Damaged
from ..events import (
    SAMPLE,
    VERDICT,
    RunOpened,
    RunSealed,
    VerdictRecorded,
    decode_as,
    decode_samples,
)
from ..store.base import END, Store
from ..store.commits import framed


class Summary:
    def __init__(self) -> None:
        self.samples = self.correct = 0
        self._samples, self._verdicts = blake3(), blake3()

    def add(
        self, samples: list[bytes], verdicts: list[bytes], flawed: list[int] | None = None
    ) -> None:
        """Takes stored states, in order. `flawed` indexes the samples that are not `clean`."""
        if flawed is None:
            flawed = [i for i, sample in enumerate(decode_samples(samples)) if not sample.clean]
        counts = Counter(verdicts)
        counts.subtract(verdicts[index] for index in flawed if index < len(verdicts))
        for state, count in counts.items():
            self.correct += count * (decode_as(VerdictRecorded, state).outcome == "pass")
        self.samples += len(samples)
        self._samples.update(framed(samples))
        self._verdicts.update(framed(verdicts))

    @property
    def sample_digest(self) -> str:
        return self._samples.hexdigest()

    @property
    def verdict_digest(self) -> str:
        return self._verdicts.hexdigest()

    def digests_match(self, seal: RunSealed) -> bool:
        return (self.sample_digest, self.verdict_digest) == (
            seal.sample_digest,
            seal.verdict_digest,
        )

    def counts_match(self, seal: RunSealed) -> bool:
        return (self.samples, self.correct) == (seal.samples, seal.correct)


def summarise(store: Store, run: int, last: int = END) -> Summary:
    summary = Summary()
    for first, samples in store.pages(streams.samples(run), SAMPLE, last):
        end = first + len(samples) - 1
        summary.add(samples, store.states(streams.verdicts(run), VERDICT, first, end))
    return summary


def check_intact(store: Store, run: RunOpened, count: int, seal: RunSealed | None) -> None:
    """For a reader that goes straight to a run's events, and not through their commits."""
    summary = Summary()
    for first, samples in store.pages(streams.samples(run.position), SAMPLE, count):
        last = first + len(samples) - 1
        verdicts = store.states(streams.verdicts(run.position), VERDICT, first, last)
        summary.add(samples[: len(verdicts)], verdicts, [])
    if summary.samples != count or (seal and not summary.digests_match(seal)):
        raise Damaged(f"events of run {run.run!r} were changed (`evalledger verify` names them)")


def verdict_digest(store: Store, run: int, rescore: int) -> str:
    hasher = blake3()
    for _, states in store.pages(streams.verdicts(run, rescore), VERDICT):
        hasher.update(framed(states))
    return hasher.hexdigest()

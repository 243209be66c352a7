"""Scores stored tool calls with the built-in `trajectory` scorer, and appends nothing."""

from os import PathLike, fspath
from typing import Any, cast

from msgspec import structs

from ...ledger import streams
from ...ledger.events import SampleRecorded, VerdictRecorded
from ...ledger.runs.stored import sample_from, whole_sample
from ...ledger.samples.verdicts import Verdict
from ...ledger.store.base import Store
from ...ledger.store.bodies import Digests, read_bodies
from .evidence import Evidence

_PEEKED = 5


def has_gold_actions(store: Store, evidence: Evidence) -> bool:
    """Judged by the first few samples with tool calls, so that other runs' bodies stay unread."""
    callers = evidence.matching(lambda sample, _: sample.tool_calls and sample.target)
    for _, (run, version, event) in zip(range(_PEEKED), callers, strict=False):
        sample = whole_sample(store, run.number, version, event)
        target = sample and sample.target
        if isinstance(target, dict) and "actions" in cast(dict[str, Any], target):
            return True
    return False


class Tracer:
    def __init__(self, store: Store, rules: str | PathLike[str] | None) -> None:
        from ...ledger.scorers import load_scorer

        self._scorer = load_scorer("trajectory", {"rules": fspath(rules)} if rules else None)
        self._store = store
        self.unread: set[tuple[int, int]] = set()  # Redacted, or the scorer gave an error.

    def traced(
        self, run: int, first: int, samples: list[SampleRecorded], verdicts: list[VerdictRecorded]
    ) -> list[VerdictRecorded]:
        """The same verdicts, with components and flags added. No outcome changes."""
        bodies = read_bodies(self._store, streams.samples(run), first, first + len(samples) - 1)
        checked = Digests(self._store.identity.secret).checked
        traced: list[VerdictRecorded] = []
        for event, body, verdict in zip(samples, bodies, verdicts, strict=True):
            found = Verdict(outcome="error")
            if sample := sample_from(event, checked(body, event.body)):
                # The scorer repeats a sample's own outcome, so an error can only be its own.
                sample.verdict = "fail" if verdict.outcome == "error" else verdict.outcome
                (found,) = self._scorer.judge([sample])
            if found.outcome == "error":
                self.unread.add((run, first + len(traced)))
            decisions = {name: n for name, n in found.components.items() if name != "end_to_end"}
            flags = found.flags if isinstance(found.flags, dict) else {}
            traced.append(
                structs.replace(
                    verdict, components=verdict.components | decisions, flags=verdict.flags | flags
                )
            )
        return traced

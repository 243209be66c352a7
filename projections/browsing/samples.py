"""`show`: a run's samples, with every verdict that each has ever had."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import NotFound, suggest
from ...ledger.events import SampleRecorded, VerdictRecorded
from ...ledger.handle import Ledger
from ...ledger.runs.stored import (
    condition_fields,
    decoded_body,
    linked_body,
    sample_events,
    signature_of,
    verdict_events,
    whole_sample,
    whole_samples,
)
from ...ledger.runs.summary import check_intact
from ...ledger.samples.model import Outcome, Sample, Status, Tokens, ToolCall
from ...ledger.store.base import Store
from ..cache.file import views
from ..folds.catalog import RescoreState, RunState
from .listing import ListedRun, listed


class ShownVerdict(Struct, frozen=True):
    outcome: Outcome
    scorer: str | None
    rescore: str | None  # None for the original verdict.
    retrospective: bool
    retracted: bool
    checks: dict[str, bool]
    scores: dict[str, float]
    components: dict[str, tuple[int, int]]
    flags: dict[str, bool]
    note: str | None


class ShownSample(Struct, frozen=True):
    task: str
    language: str | None
    strategy: str | None
    family: str | None
    attempt: int
    replay: bool
    status: Status
    correct: bool  # By the original verdict.
    verdicts: list[ShownVerdict]
    latency: float | None
    cost: float | None
    escape_attempts: int
    breaches: int
    redacted: bool
    uuid: str | None = None
    time: str | None = None
    prompt: Any = None
    output: Any = None
    target: Any = None
    error: str | None = None
    tokens: Tokens | None = None
    tool_calls: list[ToolCall] = []
    metadata: dict[str, Any] = {}


class Shown(Struct, frozen=True):
    run: ListedRun
    signature: str
    condition: dict[str, Any]
    source: Any  # The harness's own header.
    samples: list[ShownSample]


_FROM_BODY = (
    "uuid",
    "time",
    "prompt",
    "output",
    "target",
    "error",
    "tokens",
    "tool_calls",
    "metadata",
)


def show(
    ledger: Ledger, run: str, task: str | int | None = None, *, limit: int | None = None
) -> Shown:
    """A run, and its samples or those of one task."""
    task = None if task is None else str(task)
    with views(ledger) as cached:
        state, store = cached.run(run, retracted=True), cached.store
        counts = cached.counts(state.number)
        summary = listed(state, cached.track(state.opened.track), sum(c[6] for c in counts))
        rescores = cached.rescores(state.opened.track)
    if task is not None and task not in (tasks := dict.fromkeys(count[0] for count in counts)):
        raise NotFound(f"run {run!r} has no task {task!r}. {suggest(task, tasks)}")
    check_intact(store, state.opened, state.samples, state.sealed)
    keyed = state.opened.signature
    return Shown(
        summary,
        signature_of(store, keyed).signature,
        condition_fields(store, keyed),
        linked_body(store, state.version, state.opened),
        list(islice(shown_samples(store, state, rescores, task), limit)),
    )


def shown_samples(
    store: Store, run: RunState, rescores: list[RescoreState], task: str | None = None
) -> Iterator[ShownSample]:
    judges = [None, *(r for r in rescores if any(n == run.number for n, _ in r.started.runs))]
    columns = [verdict_events(store, run.number, r.number if r else 0, run.samples) for r in judges]
    if task is None:
        pairs = whole_samples(store, run.number, run.samples)
    else:
        pairs = (
            (event, whole_sample(store, run.number, version, event) if event.task == task else None)
            for version, event in enumerate(sample_events(store, run.number, run.samples), 1)
        )
    for version, ((event, sample), row) in enumerate(
        zip(pairs, zip_longest(*columns), strict=False), 1
    ):
        if task in (None, event.task):
            verdicts = zip(judges, row, strict=True)
            shown = [_verdict(store, run, judge, version, v) for judge, v in verdicts if v]
            yield _sample(event, sample, shown)


def _verdict(
    store: Store, run: RunState, rescore: RescoreState | None, version: int, event: VerdictRecorded
) -> ShownVerdict:
    stream = streams.verdicts(run.number, rescore.number if rescore else 0)
    return ShownVerdict(
        event.outcome,
        rescore.started.scorer if rescore else run.opened.scorer,
        rescore.name if rescore else None,
        rescore is not None,
        (rescore or run).retracted,
        event.checks,
        event.scores,
        event.components,
        event.flags,
        decoded_body(store, stream, version, event.body),
    )


def _sample(
    event: SampleRecorded, sample: Sample | None, verdicts: list[ShownVerdict]
) -> ShownSample:
    return ShownSample(
        event.task,
        event.language or None,
        event.strategy or None,
        event.family or None,
        event.attempt,
        event.replay,
        event.status,
        event.clean and verdicts[0].outcome == "pass",
        verdicts,
        event.latency,
        event.cost,
        event.escape_attempts,
        event.breaches,
        sample is None,
        **({name: sample[name] for name in _FROM_BODY} if sample else {}),
    )

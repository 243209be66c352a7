"""`rescore`, with what it changed and the frontier that it would have given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ...ledger.rescoring.job import Workers, run_rescore
from ...ledger.runs.stored import sample_events, verdict_events
from ...ledger.samples.model import Outcome
from ...ledger.scorers import Scorer, load_scorer
from ..cache.file import views
from ..cache.views import Views
from ..folds.catalog import RescoreState
from ..folds.gate import Frontier
from ..gating.standing import frontier

_LISTED = 100


class Flip(Struct, frozen=True):
    run: str
    task: str
    language: str | None
    strategy: str | None
    attempt: int
    before: Outcome
    after: Outcome


class RescoreResult(Struct, frozen=True, kw_only=True):
    rescore: str
    scorer: str
    samples: int
    errors: int
    to_correct: int
    to_incorrect: int
    promoting: bool = False
    retrospective: bool = True
    scorer_name: str
    track: str
    repair: bool
    replaces: str | None
    correct_before: int
    correct_after: int
    added: int  # Verdicts that this call computed: fewer than `samples` on a resume or a repeat.
    flips: list[Flip]  # The first hundred.
    frontier: Frontier | None  # The real one, afterwards. None on a track without a gate.
    what_if: Frontier | None
    dry_run: bool


def rescore(
    ledger: Ledger,
    scorer: str | Callable[..., Any] | Scorer,
    *,
    reason: str,
    repair: bool = False,
    second_opinion: bool = False,
    track: str | None = None,
    runs: str | Sequence[str] = (),
    replaces: str | None = None,
    params: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    timeout: float = 300,
    cluster: str | None = None,
    dry_run: bool = False,
) -> RescoreResult:
    """Appends new verdicts beside the old ones. They never promote."""
    if repair == second_opinion:
        raise BadInput(
            "say which this is: --repair, which voids what the old scorer earned, or "
            "--second-opinion, which leaves the frontier as it is."
        )
    ledger.store.require()
    loaded = load_scorer(scorer, params)
    with ledger.rehearsal() if dry_run else nullcontext(ledger) as target:
        name, added = run_rescore(
            target,
            loaded,
            Workers(jobs, timeout, cluster),
            repair=repair,
            reason=reason,
            track=track,
            runs=[runs] if isinstance(runs, str) else runs,
            replaces=replaces,
        )
        with views(target) as cached:
            state = cached.rescore(name)
            assert state is not None
            started = state.started
            gated = bool(cached.track(started.track).gates)
            flips = state.flips
            return RescoreResult(
                rescore=name,
                scorer=started.scorer,
                samples=flips.samples,
                errors=flips.errors,
                to_correct=flips.gained,
                to_incorrect=flips.lost,
                scorer_name=started.scorer_name,
                track=started.track,
                repair=repair,
                replaces=started.replaces,
                correct_before=flips.correct - flips.gained + flips.lost,
                correct_after=flips.correct,
                added=added,
                flips=list(islice(_flips(cached, state), min(_LISTED, flips.gained + flips.lost))),
                frontier=frontier(target, started.track) if gated else None,
                what_if=frontier(target, started.track, under=name) if gated else None,
                dry_run=dry_run,
            )


def _flips(cached: Views, rescore: RescoreState) -> Iterator[Flip]:
    store = cached.store
    for number, _ in rescore.started.runs:
        if not any(
            cell.tally.gained or cell.tally.lost for cell in cached.cells(number, rescore.number)
        ):
            continue
        name = cached.runs_where("number = ?", number)[0].name
        old, new = verdict_events(store, number), verdict_events(store, number, rescore.number)
        for s, before, after in zip(sample_events(store, number), old, new, strict=False):
            if s.clean and (before.outcome == "pass") != (after.outcome == "pass"):
                key = s.task, s.language or None, s.strategy or None, s.attempt
                yield Flip(name, *key, before.outcome, after.outcome)

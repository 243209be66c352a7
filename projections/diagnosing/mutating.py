"""`mutate`: breaks passing samples for one check at a time, to see whether the scorer notices."""

import inspect
import random
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from itertools import accumulate, islice
from os import PathLike
from typing import Any, cast

from msgspec import Struct, structs

from ...ledger.errors import BadInput, NotFound, suggest
from ...ledger.events import MutationsTried
from ...ledger.handle import Ledger
from ...ledger.runs.lifecycle import check_reason
from ...ledger.runs.starting import store_scorer
from ...ledger.runs.stored import sample_event, verdict_event, whole_sample
from ...ledger.samples.model import Sample
from ...ledger.samples.spellings import folded
from ...ledger.samples.verdicts import Verdict, outcome_of
from ...ledger.scorers import Scorer, load_file, load_scorer
from ...ledger.scorers.results import explain
from ...ledger.store.base import Store
from ...ledger.workers import executor
from ..cache.file import views
from ..folds.catalog import RunState
from ..reporting.pools import chosen_runs
from .evidence import SampleRef, ref_of
from .signs import Status

Mutation = Callable[[Sample], Any]
Judge = Callable[[list[Sample]], list[Verdict]]
_Passing = tuple[SampleRef, Sample, Verdict]
_LOOKED_AT = 50  # Stored samples, for each passing one that is wanted.
_LISTED = 10


class Mutated(Struct, frozen=True):
    name: str
    caught: int
    tried: int
    status: Status  # By this trial alone.
    missed: list[SampleRef]  # Some of the samples on which the check held although broken.
    no_proof: dict[str, int]  # Why other samples show nothing, and how many.


class Mutations(Struct, frozen=True):
    scorer: str
    scorer_name: str
    track: str
    samples: int
    checks: list[Mutated]
    unmatched: list[str]  # Functions that are named after no check.
    dry_run: bool
    holds: bool


def mutate(
    ledger: Ledger,
    scorer: str | Callable[..., Any] | Scorer,
    mutations: str | PathLike[str] | Mapping[str, Mutation],
    *,
    params: Mapping[str, Any] | None = None,
    track: str | None = None,
    runs: Sequence[str] = (),
    samples: int = 100,
    replace: str | None = None,
    timeout: float = 300,
    dry_run: bool = False,
) -> Mutations:
    """Each mutation is named after a check, and is given a copy of a sample that the scorer passes.

    It changes that copy, or returns a sample or a dict of fields to change. `replace` gives the
    reason for withdrawing this scorer's earlier mutations of the same checks.
    """
    if samples < 1:
        raise BadInput(f"--samples {samples} proves nothing. Give 1 or more.")
    reason = None if replace is None else check_reason(replace)
    loaded, functions = load_scorer(scorer, params), _functions(mutations)
    with views(ledger) as cached:
        track = track if runs else cached.track(track).name
        chosen = [r for r in chosen_runs(cached, runs, track) if r.opened.purpose != "rigged"]
    own = [] if runs else [run for run in chosen if run.opened.scorer == loaded.hash]
    with executor(1, isolate=not loaded.builtin, timeout=timeout) as pool:

        def judge(batch: list[Sample]) -> list[Verdict]:
            return next(pool.map(loaded.judge, [deepcopy(batch)])) if batch else []

        passing = _passing(_stored(ledger.store, own or chosen, samples), judge, samples, loaded)
        names = list(dict.fromkeys(name for *_, verdict in passing for name in verdict.checks))
        matched = {
            name: next((f for f in (name, *functions) if f in functions and _fits(f, name)), None)
            for name in names
        }
        if not any(matched.values()):
            raise BadInput(
                f"no mutation is named after a check of {loaded.name}. "
                f"{suggest(next(iter(functions)), names)}"
            )
        results = [
            _tried(name, functions[function], passing, judge)
            if function
            else Mutated(name, 0, 0, "unproven", [], {"it has no mutation": len(passing)})
            for name, function in matched.items()
        ]
    counts = {each.name: (each.caught, each.tried) for each in results}
    if not any(each.tried for each in results):
        causes = [f"{r.name}: {next(iter(r.no_proof))}" for r in results if matched[r.name]]
        raise BadInput(f"no sample was broken and judged ({'; '.join(causes)}). Repair that.")
    track = chosen[-1].opened.track
    if not dry_run:
        with ledger.batch() as batch:
            store_scorer(batch, loaded)
            batch.link(MutationsTried(track=track, scorer=loaded.hash, checks=counts), body=reason)
    unmatched = [name for name in functions if name not in matched.values()]
    holds = all(each.status != "blind" for each in results)
    return Mutations(
        loaded.hash, loaded.name, track, len(passing), results, unmatched, dry_run, holds
    )


def _fits(function: str, check: str) -> bool:
    return folded(function) == folded(check)


def _functions(source: str | PathLike[str] | Mapping[str, Mutation]) -> dict[str, Mutation]:
    if isinstance(source, Mapping):
        functions = dict(source)
    else:
        module = load_file(source)
        functions: dict[str, Mutation] = {
            name: value
            for name, value in vars(module).items()
            if inspect.isfunction(value) and value.__module__ == module.__name__
            if not name.startswith("_")
        }
    if not functions:
        raise BadInput(f"{source} holds no mutation. Define `def CHECK(sample):` for each check.")
    return functions


def _stored(store: Store, runs: list[RunState], wanted: int) -> Iterator[tuple[SampleRef, Sample]]:
    """Drawn evenly from the runs, with a fixed seed. Those that passed then come first."""
    starts = [0, *accumulate(run.samples for run in runs)]
    drawn = random.Random(0).sample(range(starts[-1]), min(starts[-1], _LOOKED_AT * wanted))
    for passed in (True, False):
        for index in drawn:
            run = runs[which := bisect_right(starts, index) - 1]
            version = index - starts[which] + 1
            outcome = verdict_event(store, run.number, version).outcome
            if (outcome == "pass") != passed:
                continue
            event = sample_event(store, run.number, version)
            if event.clean and (sample := whole_sample(store, run.number, version, event)):
                sample.verdict = outcome  # As a re-score gives it.
                yield ref_of(run, event), sample


def _passing(
    stored: Iterator[tuple[SampleRef, Sample]], judge: Judge, wanted: int, scorer: Scorer
) -> list[_Passing]:
    passing: list[_Passing] = []
    error = ""
    while some := list(islice(stored, wanted - len(passing))):
        for (ref, sample), v in zip(some, judge([sample for _, sample in some]), strict=True):
            if (v.outcome or outcome_of(v.checks, v.secondary)) == "pass":
                passing.append((ref, sample, v))
            elif v.outcome == "error":
                error = f" It gave an error: {v.note}."
    if not passing:
        raise NotFound(
            f"{scorer.name} passes no stored sample, so there is nothing to break.{error} "
            "Import a run that it passes, or name one with --run."
        )
    return passing


def _tried(check: str, mutation: Mutation, passing: list[_Passing], judge: Judge) -> Mutated:
    no_proof: Counter[str] = Counter()
    broken: list[tuple[SampleRef, Sample]] = []
    for ref, sample, verdict in passing:
        if not verdict.checks.get(check):
            no_proof["the check did not hold beforehand"] += 1
        elif isinstance(result := _broken(mutation, sample), str):
            no_proof[result] += 1
        else:
            broken.append((ref, result))
    caught, missed = 0, list[SampleRef]()
    for (ref, _), verdict in zip(broken, judge([sample for _, sample in broken]), strict=True):
        if verdict.outcome == "error":
            no_proof[f"the scorer gave an error: {(verdict.note or '')[:200]}"] += 1
        elif check not in verdict.checks:
            no_proof["the scorer left the check out"] += 1
        elif verdict.checks[check]:
            missed.append(ref)
        else:
            caught += 1
    status = "blind" if missed else "proven" if caught else "unproven"
    reasons = dict(no_proof.most_common(_LISTED))
    return Mutated(check, caught, caught + len(missed), status, missed[:_LISTED], reasons)


def _broken(mutation: Mutation, sample: Sample) -> Sample | str:
    """The broken sample, or why there is none."""
    copy = deepcopy(sample)
    try:
        with redirect_stdout(sys.stderr):
            result = mutation(copy)
        if isinstance(result, dict):
            result = structs.replace(copy, **cast(dict[str, Any], result))
    except (Exception, SystemExit) as error:
        return f"the mutation raised {explain(error)[:200]}"
    if not isinstance(result, Sample | None):
        return f"the mutation returned a {type(result).__name__}, and no sample"
    return "the mutation changed nothing" if (result or copy) == sample else result or copy

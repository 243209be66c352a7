"""`diagnose`."""

from collections.abc import Iterator, Sequence
from os import PathLike

from msgspec import Struct

from ...ledger.errors import BadInput, NotFound
from ...ledger.handle import Ledger
from ..cache.file import views
from ..cache.views import Views
from ..folds.catalog import RunState
from ..folds.tally import Cell, Shares, Tally, total
from ..opinions import Opinion, Rescored, opinion_under
from ..reporting.figures import pairs_by
from ..reporting.pools import chosen_runs, estimator_obstacle, pools_of
from .evidence import Evidence, counted
from .field_findings import UNSEEN, on_mix, on_tickets
from .finding import Finding
from .headline_findings import (
    CheckCount,
    Outcomes,
    on_checks,
    on_noise,
    on_outcomes,
    on_stability,
    outcomes_of,
)
from .measures import Rate, Stability, component_rates, pass_rate, stability_of
from .path_findings import on_components, on_faults, on_flags
from .signs import owner_of, signs_of_life, status_of
from .tickets import Tickets, read_tickets
from .tracing import Tracer, has_gold_actions
from .traffic import Mix, mix_of

File = str | PathLike[str]


class Diagnosed(Struct, frozen=True, kw_only=True):
    """Runs of one condition."""

    track: str
    purpose: str
    condition: int | None
    model: str | None
    checkpoint: str | None
    runs: list[str]
    findings: list[Finding]  # Alarms first, and among each the largest first.
    pass_at_1: Rate | None
    outcomes: Outcomes
    checks: list[CheckCount]
    stability: Stability | None
    components: dict[str, Rate | None]
    flags: Shares
    traced: bool  # Components and flags were scored just now, and are not in the ledger.
    mix: Mix | None
    notes: list[str]


class Diagnosis(Struct, frozen=True):
    groups: list[Diagnosed]
    alarms: int
    tickets: Tickets | None
    under: str | None
    retrospective: bool
    notes: list[str]


class _Request(Struct, frozen=True):
    tickets: Tickets | None
    production: tuple[str, list[Cell]] | None
    rules: File | None
    k: int | None
    assume_exchangeable: bool
    samples: int


def diagnose(
    ledger: Ledger,
    runs: str | Sequence[str] = (),
    *,
    track: str | None = None,
    tickets: File | None = None,
    production: str | None = None,
    under: str | None = None,
    rules: File | None = None,
    k: int | None = None,
    assume_exchangeable: bool = False,
    samples: int = 5,
    encoding: str | None = None,
) -> Diagnosis:
    """Why the runs' number may disagree with users. Without runs, the track's latest condition.

    `samples` is how many to list for each finding, and `encoding` is that of the tickets file.
    """
    if k is not None and k < 2:
        raise BadInput(f"--k {k} shows no instability. Give 2 or more.")
    if samples < 0:
        raise BadInput(f"--samples {samples} is no count. Give 0 or more.")
    names = [runs] if isinstance(runs, str) else list(runs)
    complaints = None if tickets is None else read_tickets(tickets, encoding)
    with views(ledger) as cached:
        chosen = chosen_runs(cached, names, track) if names else _latest(cached, track)
        opinion = opinion_under(cached, under, chosen)
        traffic = None
        if production is not None:
            seen = counted(cached.cells(cached.run(production).number))
            traffic = production, _with_families(production, seen)
        request = _Request(complaints, traffic, rules, k, assume_exchangeable, samples)
        covered = [run for run in chosen if opinion.covers(run)]
        pools = (Evidence(opinion, pool, samples) for pool in pools_of(covered))
        groups = [_diagnosed(opinion, pool, request) for pool in pools if pool.cells]
    if not groups:
        raise NotFound(
            "these runs hold no sample of their own yet. `evalledger runs` lists others."
        )
    examined = {name for group in groups for name in group.runs}
    notes = [
        f"{run.name} is left out: it has no sample{f' under {under}' if under else ''}."
        for run in chosen
        if run.name not in examined
    ]
    if len(groups) > 1:
        notes.append(
            "Runs of unlike conditions are diagnosed apart. `evalledger compare A B` shows what "
            "moved between two of them."
        )
    alarms = sum(finding.alarm for group in groups for finding in group.findings)
    return Diagnosis(groups, alarms, complaints, under, under is not None, notes)


def _latest(cached: Views, track: str | None) -> list[RunState]:
    state = cached.track(track)
    runs = cached.runs_where("track = ? AND counts AND condition IS NOT NULL", state.name)
    if not runs:
        raise NotFound(f"track {state.name!r} has no evaluation run. Name the run to diagnose.")
    latest = max(run.opened.condition or 0 for run in runs)
    return sorted((r for r in runs if r.opened.condition == latest), key=lambda run: run.number)


def _with_families(run: str, cells: list[Cell]) -> list[Cell]:
    if not any(cell.family for cell in cells):
        raise BadInput(
            f"--production: no sample of run {run!r} has a `family`, so it has no mix. Import it "
            "with one, as in --map family=intent."
        )
    return cells


def _diagnosed(opinion: Opinion, evidence: Evidence, request: _Request) -> Diagnosed:
    cached, runs, tally = opinion.views, evidence.runs, total(evidence.cells)
    opened, track = runs[0].opened, cached.track(runs[0].opened.track)
    notes = list(_cautions(opinion, runs))
    untraced = "calls" in tally.usage and not tally.components.keys() - {"end_to_end"}
    traced = bool(request.rules) or (untraced and has_gold_actions(cached.store, evidence))
    if traced:
        evidence.trace(tracer := Tracer(cached.store, request.rules))
        tally = total(evidence.cells)
        notes.append(
            "Components and flags were scored just now from the stored tool calls, by the "
            f"`trajectory` scorer with {request.rules or 'the gold actions of each task'}. "
            "Nothing was appended."
        )
        if tracer.unread:
            notes.append(f"Redacted or unreadable samples in them: {len(tracer.unread):,}.")
    elif untraced:
        notes.append("No component scores the tool calls. Give --rules FILE to score them.")

    cells, outcomes = evidence.cells, outcomes_of(tally)
    headline, components = pass_rate(cells), component_rates(cells)
    obstacle = estimator_obstacle(track, runs, cells)
    if obstacle and request.assume_exchangeable:
        notes.append(f"pass^k assumes exchangeable attempts, although {obstacle}.")
        obstacle = None
    stability = stability_of(cells, request.k, obstacle) if headline else None
    checks = _checks(opinion, runs[0], tally)
    mix = None
    if request.production:
        mix = mix_of(_with_families(runs[0].name, cells), *request.production)
    findings = [
        *on_outcomes(outcomes, headline, evidence),
        *on_checks(checks, tally.attempts, evidence),
        *(
            [on_stability(stability, headline.tasks, evidence), on_noise(headline)]
            if headline
            else []
        ),
        *on_flags(tally, evidence),
        *on_faults(tally, evidence),
        *on_components(components, evidence),
        *([on_tickets(request.tickets, _measured(cells, tally))] if request.tickets else []),
        *(on_mix(mix, headline) if mix else [UNSEEN]),
    ]
    if opinion.name is None and (repair := track.repair_of(opened.scorer)):
        text = f"Every figure here rests on it. See the repaired ones with --under {repair}."
        findings.insert(
            0, Finding("superseded", True, 1, "The scorer was declared defective", text)
        )
    return Diagnosed(
        track=opened.track,
        purpose=opened.purpose,
        condition=opened.condition,
        model=opened.model,
        checkpoint=opened.checkpoint,
        runs=[run.name for run in runs],
        findings=sorted(findings, key=lambda finding: (not finding.alarm, -finding.size)),
        pass_at_1=headline,
        outcomes=outcomes,
        checks=checks,
        stability=stability,
        components=components,
        flags=dict(sorted(tally.flags.items())),
        traced=traced,
        mix=mix,
        notes=notes,
    )


def _checks(opinion: Opinion, run: RunState, tally: Tally) -> list[CheckCount]:
    rescored = isinstance(opinion, Rescored)
    owner = (opinion.rescore.started.scorer, None) if rescored else owner_of(run)
    signs = signs_of_life(opinion.views, owner)[owner]
    return [
        CheckCount(name, scored - held, scored, status_of(signs[name]))
        for name, (held, scored) in sorted(tally.checks.items())
    ]


def _cautions(opinion: Opinion, runs: list[RunState]) -> Iterator[str]:
    if isinstance(opinion, Rescored) and not opinion.rescore.finished:
        yield f"{opinion.name} is partial. Only the samples that it has judged are here."
    for run in runs:
        if run.sealed is None or run.incomplete:
            yield f"{run.name} is {'incomplete' if run.sealed else 'open'}."
        if run.copy_of:
            yield f"{run.name} is a copy of {run.copy_of}."


def _measured(cells: list[Cell], tally: Tally) -> dict[str, str]:
    """What the evaluation shows under each name that a category of complaints might share."""
    shares = {
        "flag is raised on": tally.flags,
        "check holds on": tally.checks,
        "component is right in": tally.components,
        "family passes": pairs_by(lambda cell: cell.family, cells),
    }
    return {
        name: f"that {what} {count:,} of {whole:,}"
        for what, named in shares.items()
        for name, (count, whole) in named.items()
    }

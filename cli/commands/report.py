from collections.abc import Iterator, Sequence

import click

from ...projections.reporting.figures import Group
from ...projections.reporting.query import Report
from ...projections.reporting.query import report as compute
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph, table

_IN_FULL = 6  # More groups than this are one line each.


@command("evalledger report --by language --k 1,4,16")
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@click.option("--track", help="Default: every track.")
@click.option(
    "--by",
    multiple=True,
    metavar="NAMES",
    help="Of task, language, strategy, family, run, model, checkpoint.",
)
@click.option("--k", "ks", multiple=True, metavar="1,2,4", help="For pass@k and pass^k.")
@options.under
@click.option(
    "--assume-exchangeable",
    is_flag=True,
    help="Estimate where attempts are not declared independent.",
)
@click.option("--full", is_flag=True, help=f"Every figure, also for more than {_IN_FULL} groups.")
def report(
    runs: tuple[str, ...],
    track: str | None,
    by: tuple[str, ...],
    ks: tuple[str, ...],
    under: str | None,
    assume_exchangeable: bool,
    full: bool,
) -> Output:
    """Rates, intervals, estimators and usage. A group never mixes conditions or purposes, and
    errored, timed-out and unscored samples stay in every denominator."""
    result = compute(
        open_ledger(),
        runs,
        track=track,
        by=",".join(by),
        k=",".join(ks),
        under=under,
        assume_exchangeable=assume_exchangeable,
    )
    return Output(result, lambda: _lines(result, full, bool(ks)))


def _lines(result: Report, full: bool, chosen_ks: bool) -> Iterator[str]:
    groups = [each for group in result.groups for each in (group, group.repaired) if each]
    if not groups:
        yield "No run to report on yet. Add one: `evalledger import FILE`."
    elif full or len(groups) <= _IN_FULL:
        for number, group in enumerate(groups):
            yield from [""] if number else []
            yield from _in_full(group, result.by)
    else:
        yield from _in_brief(groups, result.by, chosen_ks)


def _split(group: Group, by: Sequence[str]) -> dict[str, str]:
    return {name: getattr(group, name) or "-" for name in by}


def _in_full(group: Group, by: Sequence[str]) -> Iterator[str]:
    model = (group.model or "unknown model") + (
        f" at {group.checkpoint}" if group.checkpoint else ""
    )
    kind = f"condition {group.condition}" if group.condition else group.purpose
    split = [f"{name} {text}" for name, text in _split(group, by).items()]
    yield from paragraph(", ".join([group.track, kind, model, *split]), tone="heading")
    if group.retrospective:
        covered = f"; coverage {words.share(group.coverage)}" if group.coverage else ""
        yield from paragraph(f"under {group.under}: {words.RETROSPECTIVE}{covered}", tone="warning")
    for label, text in _facts(group):
        yield from paragraph(text, f"  {label:<11}") if text else ()
    if any(value is not None for value in group.pass_at_k.values()):
        rows = [
            ("  pass@k", *map(words.rate, group.pass_at_k.values())),
            ("  pass^k", *map(words.rate, group.pass_hat_k.values())),
        ]
        yield from table(("  k", *group.pass_at_k), rows, " ".join(group.pass_at_k))
    for reason in dict.fromkeys(group.reasons.values()):
        ks = ",".join(k for k, why in group.reasons.items() if why == reason)
        yield from paragraph(f"no estimator at k={ks}: {reason}", f"  {'pass@k':<11}")
    for note in _warnings(group):
        yield from paragraph(note, f"  {'note':<11}", "warning")


def _facts(g: Group) -> Iterator[tuple[str, str]]:
    figure = (
        f"{words.rate(g.pass_at_1)} = {g.correct}/{g.attempts}" if g.pass_at_1 is not None else "-"
    )
    spread = f", 95% {words.interval(g.interval)}" if g.interval else ""
    stderr = "" if g.stderr is None else f", stderr {g.stderr:.4f}"
    yield "pass@1", f"{figure}{spread}{stderr}"
    counts = {
        "partial": g.partial,
        "errors": g.errors,
        "timeouts": g.timeouts,
        "unscored": g.unscored,
    }
    sizes = (
        words.count(g.tasks, "task"),
        words.count(g.attempts, "attempt"),
        words.count(len(g.runs), "run"),
    )
    yield "counts", ", ".join([*sizes, *(f"{name} {n}" for name, n in counts.items() if n)])
    if g.observed_pass_at_k is not None:
        yield (
            "observed",
            f"any success in {g.observed_pass_at_k:.3f} of cells "
            "(an observation, not an estimator)",
        )
    yield "replay", f"{words.share(g.replay)}, counted apart" if g.replay else ""
    yield "reused", f"{words.count(g.reused, 'sample')}, pooled once" if g.reused else ""
    yield "checks", words.shares({name: n for name, n in g.checks.items() if name != "correct"})
    yield "components", words.shares(g.components)
    yield "flags", words.shares(g.flags)
    yield (
        "scores",
        ", ".join(
            f"{name} {mean:.4g} (n={g.score_samples[name]})" for name, mean in g.scores.items()
        ),
    )
    if g.escape_attempts or g.breaches:
        found = f"{words.count(g.escape_attempts, 'escape attempt')}, breaches {g.breaches}"
        yield "sandbox", f"{found}; {g.pre_audit_correct} correct before the audit"
    if g.latency:
        quantiles = ", ".join(
            f"{q} {words.amount(g.latency.quantiles[q])} s" for q in ("p90", "p99")
        )
        yield (
            "latency",
            f"median {words.amount(g.latency.median)} s, {quantiles} (n={g.latency.samples})",
        )
    if tokens := g.tokens:
        sums = {"input": tokens.input, "output": tokens.output, "cache": tokens.cache}
        listed = ", ".join(f"{name} {n:,}" for name, n in sums.items() if n is not None)
        yield "tokens", f"{listed} (n={tokens.samples})"
    yield "cost", f"{g.cost.total:.6g} (n={g.cost.samples})" if g.cost else ""
    if g.tool_calls and g.tool_errors:
        yield (
            "tool calls",
            f"{g.tool_calls.total:,}, {g.tool_errors.total:,} failed (n={g.tool_calls.samples})",
        )
    for each in g.published:
        verdict = (
            "agrees" if each.agrees else "; ".join(each.causes) or "nothing to recompute it from"
        )
        yield (
            "published",
            f"{each.name} {each.published:.6g}, ours {words.rate(each.ours)}: {verdict}",
        )


def _warnings(group: Group) -> list[str]:
    marked = {"open": group.open, "incomplete": group.incomplete}
    return [f"{mark}: {', '.join(runs)}" for mark, runs in marked.items() if runs] + group.notes


def _in_brief(groups: list[Group], by: Sequence[str], chosen_ks: bool) -> Iterator[str]:
    labels = [
        {"track": g.track, "cond": g.condition or g.purpose, "model": g.model or "-"}
        | {"checkpoint": g.checkpoint or "-"}
        | _split(g, by)
        for g in groups
    ]
    varying = [name for name in labels[0] if name in by or len({each[name] for each in labels}) > 1]
    shared = [
        f"{name} {text}" for name, text in labels[0].items() if name not in varying and text != "-"
    ]
    yield from paragraph(", ".join(shared), tone="heading") if shared else ()
    ks = list(groups[0].pass_at_k) if chosen_ks else []
    estimators = [f"pass{sign}{k}" for sign in "@^" for k in ks]
    notes: dict[str, int] = {}
    rows = [
        (
            *(label[name] for name in varying),
            words.share((g.correct, g.attempts)),
            words.rate(g.pass_at_1),
            words.interval(g.interval),
            *(words.rate(values[k]) for values in (g.pass_at_k, g.pass_hat_k) for k in ks),
            " ".join(
                f"[{notes.setdefault(note, len(notes) + 1)}]" for note in _brief_notes(g, chosen_ks)
            ),
        )
        for g, label in zip(groups, labels, strict=True)
    ]
    header = (*varying, "correct", "rate", "95%", *estimators, "notes")
    yield from table(header, rows, " ".join(["correct", "rate", *estimators]))
    for note, number in notes.items():
        yield from paragraph(note, f"[{number}] ")
    yield "The rate is pass@1. For every figure, name a run or add --full."


def _brief_notes(group: Group, chosen_ks: bool) -> list[str]:
    notes = [f"under {group.under}: {words.RETROSPECTIVE}"] if group.retrospective else []
    if group.coverage and group.coverage[0] < group.coverage[1]:
        notes.append(f"coverage {words.share(group.coverage)}")
    if group.errors or group.timeouts or group.unscored:
        notes.append("has errors, timeouts or unscored samples, which count as not correct")
    if not all(each.agrees for each in group.published):
        notes.append("differs from its harness's published headline")
    reasons = dict.fromkeys(group.reasons.values() if chosen_ks else ())
    return notes + _warnings(group) + [f"no estimator: {reason}" for reason in reasons]

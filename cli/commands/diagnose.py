from collections.abc import Iterator
from typing import Any

import click

from ...projections.diagnosing.evidence import SampleRef
from ...projections.diagnosing.finding import Finding, percent, some
from ...projections.diagnosing.query import Diagnosed, Diagnosis
from ...projections.diagnosing.query import diagnose as compute
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table

_TASKS = 60  # --json lists them all.


@command("evalledger diagnose nightly --tickets complaints.csv --production last-week")
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@options.track
@click.option("--tickets", metavar="FILE", help="Complaints, each with a category.")
@click.option("--production", metavar="RUN", help="Real traffic, with a family on each sample.")
@options.under
@click.option("--rules", metavar="FILE", help="Score the tool calls by these trajectory rules.")
@click.option("--k", type=int, help="For pass^k. Default: the most that every cell allows.")
@click.option("--assume-exchangeable", is_flag=True, help="Estimate pass^k although not declared.")
@click.option("--samples", default=5, show_default=True, help="To list for each finding.")
@click.option("--encoding", help="Of the tickets file, if it is not UTF-8.")
def diagnose(**given: Any) -> Output:
    """Why a healthy number may disagree with users, the likeliest causes first. Without RUN, the
    track's latest condition. Appends nothing."""
    result = compute(open_ledger(), **given)
    return Output(result, lambda: _lines(result))


def _lines(result: Diagnosis) -> Iterator[str]:
    if result.retrospective:
        yield from paragraph(f"under {result.under}: {words.RETROSPECTIVE}", tone="warning")
    for number, group in enumerate(result.groups):
        yield from [""] if number else []
        yield from _group(group)
    if tickets := result.tickets:
        rows = [(row.category, row.tickets, percent(row.share)) for row in tickets.rows]
        header = ("complaints about", "tickets", "share")
        yield from ("", *table(header, [*rows, ("total", tickets.total, "")], "tickets share"))
    for note in result.notes:
        yield from ("", *paragraph(note))


def _group(g: Diagnosed) -> Iterator[str]:
    kind = f"condition {g.condition}" if g.condition else g.purpose
    yield from paragraph(f"{some(g.runs, 4)}: {g.track}, {kind}", tone="heading")
    o, headline = g.outcomes, g.pass_at_1
    counts = {"pass": o.correct, "partial": o.partial, "fail": o.failed}
    lost = {"errors": o.errors, "timeouts": o.timeouts, "unscored": o.unscored}
    counts |= {name: count for name, count in lost.items() if count}
    rate = f"{words.rate(headline.rate)} {words.interval(headline.interval)}" if headline else "-"
    yield from paragraph(f"pass@1 {rate}; " + ", ".join(f"{k} {n:,}" for k, n in counts.items()))
    for note in g.notes:
        yield from paragraph(note)
    if not any(finding.alarm for finding in g.findings):
        yield from ("", *paragraph("No alarm.", tone="good"))
    for number, finding in enumerate(g.findings):
        if not number or finding.alarm != g.findings[number - 1].alarm:
            yield from ("", heading("Alarms" if finding.alarm else "Information"))
        yield from _finding(number + 1, finding)
    if any(rate for name, rate in g.components.items() if name != "end_to_end"):
        rows = [
            (name, words.share((r.right, r.scored)), words.rate(r.rate), words.interval(r.interval))
            if r
            else (name, None, None, None)
            for name, r in g.components.items()
        ]
        yield from ("", *table(("component", "decisions", "rate", "95%"), rows, "decisions rate"))
    if g.mix:
        families = [
            (f.family, percent(f.production_share), percent(f.evaluation_share), words.rate(passes))
            for f in g.mix.families
            for passes in [f.rate.rate if f.rate else None]
        ]
        figures = "production evaluation pass@1"
        yield from ("", *table(("family", *figures.split()), families, figures))


def _finding(number: int, finding: Finding) -> Iterator[str]:
    yield from paragraph(finding.title, f"{number:>2}. ", "bad" if finding.alarm else None)
    yield from paragraph(finding.text, "    ")
    if finding.tasks:
        yield from paragraph(some(finding.tasks, _TASKS), "    tasks: ")
    runs = dict.fromkeys(ref.run for ref in finding.samples)
    for run in runs:
        listed = ", ".join(_sample(ref) for ref in finding.samples if ref.run == run)
        yield from paragraph(f"{listed} in {run}", "    e.g. ")


def _sample(ref: SampleRef) -> str:
    return "/".join(filter(None, (ref.task, ref.language, ref.strategy))) + f"#{ref.attempt}"

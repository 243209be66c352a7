from collections.abc import Iterator
from typing import Any

import click

from ...ledger.errors import BadInput
from ...projections.planning.discrimination import Discrimination
from ...projections.planning.query import Plan
from ...projections.planning.query import plan as compute
from ...projections.planning.simulation import Simulation
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import heading, notice, paragraph, table
from ..words import amount

_LISTED = 10
_ADVICE = {
    "faith": "Not even one case pays for itself. Decide on what you know already.",
    "batch": "Run one batch of about that size, then decide.",
    "monitor": "That is more than you can afford beforehand. Run what you can, release with a way "
    "back, and watch real traffic.",
}


@command("evalledger plan --good-error 0.05 --bad-error 0.15 --stake 330")
@click.option("--good-error", type=float, help="The error rate of a system you would accept.")
@click.option("--bad-error", type=float, help="That of one you would reject.")
@click.option("--delta", type=float, help="Or their gap, in standard deviations of a case.")
@click.option("--good", metavar="RUN", help="Or measure both from recorded runs.")
@click.option("--bad", metavar="RUN")
@click.option("--stake", type=float, required=True, help="What a wrong decision costs.")
@click.option("--cost", type=float, default=1.0, help="What one case costs. Default: 1.")
@click.option("--max-cases", type=int, help="The most cases you can afford.")
@click.option("--cases", metavar="10,20,40", help="The rows of the cost table.")
@click.option("--prior", type=float, default=0.5, help="The chance that it is good. Default: 0.5.")
@click.option("--accept-bad-stake", type=float, help="What this mistake costs. Default: --stake.")
@click.option("--reject-good-stake", type=float, help="Likewise.")
@click.option("--simulate", is_flag=True, help="Check the figures by Monte Carlo.")
@click.option("--draws", type=int, default=100_000, help="Simulated decisions for each row.")
@click.option("--seed", type=int, default=0, help="Of the simulation.")
@click.option("--html", metavar="FILE", help="Also write the plan as a page.")
def plan(cases: str | None, html: str | None, **given: Any) -> Output:
    """How many cases are worth evaluating, given what a case and a wrong decision cost. Needs a
    ledger only for --good and --bad."""
    try:
        sizes = [int(text) for text in (cases or "").replace(",", " ").split()]
    except ValueError:
        raise BadInput("--cases takes whole numbers, such as --cases 10,20,40.") from None
    result = compute(open_ledger() if given["good"] else None, cases=sizes, **given)
    if html:
        from ..page import write_plan_page

        write_plan_page(result, html)
        notice(f"Wrote {html}.")
    return Output(result, lambda: _lines(result))


def _lines(p: Plan) -> Iterator[str]:
    yield heading(f"delta {p.delta:.4g}; optimum {amount(p.optimal_cases)} cases; {p.regime}")
    yield from paragraph(
        f"{_ADVICE[p.regime]} At the optimum the expected cost is {amount(p.optimal_cost)}, and "
        f"the decision is wrong with chance {p.optimal_beta:.4f}."
    )
    rows = [(f"{row.cases:,}", amount(row.cost), words.rate(row.beta, 4)) for row in p.table]
    yield from ("", *table(("cases", "cost", "wrong"), rows, "cases cost wrong"), "")
    for label, text in _variations(p):
        yield from paragraph(text, f"{label:<13}")
    for note in p.notes:
        yield from paragraph(note, f"{'exact':<13}")
    if p.simulation:
        yield from _simulated(p.simulation)
    if p.discrimination:
        yield from _measured(p.discrimination)
    yield from ("", heading("Assumptions"))
    for assumption in p.assumptions:
        yield from paragraph(assumption, "- ")


def _variations(p: Plan) -> Iterator[tuple[str, str]]:
    if (exact := p.exact) and (d := p.decision):
        if exact.cases:
            rule = f"accept with at most {words.count(exact.threshold, 'error')}"
        else:
            rule = f"{'reject' if exact.threshold < 0 else 'accept'} unseen"
        yield (
            "exact",
            f"{words.count(exact.cases, 'case')} at cost {amount(exact.cost)}, on binomial "
            f"counts: {rule}. That accepts a bad system with chance {exact.accepts_bad:.4f} "
            f"(stake {d.accept_bad:g}), and rejects a good one with {exact.rejects_good:.4f} "
            f"(stake {d.reject_good:g}). The prior that it is good is {d.prior:g}.",
        )
    half, tenfold = p.half_delta, p.tenfold_stake
    yield (
        "half delta",
        f"Equal confidence takes four times the cases, {amount(half.cases_for_equal_confidence)}. "
        f"The optimum is {amount(half.optimal_cases)}, wrong with chance {half.beta:.4f} "
        f"({half.regime}).",
    )
    yield (
        "10x stake",
        f"The optimum is {amount(tenfold.optimal_cases)}, wrong with chance {tenfold.beta:.4f} "
        f"({tenfold.regime}).",
    )


def _simulated(s: Simulation) -> Iterator[str]:
    verdict = "agrees within" if s.agrees else "does NOT agree within"
    yield from ("", heading(f"{s.draws:,} simulated decisions a row: {verdict} Monte Carlo error"))
    rows = [
        (r.model, f"{r.cases:,}", *(words.rate(x, 4) for x in (r.expected, r.simulated, r.stderr)))
        for r in sorted(s.rows, key=lambda row: row.model != "normal")
    ]
    figures = "cases wrong simulated stderr"
    yield from table(("model", *figures.split()), rows, figures)


def _measured(m: Discrimination) -> Iterator[str]:
    yield ""
    yield from paragraph(
        f"Error rates on {words.count(len(m.tasks), 'shared task')}: {m.good} {m.good_error:.3f}, "
        f"{m.bad} {m.bad_error:.3f}",
        tone="heading",
    )
    rows = [(t.task, words.share(t.good), words.share(t.bad), f"{t.gap:+.2f}") for t in m.tasks]
    yield from table(("task", "good", "bad", "gap"), rows[:_LISTED], "good bad gap")
    if len(rows) > _LISTED:
        yield f"... and {len(rows) - _LISTED:,} more, which --json lists."
    if idle := m.uninformative:
        listed = ", ".join(idle[:50]) + (", ..." if len(idle) > 50 else "")
        yield from paragraph(f"Tell nothing ({len(idle):,}): {listed}")
    if held := m.held_out:
        gain = "no gain"
        if held.cases_ratio is not None:
            gain = f"equal confidence takes {held.cases_ratio:.2f} times the cases"
        yield from paragraph(
            f"Keeping only the tasks that separate the runs (about {held.tasks:.0f}) gives delta "
            f"{held.delta:.3f} on attempts that were not used to pick them: {gain}. The attempts "
            f"that picked them would claim {held.in_sample_delta:.3f}."
        )
    for note in m.notes:
        yield from paragraph(note, tone="warning")

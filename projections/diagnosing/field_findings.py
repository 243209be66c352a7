"""Findings from outside the evaluation: real traffic, and complaints."""

from collections.abc import Iterator, Mapping

from ...ledger.samples.spellings import folded
from ..statistics.rates import Z95
from .finding import Finding, percent, some
from .measures import Rate
from .tickets import OTHER, Tickets
from .traffic import Mix

_MISSING = 0.05  # Of traffic.
_DROP = 0.02  # On reweighting, which must also be beyond the noise.
UNSEEN = Finding(
    "no_production",
    False,
    0,
    "This cannot see tasks that are missing from the set",
    "Record real traffic as a run of purpose `production`, with a `family` on each sample, and "
    "name it with --production.",
)


def on_mix(mix: Mix, headline: Rate | None) -> Iterator[Finding]:
    if mix.missing:
        names = some([name or "(no family)" for name in mix.missing])
        yield Finding(
            "missing_families",
            mix.missing_share >= _MISSING,
            mix.missing_share,
            f"The evaluation lacks {percent(mix.missing_share)} of real traffic",
            f"It scores nothing of: {names}. Over all of {mix.production}, the rate is between "
            f"{percent(mix.bounds[0])} and {percent(mix.bounds[1])}, as those fail or pass.",
        )
    if mix.reweighted is not None and headline:
        drop = headline.rate - mix.reweighted
        noise = "" if mix.stderr is None else f" (standard error {100 * mix.stderr:.1f} points)"
        yield Finding(
            "reweighted",
            drop >= max(_DROP, Z95 * (mix.stderr or headline.stderr or 0)),
            max(0, drop),
            f"At the mix of real traffic the rate is {percent(mix.reweighted)}",
            f"The evaluation's own mix gives {percent(headline.rate)}. The reweighted rate{noise} "
            f"speaks for the {percent(1 - mix.missing_share)} of {mix.production} that it covers.",
        )


def on_tickets(tickets: Tickets, measured: Mapping[str, str]) -> Finding:
    """`measured` says what the evaluation shows under each name that it knows."""
    known = {folded(name): text for name, text in measured.items()}
    named = [row for row in tickets.rows if row.category != OTHER]
    leads = [
        f"{row.category} ({known.get(folded(row.category), 'nothing here has that name')})"
        for row in named[:3]
    ]
    first = (named or tickets.rows)[0]
    text = f"Look at {', then '.join(leads)}. " if leads else ""
    text += "Shares order the investigation. They are not rates: most users never complain."
    if tickets.repeated:
        text += f" Rows that repeat a ticket's id count once ({tickets.repeated:,} left out)."
    title = f"{first.tickets:,} of {tickets.total:,} complaints are about {first.category}"
    return Finding("tickets", False, 0, title, text)

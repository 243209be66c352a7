import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import click

from ... import projections
from ...projections.training.figures import METRICS, StepFigures
from ...projections.training.overview import Stretch, mixes, overview
from ...projections.training.query import Learning
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table

_ROWS, _CHECKPOINTS = 14, 12
# Each table's figures, and their column headings.
_TABLES = (
    {"reward": "reward", "correct": "correct", "format": "format", "test_correct": "test"}
    | {"reward_variance": "variance", "no_variance": "no-var"}
    | {"truncated": "trunc", "constant_print": "const"},
    {"kl_before": "kl-before", "kl_after": "kl-after", "kl_base": "kl-base", "entropy": "entropy"}
    | {"input_tokens": "tokens-in", "output_tokens": "tokens-out"},
    {"ratio_mean": "ratio", "ratio_max": "ratio-max", "clipped": "clipped"}
    | {"effective_samples": "effective", "log_ratio_rms": "log-ratio-rms"}
    | {"log_ratio_max": "log-ratio-max"},
)
_TABLE_COLUMNS = 6
_SMALL = ("kl_", "log_ratio_")


@command("evalledger learning --step 40")
@options.track
@click.option("--job", help="One training, where the track holds several.")
@click.option("--step", type=click.IntRange(0), metavar="N", help="One step in full.")
@click.option("--all", "everything", is_flag=True, help="A row for every step.")
def learning(track: str | None, job: str | None, step: int | None, everything: bool) -> Output:
    """Training steps, the evaluations of their checkpoints, and signs that reward and learning
    have parted ways. What the log lacks is left out."""
    result = projections.learning(open_ledger(), track, job=job, step=step)
    return Output(result, lambda: _lines(result, step is not None, everything))


def _lines(result: Learning, in_full: bool, everything: bool) -> Iterator[str]:
    if not result.steps:
        yield from paragraph(
            "No training step yet. Import a Tinker log with `evalledger import FOLDER`, or call "
            "`ledger.step` from the training loop."
        )
    for number, (job, group) in enumerate(groupby(result.steps, lambda step: step.job)):
        steps = list(group)
        what = f"step {steps[0].step}" if in_full else words.count(len(steps), "step")
        yield from [""] * bool(number)
        yield from paragraph(f"track {result.track}, job {job}: {what}", tone="heading")
        for flag in (flag for flag in result.flags if flag.job == job):
            text = f"{flag.name}, steps {_span(flag.first, flag.last)}: {flag.message}"
            yield from paragraph(text, "! ", "warning")
        yield from _in_full(steps[0]) if in_full else _summary(steps, everything)
    for note in result.notes:
        yield from paragraph(note, "note: ")


def _summary(steps: list[StepFigures], everything: bool) -> Iterator[str]:
    rows = overview(steps, len(steps) if everything else _ROWS)
    known = {name for row in rows for name in row.means}
    first, second, third = ({n: t for n, t in each.items() if n in known} for each in _TABLES)
    fits = len(second) + len(third) <= _TABLE_COLUMNS and len(third) < 2
    for columns in filter(None, (first, second | third) if fits else (first, second, third)):
        yield ""
        yield from _figure_table(rows, columns)
    yield from _mixes(steps)
    saved = [step for step in steps if step.checkpoints]
    evaluated = [step for step in saved if step.evaluations]
    shown = saved if everything or len(saved) <= _CHECKPOINTS else evaluated or saved
    shown = shown if everything else shown[-_CHECKPOINTS:]
    if shown:
        yield ""
        yield from _checkpoint_table(shown)
    hints = ["A row of several steps is their mean."] * (len(rows) < len(steps))
    hints += [f"{len(shown)} of {len(saved):,} checkpoints are shown."] * (len(shown) < len(saved))
    hints += ["--all shows every one."] * bool(hints)
    hints += ["No known figure was logged."] * (not known)
    yield ""
    yield from paragraph(" ".join([*hints, "--step N shows a step in full."]))


def _figure_table(rows: list[Stretch], columns: Mapping[str, str]) -> Iterator[str]:
    cells = [
        (_span(row.first, row.last), *(_figure(name, row.means.get(name)) for name in columns))
        for row in rows
    ]
    header = ("step", *columns.values())
    return table(header, cells, " ".join(header))


def _checkpoint_table(steps: Sequence[StepFigures]) -> Iterator[str]:
    rows: list[tuple[object, ...]] = []
    for step in steps:
        for each in step.evaluations:
            more = f" +{len(each.runs) - 1}" if len(each.runs) > 1 else ""
            marks = {
                each.purpose: each.purpose != "evaluation",
                "unfinished": each.unfinished,
                "superseded": each.superseded,
            }
            runs = ", ".join([each.runs[0] + more, *(text for text, on in marks.items() if on)])
            rate = f"{words.rate(each.pass_at_1)} {words.interval(each.interval)}"
            share = words.share((each.correct, each.attempts))
            rows.append((step.step, step.checkpoints[0], runs, share, rate))
        if not step.evaluations:
            rows.append((step.step, step.checkpoints[0], "not evaluated", "", ""))
    return table(("step", "checkpoint", "evaluation", "correct", "pass@1"), rows, "step correct")


def _in_full(step: StepFigures) -> Iterator[str]:
    figures = [(name, getattr(step, name)) for name in METRICS]
    known = [(name, _figure(name, value)) for name, value in figures if value is not None]
    yield ""
    yield from table(("figure", "value"), known, "value")
    yield from _mixes([step])
    if step.checkpoints:
        yield from ("", heading("saved"), *step.checkpoints)
    if step.evaluations:
        yield from ("", *_checkpoint_table([step]))
    if step.rollouts:
        yield from ("", f"Its rollouts: evalledger show {shlex.quote(step.rollouts)}")
    if others := [(key, f"{v:.6g}") for key, v in step.metrics.items() if key not in METRICS]:
        yield from ("", *table(("logged as", "value"), others, "value"))


def _mixes(steps: Sequence[StepFigures]) -> Iterator[str]:
    found = mixes(steps)
    yield from [""] * bool(found)
    for name, counts in found.items():
        yield from paragraph(", ".join(f"{kind} {n:,}" for kind, n in counts.items()), f"{name}: ")


def _figure(name: str, value: float | None) -> str | None:
    if value is None:
        return None
    if name.endswith(("_tokens", "episodes")):
        return f"{value:,.0f}"
    return f"{value:.2e}" if name.startswith(_SMALL) or abs(value) >= 1e6 else words.rate(value)


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"

from collections.abc import Iterator

import click

from ...ledger.maintenance import redaction
from .. import options, words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command('evalledger redact p17-r3 17 --language python --attempt 4 --reason "printed a key"')
@click.argument("run")
@click.argument("task", required=False)
@click.option("--language", help="Only samples in this language.")
@click.option("--strategy", help="Only samples of this strategy.")
@click.option("--attempt", type=int, help="Only this attempt.")
@click.option("--whole-run", "--all", is_flag=True, help="Every sample of the run.")
@options.reason
def redact(
    run: str,
    task: str | None,
    language: str | None,
    strategy: str | None,
    attempt: int | None,
    whole_run: bool,
    reason: str,
) -> Output:
    """Erase the text of chosen samples, and the notes on their verdicts, for good. Figures and
    receipts stand, and a re-score counts these samples as errors. Retracted runs of the same id
    are included. If it is interrupted, run it again."""
    result = redaction.redact(
        open_ledger(),
        run,
        task,
        language=language,
        strategy=strategy,
        attempt=attempt,
        whole_run=whole_run,
        reason=reason,
    )
    return Output(result, lambda: _lines(result))


def _lines(result: redaction.Redaction) -> Iterator[str]:
    earlier = result.samples - result.added
    again = f" ({earlier:,} redacted before)" if earlier else ""
    yield from paragraph(
        f"Erased the text of {words.count(result.samples, 'sample')} of {result.run}{again}. "
        "Figures and receipts stand."
    )
    if result.copies:
        yield from _warning(f"Copies of it may hold the same text: {_some(result.copies)}.")
    if result.same_text:
        runs = _some(result.same_text)
        yield from _warning(f"Other samples have the same prompt or output, in: {runs}.")
    if result.header:
        yield from _warning("The run's header and condition are kept, and may hold the same text.")
    yield from paragraph(
        "Source files, exports and backups still hold it, as does a PostgreSQL server's own log "
        "of writes until that is recycled."
    )


def _warning(text: str) -> list[str]:
    return paragraph(text, tone="warning")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 10:,} more (--json lists them)" if len(names) > 10 else ""
    return ", ".join(names[:10]) + more

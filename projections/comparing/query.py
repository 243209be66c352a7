"""`compare`: two runs of a ledger, at a cost that depends on their size alone."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ...ledger.runs.stored import condition_fields
from ...ledger.runs.summary import summarise, verdict_digest
from ..cache.file import views
from ..cache.views import Views
from ..folds.catalog import RunState
from ..opinions import Opinion, Rescored, opinion_under
from .core import Comparison, compare_sides
from .identity import FIELD_DIFFERS, FIELD_UNSTATED, Finding
from .sides import Side


def compare(
    ledger: Ledger,
    a: str,
    b: str,
    *,
    vary: str | Sequence[str] = (),
    under: str | None = None,
    max_drop: float | None = None,
    receipt: str | Path | None = None,
    key: str | Path | None = None,
) -> Comparison:
    """B against A, if only the checkpoint and the fields in `vary` set them apart.

    `receipt` is a file to write, signed with the private `key`. A refused comparison gets none.
    """
    if max_drop is not None and not 0 <= max_drop < 1:
        raise BadInput(f"--max-drop is {max_drop:g}. Give a share below 1: 0.02 is two points.")
    if key is not None and receipt is None:
        raise BadInput("--key signs a receipt. Add --receipt FILE, or leave it out.")
    given = [vary] if isinstance(vary, str) else vary
    varied = sorted({name.strip() for each in given for name in each.split(",")} - {""})
    with views(ledger) as cached:
        runs = cached.run(a), cached.run(b)
        opinion = opinion_under(cached, under, runs)
        before, after = (_side(cached, run, opinion) for run in runs)
        result = compare_sides(before, after, varied, under, max_drop)
        result = structs.replace(result, findings=_with_values(cached, runs, result.findings))
    if receipt is None or result.status == "refused":
        return result
    from ..receipts.creating import write_receipt
    from ..receipts.statement import Question

    tracks = sorted({run.opened.track for run in runs})
    question = Question("comparison", tracks, [run.number for run in runs], varied, under)
    written = write_receipt(ledger, cached.head, question, receipt, key)
    return structs.replace(result, receipt=written.file)


def _side(cached: Views, run: RunState, opinion: Opinion) -> Side:
    original = cached.cells(run.number)
    rescore = opinion.rescore if isinstance(opinion, Rescored) else None
    draws = cached.db.execute(
        "SELECT uuid FROM draws WHERE position BETWEEN ? AND ? AND run = ?",
        (run.first, run.last, run.number),
    )
    return Side(
        run,
        cached.track(run.opened.track),
        # An open run may have grown since these views. A sealed one must hold nothing more.
        summarise(cached.store, run.number, run.samples + bool(run.sealed)),
        {uuid for (uuid,) in draws},
        original,
        original if opinion.name is None else opinion.cells(run),
        rescore,
        verdict_digest(cached.store, run.number, rescore.number) if rescore else None,
    )


def _with_values(
    cached: Views, runs: Sequence[RunState], findings: dict[str, Finding]
) -> dict[str, Finding]:
    """Puts the real values of condition fields in the place of their digests."""
    names = [name for name, f in findings.items() if f.why in (FIELD_DIFFERS, FIELD_UNSTATED)]
    if not names:
        return findings
    a, b = (condition_fields(cached.store, run.opened.signature) for run in runs)
    return findings | {n: structs.replace(findings[n], a=a.get(n), b=b.get(n)) for n in names}

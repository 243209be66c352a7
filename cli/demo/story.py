"""The demo's history, in order."""

from pathlib import Path

from msgspec import Struct

from ...ledger import Ledger, load_scorer
from ...projections import audit, compare, create_receipt, frontier, rescore
from ...projections.comparing.core import Comparison
from ...projections.folds.gate import Frontier
from ...projections.gating.trail import Audit
from ...projections.operations.rescoring import RescoreResult
from ..page import write_page
from . import files
from .curriculum import Curriculum

SEED = 7
_REASON = "the answer check accepted the target anywhere in the output, not only in the last box"


class Demo(Struct, frozen=True, kw_only=True):
    folder: str
    ledger: str
    page: str
    receipt: str
    simulated: bool = True
    before_repair: Frontier
    repair: RescoreResult
    comparisons: list[Comparison]
    frontier: Frontier
    audit: Audit


def run_demo(folder: str | Path | None = None) -> Demo:
    """Records a simulated curriculum in `folder`, by default a new `evalledger-demo`."""
    path = files.prepare(folder)
    with Ledger(path / files.LEDGER) as ledger:
        course = Curriculum(ledger, path / files.GATE, f"{path / files.LENIENT}:lenient", SEED)
        course.train(10)
        course.climb(to=3)
        course.round(4, forgetting=9)
        course.train(10)
        course.climb(to=5)
        before_repair = frontier(ledger)

        course.rig("rigged-before")
        course.scorer = load_scorer(f"{path / files.REPAIRED}:strict")
        repair = rescore(ledger, course.scorer, repair=True, reason=_REASON, jobs=1)
        course.rig("rigged-after")

        course.climb(to=4)
        course.round(5)
        earlier = course.held_out("held-out-20")
        course.train(20)
        course.climb(to=6)
        course.round(7)
        later = course.held_out("held-out-40")
        unlike = course.held_out("held-out-40-slow", timeout=120)

        pairs = [(earlier, later), (earlier, unlike)]
        return Demo(
            folder=str(path),
            ledger=str(path / files.LEDGER),
            page=write_page(ledger, path / files.PAGE, compare=pairs).file,
            receipt=create_receipt(ledger, frontier=True, output=path / files.RECEIPT).file,
            before_repair=before_repair,
            repair=repair,
            comparisons=[compare(ledger, a, b) for a, b in pairs],
            frontier=frontier(ledger),
            audit=audit(ledger),
        )

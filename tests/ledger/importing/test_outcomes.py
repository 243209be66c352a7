"""From checks to an outcome, the same in a file as from Python."""

import pytest

from evalledger.projections import import_files, show
from support import record, write_run

SCORER = {"name": "s", "secondary": ["style"], "required": ["answer", "executed"]}
BOTH = {"answer": True, "executed": True}


@pytest.mark.parametrize(
    ("sample", "outcome", "correct"),
    [
        ({"checks": BOTH}, "pass", True),
        ({"checks": BOTH | {"style": False}}, "partial", False),
        ({"checks": BOTH | {"style": False, "answer": False}}, "fail", False),
        ({"checks": BOTH | {"unlisted": False}}, "fail", False),
        ({"checks": BOTH, "correct": False}, "fail", False),
        ({"checks": {"answer": True}}, "fail", False),
        ({"checks": {"answer": True, "executed": None}}, "fail", False),
        ({"correct": True}, "fail", False),
        ({"checks": {"answer": False}, "verdict": "partial"}, "partial", False),
        ({}, "unscored", False),
        ({"scores": {"reward": 1}}, "unscored", False),
        ({"checks": BOTH, "status": "timeout"}, "pass", False),
        ({"checks": BOTH, "breaches": 1}, "pass", False),
    ],
)
def test_outcome(ledger, tmp_path, sample, outcome, correct):
    samples = record(ledger, "live", [{"task": 1, **sample}], {"scorer": SCORER})
    import_files(ledger, write_run(tmp_path / "f.jsonl", "file", samples, {"scorer": SCORER}))
    for run in ("live", "file"):
        (shown,) = show(ledger, run).samples
        assert (shown.verdicts[0].outcome, shown.correct) == (outcome, correct)


def test_lists_that_are_set_on_the_command_line_apply(ledger, tmp_path):
    file = write_run(tmp_path / "f", "r", [{"task": 1, "checks": {"a": True, "style": False}}], {})
    import_files(ledger, file, condition={"scorer.secondary": ["style"]})
    assert show(ledger, "r").samples[0].verdicts[0].outcome == "partial"

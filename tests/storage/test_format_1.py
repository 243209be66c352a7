"""A simulated ledger and two receipts of format 1. They are never written again."""

import shutil
from pathlib import Path

import pytest
from storage.helpers import on_postgres, sql

from evalledger.ledger import Ledger, copy
from evalledger.projections import (
    audit,
    checks,
    conditions,
    frontier,
    learning,
    report,
    show,
    verify,
    verify_receipt,
)
from support import record, round_samples

FOLDER = Path(__file__).parent.parent / "format_1"
HEAD = "dff34cd58f48f46969adb645c4a77b7602c5d7fb2a8c6591fe4d806fed92349e"
FIRST_SIGNATURE = "7402b0b0e0a49c7e09edc7159eea51edde65da92a01d1f2dc8a4ef55fc1e7632"
KINDS = """commit condition gate index mutations open redaction rescore rescored retraction sample
scorer seal signature step verdict"""


@pytest.fixture
def old(location, tmp_path):
    if on_postgres(location):
        copy(shutil.copy(FOLDER / "ledger.db", tmp_path), location)
    else:
        shutil.copy(FOLDER / "ledger.db", location)
    with Ledger(location) as ledger:
        yield ledger


def test_it_holds_every_kind_of_event_and_verifies(old, location):
    topics = {topic for (topic,) in sql(location, "SELECT topic FROM stored_events")}
    assert topics == {f"{kind}.1" for kind in KINDS.split()}
    for receipt in ("frontier.json", "comparison.json"):
        result = verify(old, against=FOLDER / receipt)
        assert (result.ok, result.head.hash) == (True, HEAD), result


def test_its_receipts_verify_alone():
    assert verify_receipt(FOLDER / "frontier.json", key=FOLDER / "key.pub").ok
    assert verify_receipt(FOLDER / "comparison.json").ok


def test_its_figures_and_text_are_what_was_recorded(old):
    now = frontier(old, "sums")
    assert (now.frontier, now.inherited, now.condition) == (1, 1, 3)
    rounds = audit(old, track="sums").rounds
    assert [r.run for r in rounds if r.voided] == ["r2", "r4"]
    assert [r.reasons for r in rounds[4:]] == [[], [], ["required"], [], ["retracted"]]
    counts = [(group.correct, group.attempts) for group in report(old).groups]
    assert counts == [(32, 32), (14, 16), (12, 16), (1, 2)]
    assert report(old, under="rescore-1").groups[0].correct == 26
    first, timed_out, erased = show(old, "agent").samples
    assert (first.output, first.metadata, first.cost) == ("Grüße", {"colour": "red"}, 0.25)
    assert (timed_out.status, erased.redacted) == ("timeout", True)
    assert checks(old, track="sums").checks[-1].status == "proven"
    assert [step.reward for step in learning(old, "sums").steps] == [0.5]


def test_it_takes_more_under_the_same_signature(old):
    first = conditions(old, "sums").conditions[0]
    assert first.fields["settings"]["seed"] == str(2**60)
    record(old, "later", round_samples(), first.fields, track="sums")
    signatures = [each.signature for each in conditions(old, "sums").conditions]
    assert signatures[0] == signatures[-1] == FIRST_SIGNATURE
    assert verify(old, against=FOLDER / "frontier.json").ok

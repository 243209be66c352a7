import shutil
import sqlite3
from contextlib import closing

import pytest
from forged_receipts import attempt, climb, forge
from simulated_pairs import answers, take

import support
from evalledger.ledger import Ledger, backup, redact
from evalledger.projections import compare, create_receipt, rescore, verify, verify_receipt


@pytest.fixture
def file(tmp_path):
    return tmp_path / "receipt.json"


@pytest.fixture
def earlier(ledger, tmp_path, file):
    """The ledger as it was before a failed round, which the receipt saw."""
    climb(ledger)
    backup(ledger, tmp_path / "earlier.db")
    attempt(ledger, "failed", "00", "t1")
    create_receipt(ledger, frontier=True, output=file)
    return tmp_path / "earlier.db"


def test_a_ledger_that_only_grew_holds(ledger, path, file):
    climb(ledger)
    attempt(ledger, "open", "1", "t1", seal=False, expected=2)
    create_receipt(ledger, frontier=True, output=file)
    ledger.run("open").add_many(answers(["11"], task="t1")[1:])
    ledger.seal("open")
    redact(ledger, "r1", whole_run=True, reason="personal data")
    assert "No repair or retraction" in support.cli(path, "verify", "--against", file).stdout
    assert verify_receipt(file).ok


def test_a_ledger_that_was_cut_short_fails(earlier, file):
    support.cli(earlier, "verify")
    assert "cut short" in support.cli(earlier, "verify", "--against", file, code=1).stdout


def test_a_ledger_that_was_rewritten_with_all_its_hashes_fails(earlier, file):
    with Ledger(earlier) as rewritten:
        attempt(rewritten, "failed", "11", "t1")
        assert verify(rewritten).ok
        assert "rewritten" in verify(rewritten, against=file).problem
        attempt(rewritten, "more", "11", "t1")
    assert "rewritten" in support.cli(earlier, "verify", "--against", file, code=1).stdout


def test_another_ledger_fails(earlier, file, tmp_path):
    with Ledger(tmp_path / "other.db") as other:
        climb(other)
        assert "another ledger" in verify(other, against=file).problem


def test_damage_is_named_before_the_receipt_is_looked_at(earlier, file, tmp_path):
    damaged = shutil.copy(earlier, tmp_path / "damaged.db")
    with closing(sqlite3.connect(damaged)) as db, db:
        db.execute("DROP TRIGGER stored_events_no_delete")
        db.execute("DELETE FROM stored_events WHERE topic = 'gate.1'")
    result = support.cli_json(damaged, "verify", "--against", file, code=1)
    assert (result["position"], result["against"]) == (1, None)


def test_a_later_repair_or_retraction_is_reported(ledger, path, earlier, file):
    rescore(ledger, "exact", repair=True, reason="too lenient")
    ledger.retract("r1", reason="wrong file")
    since = verify(ledger, against=file).against.since
    assert [(each.kind, each.name) for each in since] == [
        ("repair", "rescore-1"),
        ("retraction", "r1"),
    ]
    assert "A later repair" in support.cli(path, "verify", "--against", file).stdout


def test_a_comparison_carries_only_the_runs_that_lent_it_samples(ledger, file):
    for run, uuid in [("other", "u0"), ("lender", "u1"), ("a", "u2"), ("b", "u1")]:
        first, *rest = answers("1101")
        take(ledger, run, [first | {"uuid": uuid}, *rest])
    assert compare(ledger, "a", "b", receipt=file).status == "unverified"
    assert verify(ledger, against=file).ok

    def hide(claim, evidence):
        assert len(evidence["runs"]) == 3
        del evidence["runs"][0]
        claim["status"], claim["checks"]["fresh_samples"], claim["b"]["reused"] = (
            "verified",
            "same",
            0,
        )

    forge(file, hide, digests=True)
    assert "not the ledger's" in verify(ledger, against=file).problem


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM stored_events WHERE topic LIKE 'rescore%'",
        "UPDATE stored_events SET state = CAST(state || ' ' AS BLOB) WHERE topic = 'rescored.1'",
        "DELETE FROM stored_events WHERE topic = 'sample.1' AND originator_version = 2",
        "UPDATE stored_events SET state = x'ff' WHERE topic = 'verdict.1'",
    ],
)
def test_a_damaged_ledger_gives_no_receipt(ledger, path, file, damage):
    climb(ledger)
    rescore(ledger, "exact", repair=True, reason="too lenient")
    with closing(sqlite3.connect(path)) as db, db:
        for verb in ("update", "delete"):
            db.execute(f"DROP TRIGGER stored_events_no_{verb}")
        db.execute(damage)
    assert "damage" in support.refused(path, "receipt", "create", "--frontier", "-o", file)
    assert not file.exists()

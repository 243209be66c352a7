"""One test for each kind of damage to a receipt, signed and unsigned."""

import json

import pytest
from forged_receipts import (
    GATE,
    attempt,
    climb,
    edit,
    events_of,
    forge,
    statement_of,
    write_keys,
)
from simulated_pairs import answers, take

import support
from evalledger.projections import compare, create_receipt, rescore, verify, verify_receipt


@pytest.fixture
def file(tmp_path):
    return tmp_path / "receipt.json"


@pytest.fixture(params=["unsigned", "signed"])
def key(request, tmp_path):
    if request.param == "signed":
        write_keys(tmp_path / "key")
        return tmp_path / "key"
    return None


def fails(file, key, message):
    result = support.cli_json("no-ledger.db", "receipt", "verify", file, code=1)
    assert (result["ok"], result["claim"]) == (False, None)
    assert message in result["problem"]
    if key:
        assert "did not sign" in verify_receipt(file, key=f"{key}.pub").problem


def flipped_verdict(claim, evidence):
    evidence["runs"][3]["verdicts"][1] = evidence["runs"][3]["verdicts"][0]


def edited_sample(claim, evidence):
    evidence["runs"][3]["samples"] = [s.replace("t1", "t9") for s in evidence["runs"][3]["samples"]]


def dropped_round(claim, evidence):
    del evidence["runs"][3]


def dropped_round_and_its_events(claim, evidence):
    del evidence["runs"][3], events_of(evidence)[-4:-2]


def reordered_events(claim, evidence):
    events = events_of(evidence)
    events[-6:-2] = events[-4:-2] + events[-6:-4]


def reordered_positions(claim, evidence):
    a, b = evidence["runs"][2:4]
    a["positions"], b["positions"] = b["positions"], a["positions"]


def edited_summary(claim, evidence):
    edit(evidence, "seal.1", '"correct":1', '"correct":2')


def edited_gate(claim, evidence):
    edit(evidence, "gate.1", '"required":2', '"required":1')


def edited_claim(claim, evidence):
    claim["frontier"] = 2


def edited_claimed_gate(claim, evidence):
    claim["gate"]["consecutive_rounds"] = 5


def second_seal(claim, evidence):
    seal = json.loads(events_of(evidence)[-1][1])
    events_of(evidence).append(["seal.1", json.dumps(seal | {"position": seal["position"] + 1})])


def hostile_topic(claim, evidence):
    events_of(evidence)[0][0] = "os:system"


def early_head(claim, evidence):
    evidence["head"]["position"] -= 5


@pytest.mark.parametrize(
    ("damage", "links", "message"),
    [
        (flipped_verdict, False, "verdicts of run 'r4' do not match"),
        (edited_sample, False, "verdicts of run 'r4' do not match"),
        (dropped_round, False, "rests on run 'r4'"),
        (dropped_round_and_its_events, False, "the chain breaks"),
        (reordered_events, False, "the chain breaks"),
        (reordered_events, True, "out of place"),
        (reordered_positions, False, "between its opening and seal"),
        (edited_summary, False, "the chain breaks"),
        (edited_summary, True, "counts in its seal"),
        (edited_gate, False, "the chain breaks"),
        (edited_gate, True, "claim.frontier is 1, but the evidence gives 2"),
        (edited_claim, False, "claim.frontier is 2, but the evidence gives 1"),
        (edited_claimed_gate, False, "claim.gate.consecutive_rounds"),
        (second_seal, True, "out of place"),
        (hostile_topic, True, "which no track holds"),
        (early_head, False, "beyond the ledger's head"),
    ],
)
def test_damage_to_a_frontier_receipt(ledger, file, key, damage, links, message):
    climb(ledger)
    assert create_receipt(ledger, frontier=True, output=file, key=key).claim.frontier == 1
    assert verify_receipt(file, key=key and f"{key}.pub").ok
    forge(file, damage, digests=True, links=links)
    fails(file, key, message)
    assert "receipt itself" in verify(ledger, against=file).problem


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c, e: c["overall"].update(difference=0.3), "claim.overall.difference"),
        (lambda c, e: c["overall"].update(interval=[0.1, 0.4]), "claim.overall.interval[0]"),
        (lambda c, e: c["b"].update(model="better"), "claim.b.model"),
        (lambda c, e: c.update(vary=[]), "refused: model differs"),
        (lambda c, e: c.update(status="verified"), "claim.status"),
        (lambda c, e: c["checks"].pop("sandbox"), "claim.checks.sandbox"),
        (lambda c, e: c["checks"].update(honesty="same"), "claim.checks.honesty"),
        (lambda c, e: c.update(retrospective=False), "claim.retrospective"),
        (lambda c, e: c.update(under=None, retrospective=False), "re-scored verdicts"),
        (lambda c, e: e["runs"][1]["rescored"].reverse(), "re-scored verdicts"),
        (lambda c, e: e["runs"][1]["rescored"].clear(), "has not judged all of run 'b'"),
        (lambda c, e: e["runs"][0]["verdicts"].reverse(), "do not match the digests"),
    ],
)
def test_damage_to_a_comparison_receipt(ledger, file, key, damage, message):
    take(ledger, "a", answers("1100"))
    take(ledger, "b", answers("1110"), {"model": "n", "sandbox": None})
    under = rescore(ledger, "exact", second_opinion=True, reason="to be sure").rescore
    compare(ledger, "a", "b", vary="model", under=under, receipt=file, key=key)
    assert verify_receipt(file).retrospective
    forge(file, damage, digests=True)
    fails(file, key, message)


def test_another_key_and_a_stripped_signature(ledger, file, tmp_path):
    climb(ledger)
    ours, theirs = write_keys(tmp_path / "ours"), write_keys(tmp_path / "theirs")
    create_receipt(ledger, frontier=True, output=file, key=tmp_path / "ours")
    assert "Signed by SHA256:" in support.cli("x", "receipt", "verify", file, "--key", ours).stdout
    text = support.cli("x", "receipt", "verify", file, "--key", theirs, code=1).stdout
    assert "that key did not sign it" in text
    assert "Nobody vouches" in support.cli("x", "receipt", "verify", file).stdout
    for stripped in (json.loads(file.read_text()) | {"signatures": []}, statement_of(file)):
        file.write_text(json.dumps(stripped))
        assert verify_receipt(file, key=ours).problem == "it is not signed"
        assert "Nobody vouches" in support.cli("x", "receipt", "verify", file).stdout


def test_a_repair_cannot_be_cut_off_the_end(ledger, file, key):
    climb(ledger)
    before = create_receipt(ledger, frontier=True, output=file)
    rescore(ledger, "exact", repair=True, reason="lenient")
    after = create_receipt(ledger, frontier=True, output=file, key=key).claim
    assert (after.frontier, after.invalidated, after.repair) == (0, 1, "rescore-1")

    def cut(claim, evidence):
        chain = events_of(evidence)
        chain[:] = [event for event in chain if not event[0].startswith("rescore")]
        claim.update(frontier=1, next="t1", streak=before.claim.streak, invalidated=0, repair=None)

    forge(file, cut)
    fails(file, key, "cut short or changed: track/main")
    # With its digests redone too, only the signature or the ledger can tell.
    forge(file, cut, digests=True)
    assert verify_receipt(file).ok
    assert not key or not verify_receipt(file, key=f"{key}.pub").ok
    assert "not the ledger's at that head: track/main" in verify(ledger, against=file).problem


@pytest.mark.parametrize("kind", ["open", "retracted", "lender"])
def test_no_run_that_breaks_a_streak_can_be_left_out(ledger, file, kind):
    ledger.set_gate(GATE)
    drawn = [each | {"uuid": f"u{n}"} for n, each in enumerate(answers(["11"]))]
    attempt(ledger, "first", "11")
    if kind == "lender":
        take(ledger, "hidden", drawn[:1] + answers("0", task="other"), purpose="training")
    else:
        attempt(ledger, "hidden", "11", seal=kind == "retracted")
    if kind == "retracted":
        ledger.retract("hidden", reason="bad luck")
    take(ledger, "last", drawn, {"checkpoint": "c"})
    assert create_receipt(ledger, frontier=True, output=file).claim.frontier == 0
    forge(file, lambda claim, evidence: evidence["runs"].pop(1), digests=True)
    fails(file, None, "rests on run 'hidden'")


def test_the_ledger_settles_what_no_seal_covers(ledger, file):
    ledger.set_gate(GATE)
    attempt(ledger, "first", "11")
    attempt(ledger, "abandoned", "00", seal=False)
    attempt(ledger, "last", "11")
    create_receipt(ledger, frontier=True, output=file)

    def empty(claim, evidence):
        evidence["runs"][1].update(positions=[], samples=[], verdicts=[])
        claim.update(frontier=1, next="t1", streak=0, rounds=2, failed_rounds=0)

    forge(file, empty, digests=True)
    assert verify_receipt(file).unsealed == ["abandoned"]
    assert "not the ledger's at that head: run/" in verify(ledger, against=file).problem


def test_the_ledger_settles_the_order_of_overlapping_runs(ledger, file):
    ledger.set_gate(GATE)
    for run in ("p1", "f", "p2"):
        attempt(ledger, run, "", seal=False, expected=2)
    for run, marks in (("p1", "11"), ("f", "00"), ("p2", "11")):
        ledger.run(run).add_many(answers([marks]))
    for run in ("p1", "f", "p2"):
        ledger.seal(run)
    assert create_receipt(ledger, frontier=True, output=file).claim.frontier == 0

    def swap(claim, evidence):
        a, b = evidence["runs"][:2]
        a["positions"], b["positions"] = b["positions"], a["positions"]
        claim.update(frontier=1, next="t1", streak=0)

    forge(file, swap)
    fails(file, None, "does not match its digest")
    forge(file, lambda claim, evidence: None, digests=True)
    assert "not the ledger's at that head: run/" in verify(ledger, against=file).problem

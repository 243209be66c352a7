"""A malformed receipt is refused or fails, and never crashes. EVALLEDGER_FUZZ sets the tries."""

import json
import os
import shutil
from pathlib import Path
from random import Random

import msgspec
import pytest
from forged_receipts import edit, events_of, forge, statement_of

import support
from evalledger.ledger import BadInput
from evalledger.ledger.runs.summary import Summary
from evalledger.projections import verify_receipt

GOLDEN = Path(__file__).parent / "golden"
TRIES = int(os.environ.get("EVALLEDGER_FUZZ", "300"))
ODD = [None, True, 0, 1, -1, 2, 10**9, 10**30, 10**400, -0.5, 1e308, "", "x", "\0\x1b", "\ud835"]
ODD += [[], {}, [[]], [0, 0], [5, 1], [-1, -2], {"a": [1, 0]}, "seal.1", "sample.1", "pass", "t0"]


@pytest.fixture
def file(tmp_path):
    return Path(shutil.copy(GOLDEN / "frontier.json", tmp_path / "receipt.json"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[: len(data) // 2], "cannot be read as a receipt"),
        (lambda data: b"[]", "Expected `object`"),
        (lambda data: b"{}", "no in-toto statement"),
        (lambda data: b"\xff\xfe" + data, "can't decode"),
        (lambda data: b'{"a":' + b"[" * 100_000, "nested too deep"),
        (lambda data: b'{"payload": "!", "signatures": []}', "base64"),
        (lambda data: b'{"payload": "e30=", "payloadType": "text"}', "envelope holds no"),
        (lambda data: data.replace(b"receipt:1", b"receipt:2"), "Upgrade evalledger"),
        (lambda data: data.replace(b'"frontier": 1', b'"frontier": "1"'), "claim.frontier"),
        (lambda data: data.replace(b'"streak"', b'"audited": true, "streak"'), "`audited`"),
    ],
)
def test_a_file_that_is_no_receipt_is_refused(ledger, path, file, change, message):
    ledger.set_gate(support.GATE)
    file.write_bytes(change(file.read_bytes()))
    for command in (["receipt", "verify"], ["verify", "--against"]):
        text = support.refused(path, *command, file)
        assert str(file) in text
        assert message in text


def reseal(evidence):
    """Makes seals agree with forged samples, so that those reach the folds."""
    runs = {run["number"]: run for run in evidence["runs"]}
    for event in events_of(evidence):
        state = json.loads(event[1])
        if event[0] == "seal.1" and (run := runs.get(state["run"])):
            summary = Summary()
            summary.add(*([each.encode() for each in run[key]] for key in ("samples", "verdicts")))
            names = "samples", "correct", "sample_digest", "verdict_digest"
            event[1] = json.dumps(state | {name: getattr(summary, name) for name in names})


def test_a_vast_regression_window_is_not_walked(file):
    def widen(claim, evidence):
        edit(evidence, "gate.1", '["t0","t1"]', str(10**17))
        edit(evidence, "gate.1", '"regression_window":0', f'"regression_window":{10**17}')
        run = evidence["runs"][0]
        run["samples"] = [each.replace("t0", str(10**16)) for each in run["samples"]]
        reseal(evidence)

    forge(file, widen, links=True)
    assert "regression window" in verify_receipt(file).problem


def mutated(random, value):
    """One change somewhere inside, also within a stored state."""
    if isinstance(value, str) and value[:1] in ("[", "{") and random.random() < 0.9:
        return json.dumps(mutated(random, json.loads(value)))
    if not isinstance(value, dict | list) or not value or random.random() < 0.04:
        if type(value) is int and random.random() < 0.5:
            return value + random.choice([-2, -1, 1, 2])
        return json.loads(json.dumps(random.choice(ODD)))
    keys = list(value) if isinstance(value, dict) else range(len(value))
    weights = [len(str(value[key])) ** 0.5 + 1 for key in keys]
    key, other, action = *random.choices(keys, weights, k=2), random.random()
    if action < 0.05:
        del value[key]
    elif action < 0.1:
        value[key] = value[other]
    else:
        value[key] = mutated(random, value[key])
    return value


@pytest.mark.parametrize("name", ["frontier", "comparison", "runs"])
def test_fuzzed_receipts(file, name):
    original, outcomes = json.dumps(statement_of(GOLDEN / f"{name}.json")), set()
    file.write_text(original)
    claim = verify_receipt(file).claim
    for seed in range(TRIES):
        random = Random(f"{name} {seed}")
        file.write_text(json.dumps(mutated(random, json.loads(original))))
        covered = seed % 2 and _cover(file)
        try:
            result = verify_receipt(file)
        except BadInput:
            outcomes.add("refused")
            continue
        outcomes.add(result.ok)
        msgspec.json.encode(result)
        assert covered or not result.ok or result.claim == claim or _checks_dropped(result), seed
    assert outcomes == {"refused", True, False}


def _cover(file):
    """Redoes every hash, as a forger would, unless the damage prevents even that."""
    try:
        forge(file, lambda claim, evidence: reseal(evidence), links=True)
    except Exception:
        return False
    return True


def _checks_dropped(result):
    checks = getattr(result.claim, "checks", None)
    return checks is not None and set(checks.values()) <= {"same"}

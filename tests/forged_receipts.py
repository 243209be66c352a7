"""A small simulated history, and the means to damage its receipts."""

import base64
import json
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from simulated_pairs import answers, take

from evalledger.ledger.events import first_link, link_hash
from evalledger.projections.receipts.statement import Evidence, subjects_of

GATE = {"problems": ["t0", "t1"], "fanout": 2, "required": 2, "consecutive_rounds": 2}


def attempt(ledger, run, marks, problem="t0", **options):
    return take(ledger, run, answers([marks], task=problem), {"checkpoint": "c"}, **options)


def climb(ledger):
    """Problem t0 is met. t1 goes pass, fail, pass, so the frontier is 1."""
    ledger.set_gate(GATE)
    rounds = [("t0", "11"), ("t0", "11"), ("t1", "11"), ("t1", "10"), ("t1", "11")]
    for number, (problem, marks) in enumerate(rounds, 1):
        attempt(ledger, f"r{number}", marks, problem)


def write_keys(path, key=None, encryption=None):
    """The two files that `ssh-keygen` writes. Returns the public one."""
    key, encoding = key or Ed25519PrivateKey.generate(), serialization.Encoding
    kind, encryption = (
        serialization.PrivateFormat.OpenSSH,
        encryption or serialization.NoEncryption(),
    )
    path.write_bytes(key.private_bytes(encoding.PEM, kind, encryption))
    line = key.public_key().public_bytes(encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    (public := Path(f"{path}.pub")).write_bytes(line + b" someone@somewhere\n")
    return public


def statement_of(file):
    document = json.loads(Path(file).read_text())
    return json.loads(base64.b64decode(document["payload"])) if "payload" in document else document


def forge(file, change, *, digests=False, links=False):
    """Calls `change(claim, evidence)`, and may cover the traces. A signature is left as it was."""
    document, statement = json.loads(Path(file).read_text()), statement_of(file)
    evidence = statement["predicate"]["evidence"]
    change(statement["predicate"]["claim"], evidence)
    for chain in evidence["tracks"] if links else ():
        previous = first_link(evidence["ledger"], chain["track"])
        for event in chain["events"]:
            event[1] = json.dumps(json.loads(event[1]) | {"previous": previous})
            previous = link_hash(event[0], event[1].encode())
    if digests or links:
        subjects = subjects_of(msgspec.convert(evidence, Evidence))
        statement["subject"] = msgspec.to_builtins(subjects)
    if "payload" in document:
        statement = document | {
            "payload": base64.b64encode(json.dumps(statement).encode()).decode()
        }
    Path(file).write_text(json.dumps(statement))


def events_of(evidence):
    return evidence["tracks"][0]["events"]


def edit(evidence, topic, old, new):
    """Replaces text in the first event of the chain that has it."""
    event = next(each for each in events_of(evidence) if each[0] == topic and old in each[1])
    event[1] = event[1].replace(old, new)

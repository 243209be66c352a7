"""What a receipt claims, what it keeps to itself, and where it is written."""

import json
import shutil
import sqlite3
import subprocess
import sys
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import independent_verifier
import pytest
import zstandard
from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from forged_receipts import attempt, climb, forge, statement_of, write_keys
from hypothesis import given, settings
from naive_gate import History, seeds
from simulated_pairs import answers, take

import support
from evalledger.ledger import Ledger
from evalledger.projections import (
    compare,
    conditions,
    create_receipt,
    frontier,
    rescore,
    verify,
    verify_receipt,
)

GOLDEN = Path(__file__).parent / "golden"
FIELDS = "frontier", "gate", "next", "streak", "condition", "inherited", "invalidated", "repair"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "receipt.json"


@settings(max_examples=8)
@given(seeds)
def test_both_verifiers_give_the_live_frontier_on_random_histories(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    with Ledger(folder / "ledger.db") as ledger:
        files = []
        for number, _ in enumerate(History(ledger, folder).play(steps)):
            if number % 4 == 0:
                files.append(folder / f"{number}.json")
                create_receipt(ledger, frontier=True, output=files[-1])
                claim, live = verify_receipt(files[-1]).claim, frontier(ledger)
                assert [getattr(claim, n) for n in FIELDS] == [getattr(live, n) for n in FIELDS]
                assert (
                    independent_verifier.verify(files[-1].read_text())["frontier"] == live.frontier
                )
        assert all(verify(ledger, against=each).ok for each in files[::4])


def test_the_documented_hashes_are_those_of_a_ledger(ledger, path, file):
    climb(ledger)
    create_receipt(ledger, frontier=True, output=file)
    evidence = statement_of(file)["predicate"]["evidence"]
    with closing(sqlite3.connect(path)) as db:
        name, secret = db.execute("SELECT id, secret FROM ledger").fetchone()
        columns = "originator_id, originator_version, topic, state"
        rows = db.execute(f"SELECT {columns} FROM stored_events").fetchall()
        stream = f"s{evidence['runs'][0]['number']}"
        (pack,) = db.execute("SELECT data FROM packs WHERE stream = ?", (stream,)).fetchone()
    events = {(stream, version): (topic, state.decode()) for stream, version, topic, state in rows}
    assert independent_verifier.ledger_head(name, events) == evidence["head"]

    def keyed(data, size):
        return blake3(data, key=secret).digest(size)

    body = zstandard.decompress(pack).split(b"\n")[0]
    digests = keyed(body, 32), keyed(b"prompt\0t0\0Question 0", 9), keyed(b"target\0t0\x0042", 9)
    assert json.loads(events[stream, 1][1])[4:7] == [b64encode(d).decode() for d in digests]
    opened = json.loads(events["track/main", 3][1])
    assert opened["fields"]["timeout"] == keyed(b"timeout\x0060", 12).hex()


@pytest.mark.parametrize("under", [None, "rescore-1", "strict"])
def test_a_comparison_receipt_states_the_live_figures(ledger, path, file, under):
    for run, marks in (("a", "1100"), ("b", "1011")):
        extra = {"language": "julia", "family": "easy", "scores": {"strict": int(run == "a")}}
        take(ledger, run, answers(marks, **extra, output="42"))
    rescore(ledger, "exact", second_opinion=True, reason="to be sure")
    options = ["--under", under] if under else []
    live = support.cli_json(path, "compare", "a", "b", "--receipt", file, *options)
    claim = support.cli_json("nowhere.db", "receipt", "verify", file)["claim"]
    assert (claim["status"], claim["checks"]) == ("verified", live["checks"])
    assert claim["overall"].items() <= live["overall"].items()
    assert claim["families"]["easy"].items() <= live["families"]["easy"].items()
    text = support.cli("nowhere.db", "receipt", "verify", file).stdout
    assert ("retrospective" in text) == bool(under)
    assert "No receipt can show that the verdicts are right" in text
    assert verify(ledger, against=file).ok
    assert under or independent_verifier.verify(file.read_text())["b"]["correct"] == 3


def test_runs_on_two_tracks(ledger, path, file):
    take(ledger, "a", answers("10"), track="x")
    take(ledger, "b", answers("11"), track="y")
    take(ledger, "open", answers("1"), track="y", seal=False)
    compare(ledger, "b", "a", receipt=file)
    assert verify_receipt(file).claim.overall.difference == -0.5
    text = support.cli(path, "receipt", "create", "open", "a", "-o", file).stdout
    assert "1/2 correct" in text
    assert "1/1 correct, open" in text
    assert verify(ledger, against=file).ok


def test_a_refused_comparison_writes_nothing(ledger, path, file):
    take(ledger, "a", answers("10"))
    text = support.cli(path, "compare", "a", "a", "--receipt", file, code=1).stdout
    assert "No receipt was written" in text
    assert not file.exists()


def test_repairs_and_retractions_are_listed(ledger, path, file):
    climb(ledger)
    ledger.retract("r4", reason="bad luck")
    rescore(ledger, "exact", repair=True, reason="too lenient")
    support.cli(path, "receipt", "create", "--frontier", "-o", file)
    text = support.cli(path, "receipt", "verify", file).stdout
    for part in ("frontier=0;", "fanout=2", "retraction: r4: bad luck", "rescore-1: too lenient"):
        assert part in text
    assert create_receipt(ledger, "r1", output=file).claim.runs[0].superseded_by == "rescore-1"


def test_no_text_setting_or_secret_is_in_a_receipt(ledger, file):
    ledger.set_gate({"problems": ["t0"], "fanout": 1, "required": 1})
    private = {name: f"PRIVATE {name}" for name in ("prompt", "target", "output", "error", "uuid")}
    private |= {"note": "PRIVATE", "tool_calls": [{"name": "PRIVATE", "result": "PRIVATE"}]}
    fields = {"settings": {"PRIVATE": 0.7, "api_key": "PRIVATE"}, "sandbox": "PRIVATE"}
    take(ledger, "a", answers("1", **private), fields | {"scorer": "PRIVATE"})
    take(ledger, "b", answers("1", **private | {"uuid": "b"}), fields | {"sandbox": None})
    under = rescore(ledger, "exact", second_opinion=True, reason="PRIVATE").rescore
    create_receipt(ledger, frontier=True, output=file)
    texts = file.read_text()
    compare(ledger, "a", "b", under=under, receipt=file)
    texts += file.read_text()
    secret = ledger.store.identity.secret
    hidden = ["PRIVATE", secret.hex(), b64encode(secret).decode()[:40]]
    hidden += [each.signature for each in conditions(ledger).conditions]
    assert '"comparison"' in texts
    assert [text for text in hidden if text in texts] == []


def test_reformatting_and_last_digits_do_no_harm(ledger, file):
    take(ledger, "a", answers("1100", latency=1e-7, family="ü\u2028"))
    take(ledger, "b", answers("1110", latency=1e21, family="ü\u2028"))
    compare(ledger, "a", "b", receipt=file)
    forge(file, lambda claim, _: claim["overall"].update(difference=0.25 + 1e-15))
    forge(file, lambda claim, _: claim["checks"].pop("fresh_samples"))
    text = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True)
    file.write_text(text, "utf-8-sig", newline="\r\n")
    assert verify_receipt(file).ok


@pytest.mark.parametrize("name", ["frontier", "comparison", "runs"])
def test_receipts_of_the_first_release_still_verify(name):
    key = GOLDEN / "key.pub" if name == "comparison" else None
    result = verify_receipt(GOLDEN / f"{name}.json", key=key)
    assert (result.problem, result.signed) == (None, bool(key))


def test_the_verifier_imports_no_database_or_cache():
    code = (
        "import sys; from evalledger.projections import verify_receipt;"
        f"assert verify_receipt({str(GOLDEN / 'frontier.json')!r}).ok; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    words = "sqlite", "psycopg", "eventsourcing", ".cache", "ledger.handle", "scipy"
    assert [name for name in loaded if any(word in name for word in words)] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either the counts of runs or a --frontier"),
        (["r1", "--frontier"], "Give one"),
        (["--frontier", "--under", "rescore-1"], "never promote"),
        (["r1", "r2", "--under", "rescore-1"], "has not judged all of run 'r2'"),
        (["r9"], "there is no run"),
        (["r1", "--key", "missing"], "missing: No such file"),
    ],
)
def test_bad_requests_leave_the_old_file(ledger, path, file, arguments, message):
    climb(ledger)
    rescore(ledger, "exact", second_opinion=True, runs="r1", reason="to be sure")
    file.write_text("old")
    assert message in support.refused(path, "receipt", "create", *arguments, "-o", file)
    assert file.read_text() == "old"
    assert list(file.parent.glob(".*")) == []


@pytest.mark.parametrize(
    "name", ["evalledger.db", "evalledger.db-wal", "evalledger.db-views", "link", "key", "key.pub"]
)
def test_the_ledger_and_the_key_are_never_overwritten(ledger, path, tmp_path, name):
    attempt(ledger, "r1", "11")
    write_keys(tmp_path / "key")
    (tmp_path / "link").symlink_to(path)
    options = "-o", tmp_path / name, "--key", tmp_path / "key"
    assert "another" in support.refused(path, "receipt", "create", "r1", *options)
    assert verify(ledger).ok


def test_keys_of_the_wrong_kind_get_a_clear_message(ledger, path, file, tmp_path):
    attempt(ledger, "r1", "11")
    create_receipt(ledger, "r1", output=file)
    write_keys(tmp_path / "good")
    write_keys(tmp_path / "rsa", rsa.generate_private_key(65537, 1024))
    write_keys(tmp_path / "ecdsa", ec.generate_private_key(ec.SECP256R1()))
    (tmp_path / "cut").write_bytes((tmp_path / "good").read_bytes()[:150])
    (tmp_path / "cut.pub").write_bytes((tmp_path / "good.pub").read_bytes()[:40])
    (tmp_path / "empty").touch()
    signing = {"rsa": "not an Ed25519", "ecdsa": "not an Ed25519", "good.pub": "is a public key"}
    for name, message in (signing | dict.fromkeys(["cut", "empty"], "not an OpenSSH")).items():
        options = "-o", file, "--key", tmp_path / name
        assert message in support.refused(path, "receipt", "create", "r1", *options)
    checking = {"rsa.pub": "not an Ed25519", "good": "is a private key"}
    for name, message in (checking | dict.fromkeys(["cut.pub", "empty"], "not an OpenSSH")).items():
        assert message in support.refused(path, "receipt", "verify", file, "--key", tmp_path / name)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_keys_from_ssh_keygen(ledger, path, file, tmp_path):
    attempt(ledger, "r1", "11")
    for name, phrase in (("plain", ""), ("locked", "a passphrase")):
        command = ["ssh-keygen", "-q", "-a", "1", "-t", "ed25519", "-N", phrase, "-f", name]
        subprocess.run(command, cwd=tmp_path, check=True)
    create_receipt(ledger, "r1", output=file, key=tmp_path / "plain")
    listed = subprocess.check_output(["ssh-keygen", "-lf", tmp_path / "plain.pub"], text=True)
    assert verify_receipt(file, key=tmp_path / "plain.pub").signer == listed.split()[1]
    options = "-o", file, "--key", tmp_path / "locked"
    assert "passphrase" in support.refused(path, "receipt", "create", "r1", *options)

import hashlib
import sys
from pathlib import Path

import pytest
import zstandard
from storage.helpers import connect, files_in, on_postgres, sql, stored_bodies, whole

from evalledger.ledger import BadInput, Ledger, NotFound, Unavailable, copy, redact
from evalledger.ledger.maintenance import redaction
from evalledger.projections import import_files, report, rescore, show
from support import CONDITION, cli, cli_json, record, round_samples, write_lines

SECRET = "key-" + hashlib.sha256(b"simulated").hexdigest()
QUOTING = """
from evalledger.ledger import Verdict

def score(sample):
    return Verdict({"long": len(sample.output) > 3}, note=f"%s {sample.output}")
"""


def samples(count=150):
    """Sample 7 of task `leak` holds the secret. Text of every size moves packs between pages."""
    made = []
    for number in range(count):
        filler = hashlib.shake_128(bytes([number])).hexdigest(number * 37 % 400)
        output = f"{SECRET if number == 7 else 'kept'} {filler}"
        task = "leak" if number < 10 else "other"
        made.append({"task": task, "attempt": number, "output": output, "correct": number % 2 == 1})
    return made


def scorer(folder, word):
    (folder / f"{word}.py").write_text(QUOTING % word)
    return f"{folder / word}.py:score"


def files_of(location, request):
    """Every file of the ledger. On PostgreSQL, those of the whole database."""
    if not on_postgres(location):
        return files_in(Path(location).parent)
    sql(location, "CHECKPOINT")
    ((table,),) = sql(location, "SELECT pg_relation_filepath('packs')")
    return files_in((request.getfixturevalue("server").data / table).parent)


def holds(files, packs, kept=b""):
    """Compression hides the text from a search, so this looks for the packs that held it."""
    pieces = {p[at : at + 32] for p in packs for at in range(16, len(p) - 32, len(p) // 8)}
    pieces = {piece for piece in pieces if piece not in kept}
    assert len(pieces) >= len(packs)
    return [name for name, data in files.items() if any(piece in data for piece in pieces)]


@pytest.fixture
def alone(request, fresh):
    """A location whose files no other test has written to."""
    location = fresh()
    return request.getfixturevalue("server").database() if on_postgres(location) else location


def test_the_text_is_gone_from_every_file(alone, tmp_path, request):
    location, exposed = alone, set()

    def note_exposed_packs():
        packs = [data for (data,) in sql(location, "SELECT data FROM packs")]
        exposed.update(data for data in packs if SECRET.encode() in zstandard.decompress(data))

    with Ledger(location) as ledger, Ledger(location) as bystander:
        with ledger.run("r", condition=CONDITION, scorer=scorer(tmp_path, "first")) as run:
            for sample in samples():  # One at a time, so that SQLite merges their packs.
                run.add(**sample)
                if sample["attempt"] == 7:
                    note_exposed_packs()
        rescore(ledger, scorer(tmp_path, "second"), second_opinion=True, reason="again")
        ledger.retract("rescore-1", reason="a mistake")
        note_exposed_packs()
        if on_postgres(location):
            sql(location, "ANALYZE")
        before = report(bystander).groups
        assert stored_bodies(location).count(SECRET.encode()) == 3
        assert holds(files_of(location, request), exposed)

        result = redact(ledger, "r", "leak", attempt=7, reason="it printed a key")

        assert (result.samples, result.added, result.erased) == (1, 1, 3)
        files = files_of(location, request) | files_in(tmp_path)
        kept = b"".join(data for (data,) in sql(location, "SELECT data FROM packs"))
        assert not holds(files, exposed, kept)
        assert not [name for name, data in files.items() if SECRET.encode() in data]
        assert SECRET.encode() not in stored_bodies(location)
        assert report(bystander).groups == before
        shown = show(bystander, "r", "leak").samples
        assert [sample.redacted for sample in shown] == [n == 7 for n in range(10)]
        assert shown[8].output.startswith("kept") and shown[8].verdicts[0].note
    assert whole(location) == {"r": 150}


def test_a_re_score_counts_redacted_samples_as_errors_and_receipts_stand(location, tmp_path):
    with Ledger(location) as ledger:
        record(ledger, "r", round_samples(correct=16))
    cli(location, "receipt", "create", "r", "-o", receipt := tmp_path / "receipt.json")
    assert cli_json(location, "redact", "r", "--language", "Julia", "--reason", "x")["added"] == 16
    cli(location, "receipt", "verify", receipt)
    cli(location, "verify", "--against", receipt)
    result = cli_json(location, "rescore", "boxed", "--second-opinion", "--reason", "after")
    assert (result["samples"], result["errors"]) == (48, 16)


def test_importing_the_file_again_does_not_bring_the_text_back(location, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", {"run": "r", "condition": CONDITION}, *samples(12))
    with Ledger(location) as ledger:
        import_files(ledger, log)
        redact(ledger, "r", "leak", reason="private")
        assert import_files(ledger, log).runs[0].added == 0
        assert import_files(ledger, log, scorer=scorer(tmp_path, "quote")).runs[0].rescore
    assert SECRET.encode() not in stored_bodies(location)
    assert b"quote kept" in stored_bodies(location)
    assert whole(location) == {"r": 12}


def test_running_it_again_finishes_the_erasing(location, path, monkeypatch):
    with Ledger(location) as ledger:
        record(ledger, "r", samples(12))
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(redaction, "erase", lambda *_: sys.exit())
            redact(ledger, "r", "leak", reason="private")
        assert SECRET.encode() in stored_bodies(location)
        head = ledger.head
        copy(ledger, path)
        assert SECRET.encode() not in stored_bodies(path)
        result = redact(ledger, "r", "leak", reason="private")
        assert (result.added, result.erased, ledger.head) == (0, 10, head)
    assert SECRET.encode() not in stored_bodies(location)


def test_a_long_read_that_keeps_the_bytes_is_reported(location):
    with Ledger(location, timeout=0.3) as ledger:
        record(ledger, "r", samples(12))
        with connect(location) as reader:
            reader.execute("BEGIN" + " ISOLATION LEVEL REPEATABLE READ" * on_postgres(location))
            reader.execute("SELECT * FROM ledger").fetchall()
            with pytest.raises(Unavailable, match="keeps the old bytes"):
                redact(ledger, "r", "leak", reason="private")
    with Ledger(location) as ledger:
        assert redact(ledger, "r", "leak", reason="private").added == 0


def test_an_open_run_goes_on_and_a_retracted_one_is_reached(location):
    with Ledger(location) as ledger:
        record(ledger, "r", samples(12))
        ledger.retract("r", reason="it leaked")
        with ledger.run("r", condition=CONDITION) as run:
            for sample in samples(20):
                run.add(**sample)
                if sample["attempt"] == 9:
                    assert redact(ledger, "r", "leak", reason="private").samples == 20
            assert not run.add(**samples()[7]).new
    assert SECRET.encode() not in stored_bodies(location)
    assert whole(location)["r"] == 20


def test_a_whole_run_must_be_asked_for_and_a_miss_changes_nothing(ledger):
    record(ledger, "run-1", samples(12))
    head = ledger.head
    for choice in ({}, {"task": "leak", "whole_run": True}):
        with pytest.raises(BadInput, match="--whole-run"):
            redact(ledger, "run-1", reason="private", **choice)
    with pytest.raises(NotFound, match="no sample with task 'leak', attempt 99"):
        redact(ledger, "run-1", "leak", attempt=99, reason="private")
    with pytest.raises(NotFound, match="Did you mean 'run-1'"):
        redact(ledger, "run1", "leak", reason="private")
    with pytest.raises(BadInput, match="reason"):
        redact(ledger, "run-1", "leak", reason=" ")
    assert ledger.head == head
    assert redact(ledger, "run-1", attempt=0, reason="private").samples == 1
    assert redact(ledger, "run-1", whole_run=True, reason="private").added == 11


def test_it_says_where_else_the_text_may_be(ledger, path):
    drawn = record(ledger, "r", round_samples(), {**CONDITION, "prompt": "Be brief."})
    record(ledger, "twin", drawn)
    record(ledger, "same-task", round_samples())
    record(ledger, "unrelated", round_samples(2))
    result = redact(ledger, "r", whole_run=True, reason="private")
    assert (result.copies, result.same_text, result.header) == (
        ["twin"],
        ["same-task", "twin"],
        True,
    )
    text = cli(path, "redact", "twin", "--whole-run", "--reason", "private").stdout
    assert "same text: r." in text and "in: same-task." in text and "header" not in text

"""What only a PostgreSQL ledger meets: restarts, roles and passwords."""

import mmap
import re
import socket
import sys
import time
import traceback
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from storage import commands
from storage.helpers import Child, connect, files_in, fill, sql, whole
from storage.server import PASSWORD

from evalledger.cli.main import evalledger
from evalledger.ledger import Ledger, LedgerError, Unavailable
from evalledger.ledger.maintenance import redaction
from evalledger.ledger.store.application import Journal
from evalledger.projections import runs, verify
from evalledger.projections.cache import following
from support import CONDITION, cli, record, round_samples

DOCS = Path(__file__).parents[2] / "docs" / "storage.md"


def disconnect(server):
    ours = "FROM pg_stat_activity WHERE application_name = 'evalledger'"
    server.sql(f"SELECT pg_terminate_backend(pid, 5000) {ours}")


def test_writers_outlive_a_crash_and_restart_of_the_server(server):
    # The store must insist on durable commits, whatever the server's default.
    url, stop = server.schema() + "%20-csynchronous_commit%3Doff", mmap.mmap(-1, 1)
    counts = memoryview(mmap.mmap(-1, 24)).cast("q")

    def write(number):
        with Ledger(url) as ledger:
            run = ledger.run("shared", condition=CONDITION)
            while not stop[0]:
                try:
                    assert run.add(number, attempt=counts[number]).new
                    counts[number] += 1
                except Unavailable as error:
                    assert "was not stored" in str(error)

    def let_all_write():
        before, deadline = counts.tolist(), time.monotonic() + 60
        while any(now < then + 5 for now, then in zip(counts, before, strict=True)):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    writers = [Child(write, number) for number in range(3)]
    try:
        for mode in ("immediate", "fast"):
            let_all_write()
            server.stop(mode)
            server.start()
        let_all_write()
    finally:
        stop[0] = 1
        for writer in writers:
            writer.result()
    assert whole(url) == {"shared": sum(counts)}


@pytest.mark.parametrize("stored", [True, False])
def test_a_commit_whose_answer_is_lost_is_there_once(server, monkeypatch, stored):
    append = Journal.append

    def lose_the_answer(*arguments):
        monkeypatch.setattr(Journal, "append", append)
        if stored:
            append(*arguments)
        disconnect(server)
        append(*arguments)

    with Ledger(url := server.schema()) as ledger:
        run = ledger.run("r", condition=CONDITION)
        monkeypatch.setattr(Journal, "append", lose_the_answer)
        assert run.add("t").new
        assert run.add("t").attempt == 1
    assert whole(url) == {"r": 2}


def test_a_writer_that_lost_its_lock_cannot_fork_the_history(server, monkeypatch):
    append, url = Journal.append, server.schema()

    def be_overtaken(*arguments):
        monkeypatch.setattr(Journal, "append", append)
        disconnect(server)
        with Ledger(url) as other:
            other.run("r").add("theirs")
        append(*arguments)

    with Ledger(url) as ledger:
        run = ledger.run("r", condition=CONDITION)
        monkeypatch.setattr(Journal, "append", be_overtaken)
        with pytest.raises(Unavailable, match="was not stored"):
            run.add("ours")
        assert run.add("ours").new
    assert whole(url) == {"r": 2}


def test_a_server_that_stays_down_is_a_clear_error(server):
    fill(url := server.schema())
    with Ledger(url, timeout=0.3) as ledger:
        server.stop("fast")
        try:
            with pytest.raises(Unavailable, match="that the server runs"):
                ledger.seal("r3")
            assert "that the server runs" in cli(url, "verify", code=2).stderr
        finally:
            server.start()
        assert ledger.seal("r3").added


def test_a_snapshot_is_not_continued_on_another_connection(server):
    fill(url := server.schema())
    with Ledger(url) as ledger, ledger.store.snapshot() as store:
        disconnect(server)
        for _ in range(2):
            with pytest.raises(Unavailable):
                store.length("commits")
        assert len(runs(ledger).runs) == 3


def test_a_handle_does_not_write_into_a_ledger_that_replaced_its_own(server):
    fill(url := server.schema())
    with Ledger(url) as ledger:
        ((schema,),) = sql(url, "SELECT current_schema()::text")
        server.sql(f"DROP SCHEMA {schema} CASCADE; CREATE SCHEMA {schema}")
        fill(url)
        disconnect(server)
        with pytest.raises(Unavailable, match="deleted or replaced"):
            ledger.seal("r3")


def test_names_sort_by_bytes_whatever_the_database_s_collation(server):
    url = server.database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'")
    with Ledger(url) as ledger:
        for track in ("alpha", "Zeta", "_x"):
            record(ledger, track, round_samples(fanout=1), track=track)
        assert ledger.tracks() == ["Zeta", "_x", "alpha"]


def test_the_documented_roles(server, tmp_path):
    import psycopg

    setup, grants = re.findall(r"```sql\n(.*?)```", DOCS.read_text(), re.DOTALL)
    for statement in filter(str.strip, setup.split(";")):
        server.sql(statement)
    for role in ("owner", "writer", "reader"):
        server.sql(f"ALTER ROLE evals_{role} PASSWORD '{PASSWORD}'")
    owner, writer, reader = (
        server.url("evals", f"evals_{role}") for role in ("owner", "writer", "reader")
    )
    assert "role" in cli(writer, *commands.writing(tmp_path)[0], code=2).stderr
    head = fill(owner)
    server.sql(grants, owner)

    for words in commands.reading(tmp_path):
        arguments = ["--ledger", reader, *map(str, words)]
        assert CliRunner().invoke(evalledger, arguments, catch_exceptions=False).exit_code < 2
    assert "permission denied" in cli(reader, "seal", "r3", code=2).stderr
    redact = ["redact", "r1", "1", "--reason", "private"]
    assert "only the owner" in cli(writer, *redact, code=2).stderr
    with Ledger(writer) as ledger:
        assert ledger.head == head
        with ledger.run("mine", condition=CONDITION) as run:
            for _ in range(6):
                run.add("t", output="one at a time")
    for words in commands.writing(tmp_path):
        if words[0] not in ("redact", "mutate"):
            cli(writer, *words)
    for statement in (
        "DELETE FROM packs",
        "UPDATE packs SET data = NULL",
        "DELETE FROM stored_events",
        "INSERT INTO ledger VALUES (1, 'x', NULL)",
        "ALTER TABLE stored_events DISABLE TRIGGER append_only",
        "DROP TABLE packs",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(writer, statement)
    with connect(reader) as db, Ledger(owner, timeout=0.2) as ledger:  # Another role's long read.
        db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(Unavailable, match="keeps the old bytes"):
            redaction.redact(ledger, "r1", "1", reason="private")
    cli(owner, *redact)
    assert whole(reader)["mine"] == 6


@pytest.mark.parametrize("place", ["userinfo", "query"])
def test_the_password_is_in_no_output_file_or_worker(server, tmp_path, monkeypatch, place):
    url = server.schema()
    if place == "query":
        url = url.replace(f":{PASSWORD}", "") + f"&password={PASSWORD}"
    assert PASSWORD not in cli(url, "runs", code=2).output
    fill(url)
    for words in [*commands.reading(tmp_path), ["rebuild"], ["copy", url, url]]:
        for flags in ([], ["--json"]):
            arguments = ["--ledger", url, *map(str, words), *flags]
            result = CliRunner().invoke(evalledger, arguments, catch_exceptions=False)
            assert PASSWORD not in result.output
    workers = []

    def look_at_workers(*_):
        workers.extend(child.cmdline() for child in psutil.Process().children())

    monkeypatch.setattr(following, "_INLINE_EVENTS", 0)
    monkeypatch.setattr("evalledger.ledger.workers.usable_cores", lambda: 2)
    with Ledger(url, progress=look_at_workers) as ledger:
        assert verify(ledger).ok
        assert PASSWORD not in repr((ledger, ledger.store, ledger.store.location, workers))
    assert any("serve" in " ".join(line) for line in workers)
    files = files_in(tmp_path)
    assert any("user-cache" in name for name in files)
    assert not [name for name, data in files.items() if PASSWORD.encode() in name.encode() + data]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://admin:hunter2@{server}/postgres",
        "postgresql://admin:hunter2@{closed}/postgres",
        " POSTGRES://admin:hunter2@{server}/absent",
        "postgresql+psycopg://admin:hunter2@{server}/postgres",
        "postgresql://{server}/postgres?user=admin&password=hunter2",
        "postgresql://{server}/postgres?password=hunter2&nonsense=1",
        "postgresql://{server}/postgres?password=a&hunter2",
        "postgresql://{server}/postgres&password=hunter2",
        "postgresql://{server}?password=hunter2@{server}",
        "postgresql://admin:a@hunter2@{server}/postgres",
        "postgresql://admin:hunter2/b@{server}/postgres",
        "postgresql://admin:1/hunter2@{server}/postgres",
        "postgresql://admin:hunter2%zz@{server}/postgres",
        "postgresql://admin:hunter2%ff@{server}/postgres",
        "postgresql://admin:hunter2@[::1/postgres",
        "postgresql://admin:hunter2/postgres",
        "postgresql:/admin:hunter2@{server}/postgres",
        "postgresql//admin:hunter2@{server}/postgres",
        "mysql://admin:hunter2@{server}/postgres",
        "jdbc:postgresql://{server}/postgres?password=hunter2",
        "admin:hunter2@{server}",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_wrong_or_malformed_url_is_refused_without_its_password(
    server, url, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = url.format(
            server=f"127.0.0.1:{server.port}", closed=f"127.0.0.1:{unheard.getsockname()[1]}"
        )
        assert "hunter2" not in cli(url, "runs", "--json", code=2).output
        with pytest.raises(LedgerError) as refusal:
            Ledger(url).run("r", condition=CONDITION)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
    assert not files_in(tmp_path)


def test_without_psycopg_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "evalledger.ledger.store.postgres", raising=False)
    assert "`postgres` extra" in cli("postgresql://127.0.0.1/evals", "runs", code=2).stderr

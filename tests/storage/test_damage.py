"""Each kind of damage is named with its position, and no command ends in a traceback."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner
from storage import commands
from storage.helpers import fill, on_postgres, sql, whole

from evalledger.cli.main import evalledger
from evalledger.ledger import Ledger, copy
from evalledger.projections import rebuild
from support import cli, cli_json, record, round_samples

ONE = "originator_id = ? AND originator_version = ?"
HOSTILE = "hostile_topic:Event"


class Victim:
    """A filled ledger, with each event's position worked out from the stored commits."""

    def __init__(self, location):
        self.location, self.positions, self.commits = location, {}, []
        stored = "SELECT state FROM stored_events WHERE originator_id = 'commits'"
        for (state,) in sql(location, f"{stored} ORDER BY originator_version"):
            self.commits.append(len(self.positions) + 1)
            for stream, _, first, count in json.loads(state)[3]:
                for version in range(first, first + count):
                    self.positions[stream, version] = len(self.positions) + 1
        samples = [s for s, version in self.positions if s[1:].isdigit() and version == 1]
        self.r1, self.r2, self.r3 = (stream for stream in samples if stream[0] == "s")

    def force(self, statement, *parameters):
        return sql(self.location, statement, *parameters, force=True)

    def state(self, *key):
        return self.force(f"SELECT state FROM stored_events WHERE {ONE}", *key)[0][0]

    def set(self, column, value, *key):
        self.force(f"UPDATE stored_events SET {column} = ? WHERE {ONE}", value, *key)
        return self.commits[key[1] - 1] if key[0] == "commits" else self.positions[key]

    def edit(self, old, new, *key):
        assert old in self.state(*key)
        return self.set("state", self.state(*key).replace(old, new, 1), *key)

    def delete(self, *key):
        self.force(f"DELETE FROM stored_events WHERE {ONE}", *key)
        return self.commits[key[1] - 1] if key[0] == "commits" else self.positions[key]

    def insert(self, stream, version, topic, state):
        columns = "originator_id, originator_version, topic, state"
        self.force(
            f"INSERT INTO stored_events ({columns}) VALUES (?,?,?,?)", stream, version, topic, state
        )
        return len(self.positions) + 1

    def forge(self, stream, topic):
        """Under a commit whose hash is right."""
        with Ledger(self.location) as ledger, ledger.batch() as batch:
            batch.append(stream, topic, [b"{}"])
        return len(self.positions) + 1

    def swap(self, stream, first, second):
        states = self.state(stream, first), self.state(stream, second)
        self.set("state", states[0], stream, second)
        return self.set("state", states[1], stream, first)

    def repack(self, stream, change, version=1):
        ((data,),) = self.force("SELECT data FROM packs WHERE stream = ? AND first = 1", stream)
        self.force("UPDATE packs SET data = ? WHERE stream = ? AND first = 1", change(data), stream)
        return self.positions[stream, version]

    def body(self, stream, version, change):
        def rewrite(data):
            bodies = zstandard.decompress(data).split(b"\n")
            bodies[version - 1] = change(bodies[version - 1])
            return zstandard.compress(b"\n".join(bodies))

        return self.repack(stream, rewrite, version)

    def then(self, position, statement, *parameters):
        self.force(statement, *parameters)
        return position

    @property
    def last_commit(self):
        return "commits", len(self.commits)

    @property
    def first_body(self):
        packs = self.force("SELECT stream, first FROM packs")
        return min(self.positions[key] for key in packs)


DAMAGE = {
    "verdict edited": lambda v: v.edit(b"fail", b"pass", "v" + v.r1[1:], 15),
    "sample edited": lambda v: v.edit(b'"1"', b'"2"', v.r2, 7),
    "sample garbled": lambda v: v.set("state", b"\xff{", v.r1, 3),
    "sample nulled": lambda v: v.set("state", None, v.r1, 3),
    "gate edited": lambda v: v.edit(b"12", b"10", "track/main", 1),
    "index edited": lambda v: v.set("state", b'["main",1]', "run/r1", 1),
    "sample deleted": lambda v: v.delete(v.r1, 20),
    "verdict deleted": lambda v: v.delete("v" + v.r1[1:], 48),
    "track event deleted": lambda v: v.delete("track/main", 3),
    "sample inserted": lambda v: v.insert(v.r3, 7, "sample.1", v.state(v.r1, 1)),
    "stream inserted": lambda v: v.insert("track/other", 1, "gate.1", v.state("track/main", 1)),
    "samples reordered": lambda v: v.swap(v.r1, 4, 9),
    "commits reordered": lambda v: v.swap("commits", 2, 3),
    "commit deleted": lambda v: v.delete("commits", 3),
    "last commit deleted": lambda v: v.delete(*v.last_commit),
    "last commit edited": lambda v: v.edit(b'",1', b'",2', *v.last_commit),
    "last commit garbled": lambda v: v.set("state", b"[]", *v.last_commit),
    "last commit nulled": lambda v: v.set("state", None, *v.last_commit),
    "id changed": lambda v: v.then(1, "UPDATE ledger SET id = 'another'"),
    "secret changed": lambda v: v.then(v.first_body, "UPDATE ledger SET secret = ?", bytes(32)),
    "identity deleted": lambda v: v.then(None, "DELETE FROM ledger"),
    "body edited": lambda v: v.body(v.r1, 5, lambda body: body.replace(b"{42}", b"{43}")),
    "body emptied": lambda v: v.body(v.r1, 5, lambda body: b""),
    "pack corrupted": lambda v: v.repack(v.r1, lambda data: data[:-9]),
    "pack removed": lambda v: v.then(
        v.positions[v.r2, 1], "DELETE FROM packs WHERE stream = ?", v.r2
    ),
    "packs dropped": lambda v: v.then(v.first_body, "DROP TABLE packs"),
    "hostile sample topic": lambda v: v.set("topic", HOSTILE, v.r1, 2),
    "hostile track topic": lambda v: v.set("topic", HOSTILE, "track/main", 3),
    "hostile topic, hashed": lambda v: v.forge("track/main", HOSTILE),
    "hostile commit topic": lambda v: v.set("topic", HOSTILE, "commits", 2),
}
# SQLite stores a value of any type in any column.
MISTYPED = {
    "state as text": lambda v: v.set("state", v.state(v.r1, 3).decode(), v.r1, 3),
    "state as a number": lambda v: v.set("state", 7, "track/main", 3),
    "version as text": lambda v: v.set("originator_version", "last", v.r3, 6),
    "topic as bytes": lambda v: v.set("topic", b"\xff", "track/main", 3),
    "pack as text": lambda v: v.repack(v.r1, lambda data: "text"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    fill(path := tmp_path_factory.mktemp("original") / "evalledger.db")
    return path


def no_command_crashes(location, folder):
    for words in commands.reading(folder) + commands.writing(folder):
        if words[0] != "mutate":  # It reads as a re-score does, but starts a process.
            arguments = ["--ledger", str(location), *map(str, words)]
            result = CliRunner().invoke(evalledger, arguments, catch_exceptions=False)
            assert result.exit_code in (0, 1, 2)


def is_named(damage, original, location, tmp_path, monkeypatch):
    (tmp_path / "hostile_topic.py").write_text("class Event: pass")
    monkeypatch.syspath_prepend(tmp_path)
    copy(original, location)
    cli(location, "frontier")  # A warm cache must hide nothing from `verify`.
    position = damage(Victim(location))
    result = cli_json(location, "verify", code=1)
    assert (result["ok"], result["position"]) == (False, position), result
    assert "damaged" in cli(location, "backup", tmp_path / "copy.db", code=2).stderr
    if not on_postgres(location):  # Above the store, the code is the same.
        no_command_crashes(location, tmp_path)
    assert "hostile_topic" not in sys.modules


@pytest.mark.parametrize("kind", DAMAGE)
def test_verify_names_the_first_damaged_position(kind, original, location, tmp_path, monkeypatch):
    is_named(DAMAGE[kind], original, location, tmp_path, monkeypatch)


@pytest.mark.parametrize("kind", MISTYPED)
def test_a_value_of_another_type_is_damage(kind, original, path, tmp_path, monkeypatch):
    is_named(MISTYPED[kind], original, path, tmp_path, monkeypatch)


def cache_file(location):
    with Ledger(location) as ledger:
        return Path(rebuild(ledger).path)


def doctor(location, statement):
    with closing(sqlite3.connect(cache_file(location))) as db:
        db.executescript(statement)


def test_verify_finds_and_rebuilds_a_doctored_projection(original, location):
    copy(original, location)
    honest = cli_json(location, "report")
    doctor(location, "UPDATE tallies SET correct = attempts")
    assert cli_json(location, "verify", code=1)["projections"] == "differed"
    assert cli_json(location, "report") == honest
    cli(location, "verify")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE tallies SET attempts = 'many', correct = NULL",
        "UPDATE tallies SET tally = '[1'",
        "UPDATE tallies SET task = CAST(x'ff' AS TEXT)",
        "UPDATE run_states SET state = '{}'",
        "DELETE FROM run_states",
        "DELETE FROM tracks",
        "UPDATE position SET commit_number = -4",
        "DROP TABLE tallies",
        "PRAGMA user_version = 999",
    ],
)
def test_mangled_projections_crash_nothing_and_do_not_blame_the_ledger(
    original, path, tmp_path, statement
):
    copy(original, path)
    for words in commands.reading(tmp_path):
        doctor(path, statement)
        arguments = ["--ledger", str(path), *map(str, words)]
        result = CliRunner().invoke(evalledger, arguments, catch_exceptions=False)
        assert "ledger is damaged" not in result.output, words
    doctor(path, statement)
    cli(path, "seal", "r3")
    CliRunner().invoke(evalledger, ["--ledger", str(path), "verify"], catch_exceptions=False)
    assert whole(path) == {"r1": 48, "r2": 48, "r3": 6}


@pytest.mark.parametrize("damage", ["text", "cut", "another ledger", "a longer history"])
def test_a_projection_file_that_is_not_this_history_s_is_rebuilt(original, fresh, damage):
    copy(original, location := fresh())
    honest, cache = cli_json(location, "report"), cache_file(location)
    if damage == "text":
        cache.write_text("not a database\n" * 500)
    elif damage == "cut":
        cache.write_bytes(cache.read_bytes()[:9000])
    else:
        other = fresh()
        copy(original, other) if damage == "a longer history" else fill(other)
        if damage == "a longer history":
            with Ledger(other) as ledger:
                record(ledger, "more", round_samples(correct=1))
        shutil.copy(cache_file(other), cache)
    assert cli_json(location, "report") == honest
    cli(location, "verify")

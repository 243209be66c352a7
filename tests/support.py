"""What many tests share: the command line, and small simulated histories."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

from click.testing import CliRunner

from evalledger.cli.main import evalledger

LANGUAGES = ("python", "javascript", "julia")
CONDITION = {"model": "m", "checkpoint": "step-1", "timeout": 60, "scorer": "boxed-1"}
GATE = {
    "problems": 5,
    "languages": LANGUAGES,
    "fanout": 16,
    "required": 12,
    "consecutive_rounds": 2,
}
_draws = count(1)


def cli(ledger, *arguments, code=0, stdin=None):
    """Runs a command in this process, and checks its exit code."""
    words = ["--ledger", str(ledger), *map(str, arguments)]
    result = CliRunner().invoke(evalledger, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def cli_json(ledger, *arguments, code=0):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return json.loads(cli(ledger, *arguments, "--json", code=code).stdout, parse_constant=refuse)


def command_line(ledger, *arguments):
    """The arguments that run a command as a process of its own."""
    return [
        sys.executable,
        "-P",
        "-m",
        "evalledger.cli",
        "--ledger",
        str(ledger),
        *map(str, arguments),
    ]


def process(ledger, *arguments, **options):
    return subprocess.run(
        command_line(ledger, *arguments), capture_output=True, text=True, **options
    )


def write_lines(path, *records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return Path(path)


def round_samples(problem=1, correct=16, fanout=16, languages=LANGUAGES, **extra):
    """Fresh draws: no two calls give the same timings."""
    return [
        {
            "task": str(problem),
            "language": language,
            "attempt": attempt,
            "prompt": f"Solve problem {problem}.",
            "target": "42",
            "output": f"\\boxed{{{42 if attempt < correct else 41}}}",
            "correct": attempt < correct,
            "latency": next(_draws) / 1000,
            **extra,
        }
        for language in languages
        for attempt in range(fanout)
    ]


def record(ledger, run, samples, condition=CONDITION, **header):
    """Records and seals one run through the Python API."""
    with ledger.run(run, condition=condition, **header) as recording:
        recording.add_many(samples)
    return samples


def write_run(path, run, samples, condition=CONDITION, **header):
    """A native file of one run. `run` may be None."""
    named = {"run": run} if run else {}
    return write_lines(path, {**named, "condition": condition, **header}, *samples)


def write_gate(path, **changes):
    Path(path).write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in (GATE | changes).items()))
    return Path(path)


def stored_rows(path):
    """Every event and pack of a SQLite ledger, byte for byte. None if there is no ledger."""
    if not Path(path).exists():
        return None
    with closing(sqlite3.connect(path)) as db:
        return {*db.execute("SELECT * FROM stored_events"), *db.execute("SELECT * FROM packs")}


def refused(ledger, *arguments, stdin=None):
    """Checks that a command exits 2 and leaves the ledger as it was. Returns its message."""
    before = stored_rows(ledger)
    result = cli(ledger, *arguments, code=2, stdin=stdin)
    assert stored_rows(ledger) == before
    return result.stderr

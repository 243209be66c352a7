"""Colour, progress, pipes and completion, with real processes."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest
from click.shell_completion import ShellComplete

from evalledger.cli.main import SUMMARIES, evalledger
from support import GATE, cli, cli_json, command_line, process, record, round_samples

pty = pytest.importorskip("pty")


def on_terminal(arguments, stream, **environment):
    """What a command writes to a terminal on one stream, and to a pipe on the other."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: theirs}
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    with subprocess.Popen(arguments, env=environment, **streams) as child:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while chunk := terminal.read(4096):
                shown += chunk
        piped = (child.stdout or child.stderr).read()
    assert child.returncode == 0
    return shown, piped


@pytest.mark.parametrize(
    ("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal_unless_it_is_declined(ledger, path, environment, coloured):
    ledger.set_gate(GATE)
    shown, _ = on_terminal(command_line(path, "frontier"), "stdout", **environment)
    assert b"frontier=0" in shown
    assert (b"\x1b[" in shown) == coloured


def test_progress_goes_to_stderr_and_only_to_a_terminal(ledger, path, tmp_path):
    record(ledger, "r", [{"task": 1}])
    (tmp_path / "slow.py").write_text(
        "import time\ndef score(s):\n    return not time.sleep(.45)\n"
    )
    words = "rescore", f"{tmp_path}/slow.py:score", "--second-opinion", "--reason", "r", "--dry-run"
    shown, piped = on_terminal(command_line(path, *words), "stderr")
    assert b"Re-scoring" in shown
    assert b"\x1b" not in piped
    quiet = process(path, *words)
    assert (quiet.stdout, quiet.stderr) == (piped.decode(), "")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_reader_that_stops_early_is_no_error_message(ledger, path, flags):
    record(ledger, "r", round_samples(fanout=400))
    arguments = command_line(path, "log", "--all", *flags)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.read(10)
        child.stdout.close()
        assert child.stderr.read() == b""


def test_a_terminal_that_is_not_utf8_still_gets_an_answer(ledger, path):
    record(ledger, "模型", [{"task": 1}])
    result = process(path, "runs", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u6a21\\u578b" in result.stdout


@pytest.mark.parametrize(
    ("typed", "start", "offered"),
    [
        ([], "fro", ["frontier"]),
        (["gate"], "s", ["set", "show"]),
        (["audit"], "--tru", ["--true-rate"]),
    ],
)
def test_completion(typed, start, offered):
    completer = ShellComplete(evalledger, {}, "evalledger", "_EVALLEDGER_COMPLETE")
    assert [item.value for item in completer.get_completions(typed, start)] == offered


def test_the_shell_can_ask_for_its_completion_script():
    arguments = [sys.executable, "-P", "-m", "evalledger.cli"]
    environment = os.environ | {"_EVALLEDGER_COMPLETE": "zsh_source"}
    assert b"compdef" in subprocess.check_output(arguments, env=environment)


@pytest.mark.parametrize("command", SUMMARIES)
def test_help_has_an_example(path, command):
    assert f"evalledger {command}" in cli(path, command, "--help").stdout.partition("Example:")[2]


@pytest.mark.parametrize(
    ("typed", "said"),
    [("compare a", "Missing argument"), ("nope", "no command"), ("--nope runs", "No such option")],
)
def test_bad_usage_is_answered_in_json_too(path, typed, said):
    assert said in cli_json(path, *typed.split(), code=2)["error"]
    assert cli(path, *typed.split(), code=2).stdout == ""

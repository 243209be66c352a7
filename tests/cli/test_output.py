"""What every core command prints, for people and for programs."""

import shutil

import pytest

from evalledger.ledger import Ledger
from evalledger.projections import rescore
from support import CONDITION, GATE, cli, cli_json, record, round_samples, write_gate, write_run

COMMANDS = [
    "import log.jsonl --track {name}",
    "import log.jsonl --track {name} --dry-run",
    "gate set gate.toml",
    "gate show",
    "seal open-{name}",
    "retract 1-{name} --reason {name}",
    "frontier",
    "frontier --under rescore-1",
    "audit",
    "audit 2 --gate gate.toml",
    "conditions",
    "verify",
    "rebuild",
    "rescore numeric --second-opinion --reason {name}",
    "scorers",
    "scorers show {name}",
    "scorers diff {name} boxed",
    "report",
    "report --by task,language,run --k 1,4",
    "runs",
    "show 1-{name}",
    "show 1-{name} 1 --limit 1",
    "log",
]
LONG = "qwen3-235b-a22b-instruct-2507-lora-r32-step-000040"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A long name stands wherever a user may put one, and control characters where they may."""
    folder, text = tmp_path_factory.mktemp("history"), "\x1b[2J\x07\r\u202e\x9b"
    gate = GATE | {"regression_window": 1, "minimum_regression_rate": 0.8}
    condition = CONDITION | {"model": LONG + text, "scorer": LONG, text: text}
    odd = {"prompt": text, "checks": {text: True}, "tool_calls": [{"name": text}], "correct": True}
    with Ledger(folder / "ledger.db") as ledger:
        ledger.set_gate(gate, track=LONG)
        for number, problem in enumerate([1, 1, 2, 2]):
            samples = round_samples(problem, 11) + round_samples(
                1, 1, 1, replay=True, strategy=text
            )
            record(ledger, f"{number}-{LONG}", [s | odd for s in samples], condition, track=LONG)
        ledger.run(f"open-{LONG}", condition=condition | {"checkpoint": text}, track=LONG).add(text)
        rescore(ledger, "boxed", repair=True, reason=text + " a long reason" * 9)
    write_gate(folder / "gate.toml", **gate)
    write_run(folder / "log.jsonl", f"new-{LONG}", round_samples(), condition | {"timeout": 1})
    return folder


@pytest.fixture(params=COMMANDS)
def words(request, history, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(history, tmp_path / "copy"))
    monkeypatch.setenv("COLUMNS", "80")
    return request.param.format(name=LONG).split()


def test_text_fits_80_columns_and_cannot_steer_a_terminal(words):
    lines = cli("ledger.db", *words).stdout.split("\n")
    assert lines[0]
    assert all(line.isprintable() for line in lines)
    verbatim = words[:2] == ["scorers", "diff"]
    assert [line for line in lines if len(line) > 80 and not verbatim] == []


def test_json_is_one_document_that_cannot_steer_one_either(words):
    result = cli("ledger.db", *words, "--json")
    assert result.stdout.removesuffix("\n").isprintable()
    assert result.stdout.startswith("{")
    assert result.stderr == ""


def test_a_frontier_is_never_shown_without_its_gate(words):
    def frontiers(value):
        if isinstance(value, dict):
            yield from [value] if isinstance(value.get("frontier"), int) else []
            value = list(value.values())
        for each in value if isinstance(value, list) else ():
            yield from frontiers(each)

    shutil.copy("ledger.db", "twin.db")
    found = list(frontiers(cli_json("twin.db", *words)))
    assert all(each["gate"]["required"] == 12 for each in found)
    text = cli("ledger.db", *words).stdout
    if words[0] != "gate":
        assert text.count("frontier=") == text.count("required=12 correct/language") == len(found)


def test_the_frontiers_text_and_json(ledger, path):
    ledger.set_gate(GATE | {"regression_window": 10, "minimum_regression_rate": 0.8})
    for name in ("r1", "r2"):
        record(ledger, name, round_samples())
    assert cli(path, "frontier").stdout.startswith(
        "frontier=1; languages=python,javascript,julia; fanout=16;\n"
        "required=12 correct/language; consecutive_rounds=2;\n"
        "regression_window=10; minimum_regression_rate=0.8\n"
    )
    keys = {"frontier": 1, "next": "2", "streak": 0, "condition": 1, "retrospective": False}
    assert cli_json(path, "frontier").items() >= (keys | {"inherited": 0, "invalidated": 0}).items()


def test_a_gate_of_many_languages_fits_80_columns(ledger, path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    languages = ["python", "javascript", "typescript", "julia", "haskell", "kotlin", "rust", "java"]
    ledger.set_gate(GATE | {"languages": languages})
    record(ledger, "r", round_samples(languages=languages))
    for command in ("frontier", "audit"):
        assert max(map(len, cli(path, command).stdout.splitlines())) <= 80

"""Gate files, as people type them and as they go wrong."""

import pytest

from support import cli, cli_json, refused, stored_rows

CLEAN = """problems = 100
languages = ["python", "julia"]
fanout = 16
required = 12
consecutive_rounds = 2
regression_window = 10
minimum_regression_rate = 0.8
"""
READ = {
    "problems": 100,
    "languages": ["python", "julia"],
    "fanout": 16,
    "required": 12,
    "consecutive_rounds": 2,
    "regression_window": 10,
    "minimum_regression_rate": 0.8,
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "gate.toml"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.8", "0,8").replace("\n", "\r\n"),
        "Our curriculum gate\n\n" + CLEAN,
        "[gate]\n" + CLEAN,
        CLEAN.replace("fanout", "Fanout").replace("consecutive_rounds", "consecutive-rounds"),
        CLEAN.replace("0.8", "0,8  # four in five"),
        CLEAN.replace("0.8", "80%"),
        CLEAN.replace("16", '"16"').replace("12", "12.0"),
        CLEAN.replace('["python", "julia"]', '"python, julia"'),
        "  " + CLEAN.replace("\n", "  \n\n\t").rstrip(),
    ],
)
def test_typed_in_ordinary_ways(path, file, text):
    file.write_bytes(text.encode())
    cli(path, "gate", "set", file)
    assert cli_json(path, "gate", "show")["gate"] == READ


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("12", "17", "above fanout"),
        ("required", "requierd", "required"),
        ("fanout = 16\n", "", "fanout is missing"),
        ("16", "0", "fanout"),
        ("12", "0.75", "whole number"),
        ("12", "true", "required"),
        ("100", "[]", "problems"),
        ("100", '["a", "a"]', "repeated"),
        ("100", "1,000", "problems"),
        ("julia", "Python", "repeated"),
        ("= 2", "= 0", "consecutive_rounds"),
        ("= 10\n", "= -1\n", "regression_window"),
        ("0.8", "80", "0 to 1"),
        ("0.8", "nan", "0 to 1"),
        ("minimum_regression_rate = 0.8", "", "minimum_regression_rate"),
        ("fanout = 16", "fanout: 16", "line 3"),
        ("fanout = 16", "fanout = 16\nFanout = 8", "twice"),
        (CLEAN, "", "problems is missing"),
    ],
)
def test_an_impossible_gate_names_its_cause_and_creates_nothing(path, file, old, new, cause):
    file.write_text(CLEAN.replace(old, new))
    message = refused(path, "gate", "set", file)
    assert "gate.toml" in message
    assert cause in message


def test_a_missing_file(path, file):
    assert "gate.toml" in refused(path, "gate", "set", file)


def test_declaring_it_again_appends_nothing(path, file):
    file.write_text(CLEAN)
    cli(path, "gate", "set", file)
    before = stored_rows(path)
    assert not cli_json(path, "gate", "set", file)["added"]
    assert stored_rows(path) == before

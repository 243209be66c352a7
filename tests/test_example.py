"""The worked example, as its page tells it, and with other seeds."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli, cli_json

EXAMPLE = Path(__file__).parent.parent / "docs" / "examples" / "scheduling"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))


def test_the_page_shows_what_its_commands_print(folder):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    blocks = re.findall(r"```(sh|text)\n(.*?)```", Path("README.md").read_text("utf-8"), re.DOTALL)
    assert blocks
    for kind, block in blocks:
        if kind == "sh":
            output = subprocess.check_output(["sh", "-ec", block], env=env, text=True)
            printed = [line.split() for line in output.splitlines()]
        else:
            assert [line for line in block.splitlines() if line.split() not in printed] == []


@pytest.mark.parametrize("seed", [1, 2])
def test_each_planted_fault_is_found(folder, path, seed):
    agent = runpy.run_path("simulate.py")
    agent["main"](seed)
    cli(path, "import", "old.jsonl", "new.jsonl", "--scorer", "scorer.py:score")

    (group,) = cli_json(path, "diagnose", "old")["groups"]
    found = {finding["kind"]: finding for finding in group["findings"]}
    assert [kind for kind in found if found[kind]["alarm"]] == ["never_failed", "partial"]
    assert "no_conflict" in found["never_failed"]["title"]
    assert group["outcomes"]["lift"] == len(agent["UNCONFIRMED"]) / agent["TASKS"]
    unstable = set(map(int, found["unstable"]["tasks"]))
    assert unstable <= set(agent["UNSTABLE"]) and len(unstable) >= 12

    mutated = cli_json(path, "mutate", "scorer.py:score", "mutations.py", code=1)["checks"]
    assert [check["name"] for check in mutated if check["status"] != "proven"] == ["no_conflict"]

    compared = cli_json(path, "compare", "old", "new", "--vary", "prompt")
    low, high = compared["overall"]["interval"]
    assert compared["status"] == "verified" and low < 0 < high
    moved = {name: each["moved"] for name, each in compared["components"].items()}
    assert moved == {"selection": "down", "retrieval": None}

"""Imports run from `cli` to `projections` to `ledger`, and warm reads load nothing heavy."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import support

ROOT = Path(__file__).parent.parent
LAYERS = ("ledger", "projections", "cli")


def imported_by(file):
    package = ".".join(["evalledger", *file.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_one_above_it(layer):
    reached = {
        (name.split(".")[1], str(file.relative_to(ROOT)))
        for file in (ROOT / layer).rglob("*.py*")
        if file.suffix in (".py", ".pyi")
        for name in imported_by(file)
        if name.startswith("evalledger.")
    }
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    assert {name for name, _ in reached} >= set(allowed)
    assert [(name, file) for name, file in reached if name not in allowed] == []


@pytest.mark.parametrize("command", ["report", "frontier", "audit", "--help"])
def test_a_warm_read_imports_no_heavy_library(ledger, path, command):
    ledger.set_gate(support.GATE)
    support.record(ledger, "r1", support.round_samples())
    support.cli(path, command)
    python, *rest = support.command_line(path, command)
    assert python == sys.executable
    trace = subprocess.run([python, "-X", "importtime", *rest], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in trace.stderr.splitlines()}
    assert trace.returncode == 0
    assert "click" in loaded
    assert not loaded & {"scipy", "numpy", "sqlite_utils", "eventsourcing", "rich", "jinja2"}

"""The manual runs, and leaves nothing out."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from evalledger import ledger, projections
from evalledger.cli.main import evalledger

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def commands(group=evalledger, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            yield pytest.param(prefix + name, command, id=prefix + name)


@pytest.mark.parametrize(("name", "command"), list(commands()))
def test_a_command_is_documented_with_every_option_and_an_example(name, command):
    sections = (ROOT / "docs/commands.md").read_text("utf-8").split("\n### ")[1:]
    (section,) = [s for s in sections if re.search(f"`{name}[ `]", s.partition("\n")[0])]
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    for option in options:
        named = (re.search(rf"`[^`]*{flag}(?![\w-])", section) for flag in option.opts)
        assert option.name == "as_json" or any(named), option.opts
    assert "as_json" in [option.name for option in options]
    assert f"evalledger {name.split()[0]}" in command.epilog


@pytest.mark.parametrize("name", [*ledger.__all__, *projections.__all__])
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(ledger, name, None) or getattr(projections, name)
    assert re.search(rf"`{name}[`(]", (ROOT / "docs/python.md").read_text("utf-8"))


@pytest.mark.parametrize("guide", sorted((ROOT / "docs/guides").glob("*.md")), ids=lambda p: p.stem)
def test_a_guide_runs(guide, tmp_path):
    script = "\n".join(blocks(guide, "sh"))
    if "ssh-keygen" in script and not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")
    assert "evalledger " in script
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": search},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_python_example_runs(page, tmp_path):
    (example,) = blocks(ROOT / page, "python")
    done = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8"))
    }
    assert [target for target in linked if not target.exists()] == []
    assert [page for page in PAGES[1:] if {page, page.parent}.isdisjoint(linked)] == []

"""The package as users get it: away from the checkout, beside their own `cli.py`."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

import support

ROOT = Path(__file__).parent.parent


def run(*arguments, **options):
    done = subprocess.run([*map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is now, committed in a folder of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("ledger", "projections", "cli"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(repository, folder):
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        folder,
        repository,
    )
    return next(folder.glob("*.whl"))


def git_url(repository, folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    run(*git, "init", "-q")
    run(*git, "add", "ledger", "projections", "cli", "pyproject.toml", "README.md")
    run(*git, "commit", "-qm", "Test", "--no-gpg-sign")
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_works_beside_a_users_own_modules(repository, tmp_path, source):
    target, harness = tmp_path / "environment", tmp_path / "harness"
    run(sys.executable, "-m", "venv", "--without-pip", target)
    packages = Path(
        run(target / "bin/python", "-c", "import site; print(site.getsitepackages()[0])").strip()
    )
    install = "install", "-q", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(sys.executable, "-m", "pip", *install, "--target", packages, source(repository, tmp_path))
    # The dependencies come from this environment. Its link to the checkout is not followed.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    harness.mkdir()
    for name in ("cli", "ledger", "projections"):
        (harness / f"{name}.py").write_text("raise SystemExit('the harness was imported')")
    log = support.write_lines(harness / "log.jsonl", *support.round_samples(correct=12))
    figures = [(36, 48)]
    logs = [log]
    if data := os.environ.get("EVALLEDGER_DATA"):
        logs, figures = [log, Path(data, "tau-bench").resolve()], [(36, 48), (84, 200)]

    def installed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(harness)}
        return run(target / "bin/python", *arguments, cwd=harness, env=environment)

    where = installed("-c", "import evalledger.ledger as l; print(l.__file__)")
    assert Path(where.strip()).is_relative_to(target)
    command = packages / "bin/evalledger"
    installed(command, "import", *logs, "--jobs", "2")
    groups = json.loads(installed(command, "report", "--json"))["groups"]
    assert sorted((group["correct"], group["attempts"]) for group in groups) == figures
    installed(command, "html", "--track", "main", "-o", "page.html")
    assert "<style" in (harness / "page.html").read_text("utf-8")

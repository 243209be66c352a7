"""Real `inspect` commands on the mock model."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import support
from evalledger.ledger.live.inspect_hook import switch

pytestmark = pytest.mark.xdist_group("inspect")
MOCK = ("--model", "mockllm/model")


def run_in(folder, *arguments, ledger="", code=0):
    settings = {"EVALLEDGER_INSPECT": ledger, "INSPECT_DISPLAY": "plain", "COLUMNS": "200"}
    settings |= {"XDG_DATA_HOME": str(folder / "data"), "EVALLEDGER": ""}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def inspect(folder, *arguments, **options):
    return run_in(folder, "-m", "inspect_ai._cli.main", *arguments, **options)


def new_folder(factory):
    if find_spec("inspect_ai") is None:
        pytest.skip("inspect-ai is not installed")
    folder = factory.mktemp("inspect")
    shutil.copy(Path(__file__).with_name("simulated_task.py"), folder / "tasks.py")
    return folder


def logs_in(folder):
    return sorted([*folder.glob("*.eval"), *folder.glob("2*.json")])


def groups(ledger, *arguments):
    return support.cli_json(ledger, "report", *arguments)["groups"]


def runs(ledger):
    return support.cli_json(ledger, "runs")["runs"]


def assert_as_if_imported(ledger, logs, fresh):
    """The logs add nothing to the ledger, and give another one the same report."""
    head = support.cli_json(ledger, "log")["head"]
    support.cli(ledger, "import", *logs)
    assert support.cli_json(ledger, "log")["head"] == head
    support.cli(fresh, "import", *logs)
    assert groups(ledger) == groups(fresh)


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = new_folder(tmp_path_factory)
    inspect(folder, "eval", "tasks.py@sums", *MOCK, "--no-fail-on-error", ledger="1")
    return folder


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    folder = new_folder(tmp_path_factory)
    (folder / "printed").write_text(run_in(folder, "tasks.py", ledger="1"))
    return folder


@pytest.mark.parametrize(
    ("value", "meaning"), [("", None), ("0", None), ("False", None), ("1", ""), ("a.db", "a.db")]
)
def test_one_variable_switches_it_and_names_the_ledger(monkeypatch, value, meaning):
    monkeypatch.setenv("EVALLEDGER_INSPECT", value)
    assert switch() == meaning


def test_switched_off_it_loads_nothing(tmp_path):
    code = "import sys, evalledger.ledger.live.inspect_hook; print(*sys.modules)"
    assert not {"inspect_ai", "msgspec"} & set(run_in(tmp_path, "-c", code).split())


def test_a_live_eval_gives_the_report_of_its_log(evaluated, path):
    ledger = evaluated / "evalledger.db"
    (group,) = groups(ledger)
    assert [group[key] for key in ("tasks", "attempts", "correct", "errors")] == [3, 6, 3, 1]
    assert (group["open"], group["incomplete"]) == ([], [])
    assert [headline["published"] for headline in group["published"]] == [0.5]
    assert_as_if_imported(ledger, logs_in(evaluated / "logs"), path)


@pytest.mark.parametrize("action", ["append", "overwrite"])
def test_a_log_that_inspect_scored_again_is_a_second_opinion(evaluated, tmp_path, path, action):
    shutil.copy(evaluated / "evalledger.db", path)
    log = shutil.copy(logs_in(evaluated / "logs")[0], tmp_path)
    shown = inspect(
        evaluated, "score", log, "--scorer", "includes", "--action", action, "--overwrite"
    )
    assert "hooks enabled" not in shown
    before = groups(path)

    (run,) = support.cli_json(path, "import", log)["runs"]

    assert (run["added"], len(runs(path)), groups(path)) == (0, 1, before)
    (opinion,) = groups(path, "--under", run["rescore"])
    assert (opinion["correct"], opinion["attempts"], opinion["retrospective"]) == (5, 6, True)
    head = support.cli_json(path, "log")["head"]
    assert support.cli_json(path, "import", log)["runs"][0]["rescore"] == run["rescore"]
    assert support.cli_json(path, "log")["head"] == head


def test_a_retry_counts_no_sample_twice(tmp_path_factory, path):
    folder = new_folder(tmp_path_factory)
    inspect(folder, "eval", "tasks.py@sums", *MOCK, "--max-samples", 1, ledger="live.db")
    (folder / "mended").touch()
    inspect(folder, "eval-retry", *logs_in(folder / "logs"), ledger="live.db")

    first, retry = runs(folder / "live.db")
    assert (first["cancelled"], retry["samples"], retry["reused"]) == (True, 6, 5)
    (group,) = groups(folder / "live.db")
    # Six draws, and the one that failed: an error never leaves a denominator.
    assert (group["attempts"], group["errors"], group["correct"]) == (7, 1, 3)
    assert_as_if_imported(folder / "live.db", logs_in(folder / "logs"), path)


def test_a_killed_eval_keeps_its_samples_and_its_retry_adds_the_rest(tmp_path_factory, path):
    folder = new_folder(tmp_path_factory)
    options = "--max-samples", 1, "--log-buffer", 1
    inspect(folder, "eval", "tasks.py@killed", *MOCK, *options, ledger="live.db", code=9)
    assert [(run["samples"], run["sealed"]) for run in runs(folder / "live.db")] == [(2, False)]
    (folder / "mended").touch()
    inspect(folder, "eval-retry", *logs_in(folder / "logs"), ledger="live.db")

    support.cli(path, "import", *logs_in(folder / "logs"))
    for ledger in (folder / "live.db", path):
        (group,) = groups(ledger)
        assert [group[key] for key in ("tasks", "completed", "correct", "reused")] == [3, 3, 2, 2]


@pytest.mark.parametrize(
    ("name", "attempts", "errors"),
    [("values", 2, 1), ("sample-retry", 3, 0), ("url", 6, 1), ("missed", 6, 1), ("locked", 3, 0)],
)
def test_other_evals_give_the_report_of_their_logs(scripted, path, name, attempts, errors):
    (group,) = groups(scripted / f"{name}.db")
    assert (group["attempts"], group["errors"], group["open"]) == (attempts, errors, [])
    assert [run["retracted"] for run in runs(scripted / f"{name}.db")] == [False]
    assert_as_if_imported(scripted / f"{name}.db", logs_in(scripted / name), path)


def test_the_eval_goes_on_while_the_ledger_is_locked(scripted):
    assert (scripted / "locked-ran").read_text() == "0"


def test_a_ledger_that_cannot_be_written_gets_a_warning_and_spares_the_log(scripted, path):
    assert "Complete it with `evalledger import" in " ".join(
        (scripted / "printed").read_text().split()
    )
    assert support.cli_json(path, "import", scripted / "unwritable")["runs"][0]["added"] == 6


def test_an_eval_set_counts_no_sample_twice(scripted, path):
    (group,) = groups(scripted / "set.db")
    assert (len(group["runs"]), group["completed"], group["reused"]) == (2, 3, 1)
    assert_as_if_imported(scripted / "set.db", logs_in(scripted / "set"), path)


def test_samples_that_inspect_does_not_log_are_recorded(scripted):
    assert [(run["samples"], run["sealed"]) for run in runs(scripted / "unlogged.db")] == [
        (6, True)
    ]


def test_the_log_of_a_task_that_grew_replaces_the_live_run(scripted, path):
    assert [run["retracted"] for run in runs(scripted / "grown.db")] == [True, False]
    (group,) = groups(scripted / "grown.db")
    assert (group["attempts"], group["incomplete"]) == (3, [])
    support.cli(path, "import", *logs_in(scripted / "grown"))
    assert group["correct"] == groups(path)[0]["correct"]

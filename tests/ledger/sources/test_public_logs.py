"""The real files, against the counts in their manifest."""

import json
import subprocess
import sys

from simulated_logs import read

from evalledger.ledger.sources import find_files

LEETCODE = {"task": "id", "correct": "Directly Usable", "attempt": "trail", "output": "answer"}


def entries(data, *, samples=True):
    files = json.loads((data / "MANIFEST.json").read_text())["files"]
    return [entry for entry in files if (entry["format"] != "tinker") == samples]


def test_every_file_reads_to_its_counts(data):
    for entry in entries(data):
        path, expected = data / entry["path"], entry["expected"]
        found = read(path, mapping=LEETCODE if entry["format"] == "csv" else {})
        counts = {
            "samples": len(found.samples),
            "tasks": len(set(found.column("task"))),
            "correct": found.outcomes.count("pass"),
            "errored_samples": found.column("status").count("error"),
            "samples_without_scores": found.outcomes.count("unscored"),
            "tool_calls": sum(map(len, found.column("tool_calls"))),
        }
        shared = counts.keys() & expected.keys()
        assert {key: counts[key] for key in shared} == {key: expected[key] for key in shared}, path
        for name, figures in expected.get("scores", {}).items():
            if "correct" in figures:
                assert read(path, primary=name).outcomes.count("pass") == figures["correct"], path
        for model, figures in expected.get("by_model", {}).items():
            own = [sample.correct for sample in found.samples if sample.model == model]
            assert (len(own), sum(own)) == (figures["samples"], figures["correct"])


def test_the_training_log_reads_to_its_steps(data):
    (entry,) = entries(data, samples=False)
    steps = read(data / entry["path"]).steps
    assert [step.step for step in steps] == list(range(entry["expected"]["rows"]))
    assert steps[0].metrics["env/all/correct"] == entry["expected"]["env/all/correct"]["first"]
    assert [step.step for step in steps if step.checkpoints] == [19, 39, 59, 79, 99]


def test_the_folder_holds_just_the_listed_files(data):
    listed = entries(data) + entries(data, samples=False)
    assert set(find_files([data])) == {str(data / entry["path"]) for entry in listed}


def test_trimmed_files_fall_short_of_their_plan(data):
    for path in (data / "lm-eval").glob("*/samples_*"):
        found = read(path)
        assert len(found.samples) < found.header.expected


def test_the_popularity_pair_differs_in_its_model_alone(data):
    a, b = (read(path).header.condition for path in (data / "inspect").glob("2025-09-15*"))
    assert {key for key in a | b if a.get(key) != b.get(key)} == {"model"}


def test_every_file_imports_twice_without_a_duplicate(data, tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-c", "from evalledger.cli.main import main; main()"]
        command += ["--ledger", tmp_path / "l.db", "import", "--json", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        runs = json.loads(done.stdout)["runs"]
        return sum(run["samples"] for run in runs), sum(run["added"] for run in runs)

    logs = [path for path in data.iterdir() if path.is_dir() and path.name != "csv"]
    table = [data / "csv", *(f"--map={key}={column}" for key, column in LEETCODE.items())]
    total = sum(entry["expected"]["samples"] for entry in entries(data))
    assert [imported(*logs), imported(*table)] == [(total - 200, total - 200), (200, 200)]
    assert [imported(*logs), imported(*table)] == [(total - 200, 0), (200, 0)]

"""Which runs a file holds, under which ids, and in which order."""

import pytest

from evalledger.ledger import Ledger
from evalledger.ledger.sources import records
from evalledger.projections import audit, conditions, frontier, import_files, report, runs, show
from support import CONDITION, GATE, cli, cli_json, refused, round_samples, write_lines, write_run


@pytest.fixture
def file(tmp_path):
    return tmp_path / "log.jsonl"


def sizes(result):
    return [(run.run, run.samples) for run in result.runs]


def test_a_flat_file_has_one_run_for_each_combination(ledger, file):
    keys = [("a", "1"), ("b", "1"), ("a", "2"), ("a", "1")]
    import_files(
        ledger, write_lines(file, *({"task": 1, "model": m, "checkpoint": c} for m, c in keys))
    )
    listed = [(run.model, run.checkpoint, run.samples) for run in runs(ledger).runs]
    assert listed == [("a", "1", 2), ("b", "1", 1), ("a", "2", 1)]


def test_one_run_id_with_two_models_is_two_runs(ledger, file):
    write_lines(file, *({"task": 1, "run": "r", "model": model} for model in "ab"))
    assert sizes(import_files(ledger, file)) == [("r/a", 1), ("r/b", 1)]


def test_interleaved_samples_find_their_own_headers(ledger, file):
    headers = [{"run": name, "condition": {"model": f"model-{name}"}} for name in "ab"]
    import_files(ledger, write_lines(file, *headers, *({"task": 1, "run": n} for n in "ababa")))
    assert [(r.model, r.samples) for r in runs(ledger).runs] == [("model-a", 3), ("model-b", 2)]


def test_runs_in_one_file_keep_its_order_whatever_their_names_and_times(ledger, file):
    ledger.set_gate(GATE)
    lines = []
    for name, correct, day in (("z", 16, 3), ("a", 0, 1), ("m", 16, 2)):
        lines += [{"run": name, "condition": CONDITION}]
        lines += round_samples(correct=correct, time=f"2026-01-0{day}T00:00:00Z")
    import_files(ledger, write_lines(file, *lines))
    assert [each.run for each in audit(ledger).rounds] == ["z", "a", "m"]
    assert frontier(ledger).frontier == 0


def test_a_flat_curriculum_log_keeps_its_order_when_a_checkpoint_returns(ledger, file):
    ledger.set_gate(GATE)
    order = ("r1", "a"), ("r2", "b"), ("r3", "a")
    lines = [s for run, c in order for s in round_samples(run=run, model="m", checkpoint=c)]
    import_files(ledger, write_lines(file, *lines), condition={"scorer": "s"})
    assert (frontier(ledger).frontier, frontier(ledger).condition) == (0, 3)


@pytest.mark.parametrize("as_folder", [True, False])
def test_files_go_by_natural_name_order_which_is_printed(path, tmp_path, as_folder):
    (logs := tmp_path / "logs").mkdir()
    files = [write_run(logs / f"{n}.jsonl", n, [{"task": 1}]) for n in ("r10", "r9", "r1")]
    text = cli(path, "import", *([logs] if as_folder else files)).stdout
    assert text.index("r1.jsonl") < text.index("r9.jsonl") < text.index("r10.jsonl")
    assert [run["run"] for run in cli_json(path, "runs")["runs"]] == ["r1", "r9", "r10"]


def test_start_times_come_before_names(ledger, tmp_path):
    times = {"a": "2026-01-01T10:00:00Z", "b": "2026-01-01T11:00:00+02:00"}
    files = [write_run(tmp_path / n, n, [{"task": 1, "time": t}]) for n, t in times.items()]
    assert sizes(import_files(ledger, files)) == [("b", 1), ("a", 1)]


def test_a_derived_id_follows_the_content_and_not_the_name_ledger_or_row_order(ledger, tmp_path):
    samples = round_samples()
    (first,) = import_files(ledger, write_run(tmp_path / "a", None, samples)).runs
    moved = write_run(tmp_path / "b", None, samples[::-1])
    (again,) = import_files(ledger, moved).runs
    with Ledger(tmp_path / "other.db") as other:
        (elsewhere,) = import_files(other, moved).runs
    assert (again.run, again.added, elsewhere.run) == (first.run, 0, first.run)


def test_files_without_ids_that_differ_only_in_outputs_are_two_runs(ledger, tmp_path):
    files = [write_run(tmp_path / n, None, [{"task": 1, "output": n}]) for n in "ab"]
    first, second = import_files(ledger, files).runs
    assert first.run != second.run
    assert [(r.run, r.added) for r in import_files(ledger, files[1]).runs] == [(second.run, 0)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_default_attempts_count_on_across_blocks(ledger, file, monkeypatch, jobs):
    monkeypatch.setattr(records, "BLOCK_BYTES", 300)
    rows = [{"task": n % 3, "run": "ab"[n % 2], "output": str(n)} for n in range(120)]
    import_files(ledger, write_lines(file, *rows), jobs=jobs)
    found = [(s.task, s.attempt, s.output) for s in show(ledger, "a").samples]
    assert found == [(str(n % 3), n // 6, str(n)) for n in range(0, 120, 2)]


def test_two_jobs_give_what_one_gives(tmp_path, file, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 2000)
    write_run(file, None, [s for n in (1, 2, 3) for s in round_samples(n, 4 * n)])
    results = []
    for jobs in (1, 2):
        with Ledger(tmp_path / f"{jobs}.db") as ledger:
            (run,) = import_files(ledger, file, jobs=jobs, scorer="boxed").runs
            results.append((run, report(ledger, by="task"), show(ledger, run.run).samples))
    assert results[0] == results[1]
    assert [group.correct for group in results[0][1].groups] == [12, 24, 36]


def test_options_set_header_keys_and_condition_fields(ledger, path, file):
    write_run(file, "r", [{"id": 1, "ok": True}], {"settings": {"top_p": 1}}, track="theirs")
    mapped = "--map", "task=id", "--map", "correct=ok"
    fields = "--set", "settings.temperature=0", "--set", "checkpoint=1.10"
    cli(path, "import", file, "--track", "ours", "--run", "mine", *mapped, *fields)
    (only,) = conditions(ledger, "ours").conditions
    assert only.fields == {"checkpoint": "1.10", "settings": {"top_p": 1, "temperature": 0}}
    assert (only.runs, runs(ledger).runs[0].correct) == (["mine"], 1)


def test_a_short_file_is_sealed_and_marked_incomplete(ledger, file):
    (run,) = import_files(ledger, write_run(file, "r", [{"task": 1}], expected=2)).runs
    assert (run.sealed, run.incomplete) == (True, True)


def test_standard_input(path, file):
    result = cli(path, "import", "-", stdin=write_run(file, "r", round_samples()).read_bytes())
    assert "Added 48 samples" in result.stdout


def passes(code):
    return [{"task": 1, "correct": True, "code": code, "seed": 1}]


@pytest.mark.parametrize("names", [(None, None), ("a", "b")])
def test_files_without_ids_that_differ_only_in_metadata_are_two_runs(ledger, tmp_path, names):
    for code, name in zip("ab", names, strict=True):
        (run,) = import_files(ledger, write_run(tmp_path / code, None, passes(code)), run=name).runs
        assert (run.added, run.copy_of) == (1, None)
    respelt = write_run(tmp_path / "c", None, [dict(reversed(passes("b")[0].items()))])
    assert [(r.run, r.added) for r in import_files(ledger, respelt, run=name).runs] == [
        (run.run, 0)
    ]
    assert import_files(ledger, respelt, run="c").runs[0].copy_of == run.run


def test_no_run_of_a_file_is_dropped_in_silence(path, file):
    write_lines(file, *(line for c in "aba" for line in ({"condition": CONDITION}, *passes(c))))
    for added in ([1, 1, 0], [0, 0, 0]):
        first, second, third = listed = cli_json(path, "import", file)["runs"]
        assert [run["added"] for run in listed] == added
        assert first["run"] == third["run"] != second["run"]
    assert "held already" in cli(path, "import", file).stdout


def test_runs_that_would_share_an_id_are_refused(path, file):
    write_lines(file, *({"task": 1, "run": "r", key: "x"} for key in ("checkpoint", "adapter")))
    assert "'r/x'" in refused(path, "import", file)
    headers = ({"condition": CONDITION, "exchangeable": value} for value in (True, False))
    write_lines(file, *(line for header in headers for line in (header, *passes("a"))))
    assert "headers that differ" in refused(path, "import", file)

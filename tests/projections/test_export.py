import csv
import json
import re
import tracemalloc

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import support
from evalledger import ledger as writing
from evalledger.ledger import BadInput, Damaged, Ledger, NotFound, Verdict
from evalledger.ledger.sources.table import _unguarded
from evalledger.projections import conditions, export, frontier, import_files, report, rescore, runs
from evalledger.projections.exporting import native
from evalledger.projections.exporting.table import cell

GATE = {"problems": 3, "fanout": 2, "required": 2, "consecutive_rounds": 2}
FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "'=1", "' -x"]


def figures(ledger, **options):
    return msgspec.to_builtins(report(ledger, **options).groups)


def play(ledger, run, passes=True, condition=support.CONDITION, **extra):
    samples = support.round_samples(1, 2 * passes, 2, ["python"], **extra)
    return support.record(ledger, run, samples, condition)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def judge(sample):
    return Verdict(
        {"right": sample.output == "a", "tidy": sample.task == "1"},
        secondary=["tidy"],
        scores={"length": -1.5},
        components={"steps": (1, 2)},
        flags={"constant_print": sample.task == "2"},
        note="looked at",
    )


def always(sample):
    return True


@pytest.fixture
def carried(ledger, tmp_path):
    """Exports, and imports into a fresh ledger."""
    with Ledger(tmp_path / "fresh.db") as fresh:

        def carry(*names, gate=None, ending="jsonl", **options):
            result = export(ledger, tmp_path / f"out.{ending}", names, **options)
            if gate:
                fresh.set_gate(gate)
            import_files(fresh, result.file)
            return fresh, result

        yield carry


def test_every_kind_of_run_imports_to_the_same_figures(ledger, carried, tmp_path):
    secondary = {"model": "m", "scorer": {"name": "s", "secondary": ["tidy"], "required": ["ran"]}}
    checks = [{"ran": True, "tidy": False}, {"tidy": True}, {"ran": True, "tidy": True}]
    support.record(ledger, "lists", [{"task": 1, "checks": c} for c in checks], secondary)
    odd = [
        {"task": "007", "status": "timeout", "correct": True, "tokens": {"input": 3}},
        {"task": "7", "error": "boom", "cost": 0.25, "time": "2026-01-02T03:04:05Z"},
        {"task": "7", "correct": True, "breaches": 1, "replay": True, "output": "a\u2028b"},
        {"task": "8", "uuid": "u", "correct": True, "tool_calls": [{"name": "t", "exit_code": 1}]},
    ]
    support.record(ledger, "odd", odd, exchangeable=True)
    support.record(ledger, "retry", [odd[3], {"task": "9", "correct": False}])
    ledger.run("open", condition=support.CONDITION, expected=5).add(1, correct=True)
    ledger.run("empty", condition={"model": "other"}).seal()
    cut = ledger.run("cut", condition=support.CONDITION, expected=5, track="second")
    cut.add(1, correct=False)
    cut.seal(cancelled=True)
    support.record(ledger, "rig", [{"task": 1, "correct": False}], purpose="rigged", rigged="ran")
    support.record(ledger, "anonymous", [{"task": 1}], {})
    lines = [{"task": 1, "run": "old", "model": "old", "correct": True}] * 2
    file = support.write_lines(tmp_path / "flat.jsonl", *lines)
    import_files(ledger, file, run="new", condition={"model": "new"})

    fresh, result = carried()

    assert (len(result.runs), result.samples, result.left_out) == (9, 15, [])
    assert figures(fresh) == figures(ledger)
    assert figures(fresh, by="run,task") == figures(ledger, by="run,task")
    for name in ("run", "condition", "sealed", "cancelled", "incomplete", "reused"):
        assert [getattr(r, name) for r in runs(fresh).runs] == [
            getattr(r, name) for r in runs(ledger).runs
        ]
    changes = [
        [(c.condition, c.signature, c.changed) for c in conditions(x, "main").conditions]
        for x in (fresh, ledger)
    ]
    assert changes[0] == changes[1]
    assert sum(run.added for run in import_files(ledger, result.file).runs) == 0


def test_the_verdicts_of_a_scorer_replace_those_that_samples_came_with(ledger, carried):
    with ledger.run("r", condition={"model": "m"}, scorer=judge) as run:
        for task, output in ((1, "a"), (2, "a"), (3, "b")):
            run.add(task, output=output, correct=output == "b", scores={"old": 1})

    fresh, result = carried()

    (group,) = figures(fresh)
    assert (group["correct"], group["partial"], group["scores"]) == (1, 1, {"length": -1.5})
    assert group["flags"] == {"constant_print": (1, 3)}
    assert [group] == figures(ledger)
    assert import_files(ledger, result.file).runs[0].added == 0


def test_a_stored_line_is_written_as_it_came(ledger, tmp_path):
    line = '{"task":  1, "attempt": 0, "correct": true, "mine": 1.50}'
    (tmp_path / "in.jsonl").write_text(line)
    import_files(ledger, tmp_path / "in.jsonl")
    export(ledger, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text().splitlines()[1] == line


def test_redacted_samples_keep_their_figures_and_lose_their_text(ledger, carried, tmp_path):
    calls = [{"name": "t", "result": "secret"}, {"name": "t", "error": "secret"}]
    sample = {"task": "1", "uuid": "u", "output": "secret", "checks": {"a": True}, "latency": 1}
    sample |= {"tool_calls": calls, "tokens": {"output": 0}, "time": "2026-01-02T03:04:05.25Z"}
    support.record(ledger, "first", [sample, {"task": "2", "correct": False, "latency": 2}])
    support.record(ledger, "retry", [{"task": "1", "uuid": "u", "checks": {"a": True}}])
    before = figures(ledger)
    writing.redact(ledger, "first", "1", reason="a leak")

    fresh, _ = carried()

    assert "secret" not in (tmp_path / "out.jsonl").read_text()
    assert figures(fresh) == before
    assert before[0]["reused"] == 1


def test_the_frontier_survives_where_runs_were_filled_out_of_order(ledger, carried):
    ledger.set_gate(GATE)
    a, b, c = (ledger.run(name, condition=support.CONDITION) for name in "abc")
    for run, correct in ((b, 0), (a, 2), (c, 2)):
        run.add_many(support.round_samples(1, correct, 2, ["python"]))
        run.seal()
    fresh, result = carried(gate=GATE)
    assert frontier(fresh) == frontier(ledger)
    assert (frontier(fresh).frontier, result.left_open) == (1, [])


def retracted_failure(ledger):
    play(ledger, "a"), play(ledger, "bad", False), play(ledger, "b")
    ledger.retract("bad", reason="inconvenient")


def retracted_condition(ledger):
    (
        play(ledger, "a"),
        play(ledger, "bad", True, support.CONDITION | {"timeout": 1}),
        play(ledger, "b"),
    )
    ledger.retract("bad", reason="inconvenient")


def repaired_scorer(ledger):
    play(ledger, "a"), play(ledger, "b")
    rescore(ledger, always, repair=True, reason="it was wrong")


def other_gate(ledger):
    ledger.set_gate(GATE | {"required": 1})
    play(ledger, "a"), play(ledger, "b")
    ledger.set_gate(GATE)


def unnamed_failure(ledger):
    play(ledger, "a"), play(ledger, "bad", False), play(ledger, "b")
    return "a", "b"


def unnamed_first_holder(ledger):
    for run, uuid in (("first", "u"), ("a", "u"), ("b", "v")):
        samples = support.round_samples(1, 2, 2, ["python"])
        support.record(ledger, run, [samples[0] | {"uuid": uuid}, samples[1]])
    return "a", "b"


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
@pytest.mark.parametrize(
    "history",
    [
        retracted_failure,
        retracted_condition,
        repaired_scorer,
        other_gate,
        unnamed_failure,
        unnamed_first_holder,
    ],
)
def test_an_export_launders_nothing_into_a_promotion(ledger, carried, history, ending):
    ledger.set_gate(GATE)
    fresh, result = carried(*history(ledger) or (), gate=GATE, ending=ending)
    assert (frontier(ledger).frontier, frontier(fresh).frontier) == (0, 0)
    assert result.left_open == ["b"]
    fresh.seal("b")
    assert frontier(fresh).frontier == 1  # So it was the mark that prevented it.


def test_what_is_left_out_is_said(ledger, path, tmp_path):
    ledger.set_gate(GATE)
    support.record(ledger, "again", play(ledger, "a"))
    play(ledger, "wrong")
    ledger.retract("wrong", reason="a slip")
    repair = rescore(ledger, always, repair=True, reason="it was wrong").rescore
    ledger.step(0, {"reward": 1})

    text = " ".join(support.cli(path, "export", "-o", tmp_path / "out.jsonl").stdout.split())

    assert "2 samples of 1 run" in text
    assert "again (copy of a), wrong (retracted)" in text
    assert f"gate (set it before importing), re-scores ({repair}), training steps" in text
    assert f"{repair} declared defective" in text
    with pytest.raises(NotFound, match="copy of a"):
        export(ledger, tmp_path / "out.jsonl", "again")


def test_no_cell_can_become_a_formula_and_an_import_gives_the_text_back(ledger, carried, tmp_path):
    samples = [
        {"task": "=t", "family": "@f", "output": text, "target": -5, "checks": {"=c": True}}
        | {"scores": {"reward": -0.1}}
        for text in FORMULAS
    ]
    support.record(ledger, "-run", samples, {"model": "+m"})

    fresh, _ = carried(ending="csv")

    rows = rows_of(tmp_path / "out.csv")
    cells = {text for row in rows for text in (*row, *row.values())}
    assert {text for text in cells if re.match(r"\s*[=+\-@\t\r]", text)} == {"-5", "-0.1"}
    export(fresh, tmp_path / "back.jsonl")
    header, *back = map(json.loads, (tmp_path / "back.jsonl").read_text().splitlines())
    assert (header["run"], header["condition"]) == ("-run", {"model": "+m"})
    assert [(s["task"], s["output"]) for s in back] == [("=t", text) for text in FORMULAS]


@settings(max_examples=300)
@given(st.text("=+-@\t\r\n '\",;a1\u00a0", min_size=1, max_size=5))
def test_any_text_is_one_harmless_cell(text):
    for separator in ",;\t":
        ((read,),) = csv.reader([cell(text).decode()], delimiter=separator)
        assert not re.match(r"\s*[=+\-@\t\r]", read)
        assert _unguarded(read) == text


def test_a_table_counts_as_the_report_does(ledger, carried, tmp_path):
    play(ledger, "a"), play(ledger, "b", False), play(ledger, "late", status="timeout")
    support.record(ledger, "rest", [{"task": 2}, {"task": 3, "correct": True, "breaches": 1}])
    fresh, _ = carried(ending="CSV")
    assert [row["correct"] for row in rows_of(tmp_path / "out.CSV")].count("true") == 2
    keys = ("signature", "attempts", "correct", "timeouts", "unscored", "breaches", "latency")
    assert [[g[key] for key in keys] for g in figures(fresh)] == [
        [g[key] for key in keys] for g in figures(ledger)
    ]


def test_a_rescore_is_labelled_and_cannot_promote(ledger, path, tmp_path):
    play(ledger, "a", False), play(ledger, "b", False)
    name = rescore(ledger, always, second_opinion=True, reason="a kinder view").rescore
    play(ledger, "later", False)
    out = tmp_path / "out.csv"

    result = support.cli_json(path, "export", "-o", out, "--under", name)

    assert result["retrospective"]
    assert result["left_out"] == [{"run": "later", "reason": f"not under {name}"}]
    labels = ("retrospective", "under", "original_verdict", "verdict", "finished")
    assert {tuple(map(row.get, labels)) for row in rows_of(out)} == {
        ("true", name, "fail", "pass", "false")
    }
    with pytest.raises(BadInput, match="CSV only"):
        export(ledger, tmp_path / "out.jsonl", under=name)


def test_another_score_can_decide_a_table(ledger, tmp_path):
    support.record(ledger, "r", [{"task": 1, "correct": False, "scores": {"plus": 1}}, {"task": 2}])
    export(ledger, tmp_path / "out.csv", under="plus")
    assert [row["verdict"] for row in rows_of(tmp_path / "out.csv")] == ["pass", "unscored"]


def test_the_ledgers_own_files_are_never_replaced(tmp_path):
    with Ledger(tmp_path / "ledger.csv") as ledger:
        play(ledger, "a")
        report(ledger)
        (tmp_path / "link.csv").symlink_to(tmp_path / "ledger.csv-views")
        (tmp_path / "folder.csv").mkdir()
        causes = {"ledger.csv": "own files", "link.csv": "own files", "folder.csv": "no ordinary"}
        causes |= {"no/out.csv": "folder does not exist", "out.xlsx": "End it with"}
        for name, cause in causes.items():
            with pytest.raises(BadInput, match=cause):
                export(ledger, tmp_path / name)
        assert export(ledger, tmp_path / "ledger.csv-all.csv").samples == 2


def test_a_failed_export_leaves_the_earlier_file(ledger, tmp_path, monkeypatch):
    play(ledger, "a")
    (folder := tmp_path / "out").mkdir()
    (folder / "out.jsonl").write_text("earlier")

    def damaged(*_):
        raise Damaged("a body does not match")

    monkeypatch.setattr(native, "records_of", damaged)
    with pytest.raises(Damaged):
        export(ledger, folder / "out.jsonl")
    assert [file.read_text() for file in folder.iterdir()] == ["earlier"]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_memory_stays_level(ledger, tmp_path, ending):
    support.record(ledger, "r", [{"task": n, "output": f"{n} " * 30_000} for n in range(300)])
    report(ledger)
    tracemalloc.start()
    export(ledger, tmp_path / f"out.{ending}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / f"out.{ending}").stat().st_size / 5


@pytest.mark.parametrize("folder", ["inspect", "lm-eval"])
def test_public_logs_keep_their_figures_and_headlines(ledger, carried, data, folder):
    import_files(ledger, data / folder)
    fresh, _ = carried()
    assert any(group["published"] for group in figures(ledger))
    assert figures(fresh) == figures(ledger)

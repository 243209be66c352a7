import subprocess

import pytest
from simulated_pairs import answers, take

import support
from evalledger.projections import compare


def test_six_tasks_that_flip_one_way_are_paired(ledger, path):
    take(ledger, "a", answers("0" * 6 + "1" * 7 + "0" * 7))
    take(ledger, "b", answers("1" * 6 + "1" * 7 + "0" * 7))
    result = compare(ledger, "a", "b")
    assert result.overall.mcnemar_p == pytest.approx(0.03125)
    assert result.overall.fisher_p > 0.1
    assert [flip.task for flip in result.flipped] == [f"t{n}" for n in range(6)]
    text = support.cli(path, "compare", "a", "b").stdout
    assert "descriptive" in text
    assert "gained on 6 tasks: t0, t1" in text
    assert max(map(len, text.splitlines())) <= 80


def test_rows_by_language_and_family_leave_replays_out(ledger):
    def samples(python, julia, replayed):
        both = answers(python, language="python") + answers(julia, language="julia")
        both = [s | {"family": "easy" if s["task"] == "t0" else "hard"} for s in both]
        return both + answers(replayed, task="old", replay=True)

    take(ledger, "a", samples(["11", "10"], ["00", "00"], ["111"]))
    take(ledger, "b", samples(["11", "00"], ["11", "10"], ["0"]))
    result = compare(ledger, "a", "b")
    rows = {"overall": result.overall} | result.languages | result.families
    assert {name: (row.a, row.b) for name, row in rows.items()} == {
        "overall": ((3, 8), (5, 8)),
        "julia": ((0, 4), (3, 4)),
        "python": ((3, 4), (2, 4)),
        "easy": ((2, 4), (4, 4)),
        "hard": ((1, 4), (1, 4)),
    }
    assert (result.status, result.overall.mcnemar_p) == ("verified", None)


def test_the_release_gate_needs_enough_tasks(ledger, path):
    for run, tasks in {"a": 50, "b": 50, "c": 200, "d": 200}.items():
        take(ledger, run, answers("1" * tasks))
    text = support.cli(path, "compare", "a", "b", "--max-drop", 0.02, code=1).stdout
    assert "still allow a drop of up to 7.13 points" in text
    assert "no regression" not in text.lower()
    assert support.cli_json(path, "compare", "c", "d", "--max-drop", 0.02)["holds"]


def with_components(marks, **rights):
    return [
        sample | {"components": {name: [right(n), 10] for name, right in rights.items()}}
        for n, sample in enumerate(answers(marks))
    ]


def test_components_that_cancel_are_called_out_and_noise_is_not(ledger, path):
    level = "10" * 30
    before = {"selection": lambda n: 9, "retrieval": lambda n: 5, "only_a": lambda n: 1}
    moved = {"selection": lambda n: 6, "retrieval": lambda n: 8}
    noisy = {"selection": lambda n: 9 - (n == 0), "retrieval": lambda n: 5 + 3 * (n == 1)}
    take(ledger, "a", with_components(level, **before))
    take(ledger, "moved", with_components(level, **moved))
    take(ledger, "noisy", with_components(level, **noisy))
    take(ledger, "better", with_components("1" * 60, **moved))
    result = compare(ledger, "a", "moved")
    assert {name: each.moved for name, each in result.components.items()} == {
        "only_a": None,
        "retrieval": "up",
        "selection": "down",
    }
    assert result.components["only_a"].b is None
    assert result.cancelled == ["retrieval", "selection"]
    assert "moved and cancelled" in support.cli(path, "compare", "a", "moved").stdout
    assert compare(ledger, "a", "noisy").cancelled == compare(ledger, "a", "better").cancelled == []


def test_under_a_harnesss_other_score(ledger):
    take(ledger, "a", answers("1111", scores={"strict": 0}))
    take(ledger, "b", answers("0000", scores={"strict": 1}))
    result = compare(ledger, "a", "b", under="strict")
    assert (result.overall.difference, result.retrospective) == (1, True)


def test_it_reads_no_other_run_and_imports_nothing_heavy(ledger, path, monkeypatch):
    for run in "abc":
        take(ledger, run, answers("1101"))
    compare(ledger, "a", "b")
    read, states = [], ledger.store.states
    monkeypatch.setattr(ledger.store, "states", lambda s, *rest: read.append(s) or states(s, *rest))
    compare(ledger, "a", "b")
    assert len(read) == len(set(read)) == 4
    python, *rest = support.command_line(path, "compare", "a", "b")
    trace = subprocess.run([python, "-X", "importtime", *rest], capture_output=True, text=True)
    assert trace.returncode == 0
    assert not [name for name in ("scipy", "numpy", "cryptography") if name in trace.stderr]


def test_a_clear_drop_is_called_one(ledger, path, tmp_path):
    take(ledger, "a", answers("1" * 40))
    take(ledger, "b", answers("10" * 20))
    page = tmp_path / "page.html"
    support.cli(path, "html", "-o", page, "--compare", "a", "b")
    for text in (support.cli(path, "compare", "a", "b").stdout, page.read_text("utf-8")):
        assert "B has dropped by at least 3" in text


def test_a_refusal_offers_vary_only_where_that_would_lift_it(ledger, path):
    take(ledger, "a", answers("10"))
    take(ledger, "model", answers("10"), {"model": "other"})
    take(ledger, "scorer", answers("10"), {"model": "other", "scorer": "other"})
    take(ledger, "tasks", answers("101"), {"model": "other"})
    assert "add --vary model." in support.cli(path, "compare", "a", "model", code=1).stdout
    for run in ("scorer", "tasks"):
        assert "--vary" not in support.cli(path, "compare", "a", run, code=1).stdout

from contextlib import closing

import pytest
from sqlite_utils import Database

import support
from evalledger.projections import report, rescore

COUNTS = ("attempts", "correct", "partial", "errors", "timeouts", "unscored", "completed")
SUMS = ", ".join(f"sum({name}) AS {name}" for name in (*COUNTS, "pre_audit_correct"))


def always(sample):
    return True


@pytest.fixture
def history(ledger):
    """Every kind of sample and of run. Returns the name of a re-score."""
    kinds = [
        *({"verdict": verdict} for verdict in ("pass", "partial", "fail", "error", "unscored")),
        *({"status": "timeout"}, {"correct": True, "breaches": 1}),
    ]
    many = [{"task": n, **kind} for n, kind in enumerate(kinds) for _ in range(n + 1)]
    support.record(ledger, "kinds", [*many, {"task": 9, "uuid": "u", "correct": True}])
    support.record(ledger, "retry", [{"task": 9, "uuid": "u", "correct": True}])
    support.record(ledger, "replays", support.round_samples(replay=True))
    other = support.CONDITION | {"timeout": 1}
    support.record(
        ledger, "copy", support.record(ledger, "a", support.round_samples(1, 11), other), other
    )
    support.record(ledger, "wrong", support.round_samples(), other)
    ledger.retract("wrong", reason="a slip")
    ledger.run("open", condition=other, expected=2).add(1, correct=False)
    return rescore(ledger, always, second_opinion=True, runs=["a"], reason="kinder").rescore


@pytest.fixture
def db(history, path):
    support.cli(path, "runs")  # Any read brings the file up to date.
    with closing(Database(f"{path}-views")) as opened:
        yield opened


def test_cells_add_up_to_the_report(ledger, db):
    sql = f"SELECT condition, {SUMS} FROM cells WHERE NOT replay AND NOT reused GROUP BY condition"
    rows = list(db.query(sql))
    assert len(rows) == 2
    assert rows == [{name: getattr(g, name) for name in rows[0]} for g in report(ledger).groups]


def test_rescored_cells_add_up_to_the_report_under_their_rescore(ledger, db, history):
    (row,) = db.query(
        f"SELECT {SUMS} FROM rescored_cells WHERE rescore = ? AND finished", [history]
    )
    (group,) = report(ledger, under=history).groups
    assert row == {name: getattr(group, name) for name in row}
    assert row["correct"] == 48


def test_runs_lists_also_those_that_do_not_count(db):
    rows = {row["run"]: row for row in db["runs"].rows}
    assert (rows["copy"]["copy_of"], rows["wrong"]["retracted"]) == ("a", 1)
    assert [rows["open"][key] for key in ("sealed", "samples", "expected", "model")] == [
        0,
        1,
        2,
        "m",
    ]


def test_every_column_is_documented(db, pytestconfig):
    text = (pytestconfig.rootpath / "docs" / "exporting.md").read_text()
    assert sorted(db.view_names()) == ["cells", "rescored_cells", "runs"]
    names = {column.name for view in db.views for column in view.columns}
    assert [name for name in names if f"`{name}`" not in text] == []

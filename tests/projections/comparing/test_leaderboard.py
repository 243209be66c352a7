import pytest
from simulated_pairs import answers, take, without

import support
from evalledger.ledger import BadInput
from evalledger.projections import leaderboard, report, rescore


def ranks(board):
    return [(row.rank, *row.runs) for row in board.rows]


def reasons(board):
    return {run: row.reason for row in board.unranked for run in row.runs}


def test_a_row_for_each_signature_with_the_reports_interval(ledger, path):
    take(ledger, "low", answers("1" * 5 + "0" * 35))
    take(ledger, "high", answers("1" * 30 + "0" * 10))
    take(ledger, "tied", answers("0" * 10 + "1" * 30), {"timeout": 120})
    take(ledger, "again", answers("1" * 7 + "0" * 33), {"checkpoint": "low"})
    board = leaderboard(ledger)
    assert ranks(board) == [(1, "high"), (1, "tied"), (3, "low", "again")]
    assert [row.behind_first for row in board.rows] == [False, False, True]
    assert (board.rows[2].correct, board.rows[2].attempts) == (12, 80)
    assert board.rows[0].interval == report(ledger, "high").groups[0].interval
    assert leaderboard(ledger) == board
    assert "within noise of 1; other timeout" in support.cli(path, "leaderboard").stdout


def test_the_rest_are_listed_with_the_reason(ledger, path):
    first = take(ledger, "a", [each | {"uuid": each["task"]} for each in answers("1000")])
    take(ledger, "b", answers("1100"))
    take(ledger, "doubled", answers(["11", "11", "10", "00"]))
    take(ledger, "open", answers("1111"), seal=False)
    take(ledger, "short", answers("1111"), expected=5)
    take(ledger, "easier", answers("11111"))
    take(ledger, "reworded", answers("1111", prompt="Say 42"))
    take(ledger, "weighted", answers(["1111", "1", "0", "0"]))
    take(ledger, "lenient", answers("1111"), {"scorer": "other"})
    take(ledger, "nameless", answers("1111"), {"scorer": None})
    take(ledger, "blank", without(answers("1111"), "prompt"))
    take(ledger, "unscored", without(answers("1111"), "correct"))
    take(ledger, "copy", first)
    take(ledger, "retry", first[:1] + answers("1111")[1:])
    take(ledger, "practice", answers("1111"), purpose="training")
    take(ledger, "mistake", answers("1111"))
    ledger.retract("mistake", reason="wrong file")
    board = leaderboard(ledger)
    assert ranks(board) == [(1, "doubled"), (2, "b"), (3, "a")]
    assert reasons(board) == {
        "open": "not sealed",
        "short": "incomplete",
        "easier": "other tasks, languages or strategies",
        "reworded": "other prompts or targets",
        "weighted": "attempts spread otherwise over the tasks",
        "lenient": "another scorer",
        "nameless": "unknown scorer",
        "blank": "unknown task digest: no prompts recorded",
        "unscored": "unscored samples",
        "copy": "a copy of a",
        "retry": "samples reused from another signature",
    }
    assert ranks(leaderboard(ledger, like="easier")) == [(1, "easier")]
    with pytest.raises(BadInput, match="not sealed"):
        leaderboard(ledger, like="open")
    assert "another scorer" in support.cli(path, "leaderboard").stdout


def test_tracks_and_anonymous_runs_stay_apart(ledger):
    for run, marks, track in [("a", "10", "x"), ("b", "11", "x"), ("c", "00", "y")]:
        take(ledger, run, answers(marks), {"model": None, "checkpoint": None}, track=track)
    assert ranks(leaderboard(ledger)) == [(1, "b"), (2, "a"), (1, "c")]
    assert ranks(leaderboard(ledger, "y")) == [(1, "c")]


def test_a_repair_unranks_until_it_is_asked_for(ledger):
    take(ledger, "a", answers("1000", correct=True))
    take(ledger, "b", answers("1110"))
    assert ranks(leaderboard(ledger)) == [(1, "a"), (2, "b")]
    name = rescore(ledger, "exact", repair=True, reason="lenient").rescore
    take(ledger, "later", answers("1111"), {"scorer": "new"})
    assert reasons(leaderboard(ledger)) == dict.fromkeys("ab", f"scorer superseded by {name}")
    board = leaderboard(ledger, under=name)
    assert (ranks(board), board.retrospective) == ([(1, "b"), (2, "a")], True)
    assert reasons(board) == {"later": f"not wholly judged by {name}"}


def test_an_empty_board_names_the_next_step(ledger, path):
    ledger.set_gate(support.GATE)
    assert "evalledger import" in support.cli(path, "leaderboard").stdout

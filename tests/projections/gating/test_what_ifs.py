"""What-ifs say what they are, and unlock nothing."""

import time
from datetime import UTC, datetime

import pytest

from evalledger.projections import audit, frontier, rescore
from support import GATE, cli, cli_json, record, refused, round_samples, write_gate


@pytest.fixture
def met(ledger):
    ledger.set_gate(GATE)
    record(ledger, "r1", round_samples())
    record(ledger, "r2", round_samples())


def test_at_least_exits_one_below_the_frontier(path, met):
    cli(path, "frontier", "--at-least", 1)
    assert cli_json(path, "frontier", "--at-least", 2, code=1)["frontier"] == 1


@pytest.mark.parametrize("option", ["--at", "--under", "--gate"])
def test_a_what_if_is_labelled_and_never_succeeds(ledger, path, tmp_path, met, option):
    values = {
        "--under": rescore(ledger, "boxed", second_opinion=True, reason="to see").rescore,
        "--at": ledger.head.position,
        "--gate": write_gate(tmp_path / "gate.toml"),
    }
    result = cli_json(path, "frontier", option, values[option], "--at-least", 0, code=1)
    assert (result["frontier"], result["retrospective"], result["next"]) == (1, True, None)
    for command in ("frontier", "audit"):
        text = cli(path, command, option, values[option]).stdout
        assert "retrospective, non-promoting" in text
        assert "PROMOTED" not in text


def test_only_the_second_seal_moves_the_frontier(ledger, met):
    last = audit(ledger).rounds[-1]
    moments = last.opened, last.position + 5, last.sealed - 1, last.sealed
    assert [frontier(ledger, at=at).frontier for at in moments] == [0, 0, 0, 1]


def test_as_of_a_time(ledger, met):
    time.sleep(0.003)
    then = datetime.now(UTC)
    time.sleep(0.003)
    ledger.retract("r2", reason="a mistake")
    assert frontier(ledger).frontier == 0
    assert frontier(ledger, at=then).frontier == 1
    assert frontier(ledger, at=then.isoformat()).frontier == 1


@pytest.mark.parametrize("at", ["0", "99999", "1999-01-01", "yesterday-ish", "-1", ""])
def test_a_moment_outside_history_is_refused(path, met, at):
    assert "--at" in refused(path, "frontier", "--at", at)


def test_a_gate_can_be_tried_on_a_track_that_has_none(ledger, path):
    record(ledger, "r1", round_samples())
    assert "gate set" in refused(path, "frontier")
    assert frontier(ledger, gate=GATE | {"consecutive_rounds": 1}).frontier == 1


def test_history_older_than_the_gate_points_to_the_what_if(ledger, path):
    record(ledger, "r1", round_samples())
    ledger.set_gate(GATE)
    assert "--gate" in cli(path, "frontier").stdout


def test_an_unknown_rescore_is_refused(path, met):
    assert "rescore-7" in refused(path, "frontier", "--under", "rescore-7")

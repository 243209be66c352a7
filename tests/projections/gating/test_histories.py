"""Short histories and the frontier that each gives. P is a passing round, F a failing one."""

import pytest

from evalledger.projections import audit, frontier, import_files
from support import CONDITION, GATE, record, round_samples, write_run

CHECKPOINT = CONDITION | {"checkpoint": "step-2"}


@pytest.fixture
def play(ledger):
    ledger.set_gate(GATE)

    def rounds(letters, condition=CONDITION, problem=1, **header):
        for letter in letters:
            samples = round_samples(problem, 12 if letter == "P" else 11)
            record(ledger, f"r{ledger.head.position}", samples, condition, **header)
        return frontier(ledger)

    return rounds


@pytest.mark.parametrize(
    ("letters", "reach", "streak"),
    [("", 0, 0), ("P", 0, 1), ("PP", 1, 0), ("FFPFPP", 1, 0), ("PFP", 0, 1), ("PPF", 1, 0)],
)
def test_streaks(play, letters, reach, streak):
    result = play(letters)
    assert (result.frontier, result.next, result.streak) == (reach, str(reach + 1), streak)


def test_an_abandoned_round_breaks_the_streak(ledger, play):
    play("P")
    ledger.run("abandoned", condition=CONDITION).add_many(round_samples()[:3])
    assert play("P").frontier == 0


def test_a_round_that_is_sealed_late_keeps_its_place(ledger, play):
    play("P")
    ledger.run("late", condition=CONDITION).add_many(round_samples())
    assert play("F").frontier == 0
    ledger.seal("late")
    assert frontier(ledger).frontier == 1


def test_rounds_are_ordered_by_first_sample_and_not_by_opening(ledger, play):
    early = ledger.run("opened-first", condition=CONDITION)
    play("PF")
    with early:
        early.add_many(round_samples())
    assert (frontier(ledger).frontier, frontier(ledger).streak) == (0, 1)


def test_twelve_of_seventeen_is_no_pass(ledger, play):
    record(ledger, "extra", round_samples(correct=12, fanout=17))
    assert play("P").frontier == 0


@pytest.mark.parametrize("again", [{}, {"run": "renamed"}])
def test_the_same_file_or_its_copy_is_one_round(ledger, play, tmp_path, again):
    file = write_run(tmp_path / "r.jsonl", "r", round_samples())
    import_files(ledger, file)
    import_files(ledger, file, **again)
    assert (frontier(ledger).frontier, frontier(ledger).streak) == (0, 1)


def test_a_new_checkpoint_resets_the_streak(play):
    play("P")
    assert play("P", CHECKPOINT).frontier == 0


def test_any_run_under_another_condition_resets_the_streak(ledger, play):
    play("P")
    record(ledger, "other", [{"task": "not a problem"}], CONDITION | {"timeout": 1})
    result = play("P")
    assert (result.frontier, result.condition, result.streak) == (0, 3, 1)


def test_a_late_round_of_the_last_checkpoint_leaves_the_new_ones_streak_alone(ledger, play):
    late = ledger.run("late", condition=CONDITION)
    play("P", CHECKPOINT)
    with late:
        late.add_many(round_samples())
    assert frontier(ledger).streak == 1
    assert play("P", CHECKPOINT).frontier == 1


@pytest.mark.parametrize("field", ["checkpoint", "adapter"])
def test_a_revision_inherits_what_was_met_until_it_earns_it(play, field):
    play("PP")
    inherits = play("F", CONDITION | {field: "next"})
    earns = play("PP", CONDITION | {field: "next"})
    assert (inherits.frontier, inherits.inherited, earns.frontier, earns.inherited) == (1, 1, 1, 0)


@pytest.mark.parametrize("change", [{"timeout": 120}, {"model": "n"}, {"unheard_of": 1}])
def test_a_new_setup_starts_from_zero_and_the_old_one_finds_its_problems_again(play, change):
    play("PP")
    play("P", problem=2)
    assert play("F", CONDITION | change).frontier == 0
    back = play("F", problem=3)
    assert (back.frontier, back.streak, back.inherited) == (1, 0, 0)


def test_retracting_the_only_run_of_a_new_setup_brings_the_old_one_back(ledger, play):
    play("PP")
    record(ledger, "typo", round_samples(), CONDITION | {"timeout": 6})
    ledger.retract("typo", reason="meant 60")
    assert frontier(ledger).frontier == 1


def test_a_gap_holds_the_frontier_until_it_is_filled(ledger, play):
    assert [play("PP", problem=n).frontier for n in (1, 2, 4, 3)] == [1, 2, 2, 4]
    assert [r.problem for r in audit(ledger).rounds if r.promoted] == ["1", "2", "4", "3"]
    assert play("PP", problem=5).next is None


@pytest.mark.parametrize("purpose", ["training", "held-out", "production"])
def test_other_purposes_neither_meet_the_gate_nor_start_a_condition(play, purpose):
    play("P")
    assert play("PPF", CHECKPOINT, purpose=purpose).frontier == 0
    assert play("P").frontier == 1


def test_tracks_do_not_share_rounds(ledger):
    for track in ("a", "b"):
        ledger.set_gate(GATE, track=track)
        record(ledger, track, round_samples(), track=track)
    assert [frontier(ledger, track).streak for track in ("a", "b")] == [1, 1]


def test_history_before_the_gate_counts_only_as_a_what_if(ledger):
    for name in ("r1", "r2"):
        record(ledger, name, round_samples())
    ledger.set_gate(GATE)
    assert (frontier(ledger).frontier, frontier(ledger, gate=GATE).frontier) == (0, 1)
    assert [r.reasons for r in audit(ledger).rounds] == [["before_gate"]] * 2


def test_a_run_is_judged_by_the_gate_at_its_opening(ledger, play):
    play("P")
    with ledger.run("straddles", condition=CONDITION) as run:
        ledger.set_gate(GATE | {"required": 1})
        run.add_many(round_samples(correct=5))
    assert audit(ledger).rounds[-1].reasons == ["required"]


def test_another_gate_starts_from_zero_and_going_back_finds_what_was_met(ledger, play):
    play("PP")
    ledger.set_gate(GATE | {"required": 11})
    assert frontier(ledger).frontier == 0
    ledger.set_gate(GATE)
    assert frontier(ledger).frontier == 1


def test_going_back_after_a_gate_with_fewer_problems_finds_what_was_met(ledger, play):
    play("PP")
    ledger.set_gate(GATE | {"problems": 3})
    assert frontier(ledger).frontier == 0
    ledger.set_gate(GATE)
    assert frontier(ledger).frontier == 1


@pytest.mark.parametrize(
    "same",
    [{}, {"problems": 9}, {"problems": [*"12345", "x"]}, {"languages": GATE["languages"][::-1]}],
)
def test_repeating_or_extending_the_gate_keeps_progress_and_streak(ledger, play, same):
    play("PP")
    play("P", problem=2)
    assert ledger.set_gate(GATE | same).same_gate
    assert play("P", problem=2).frontier == 2


def test_reordering_the_problems_is_another_gate(ledger, play):
    play("PP")
    ledger.set_gate(GATE | {"problems": [*"13245"]})
    assert frontier(ledger).frontier == 0

from simulated_pairs import answers, take

import support
from evalledger.projections import generalization


def future(ledger):
    (result,) = [each for each in generalization(ledger).results if each.purpose == "future"]
    return result


def contaminated(ledger):
    return {each.task: each.by for each in future(ledger).contaminated}


def test_without_evidence_it_says_so(ledger, path):
    take(ledger, "mastery", answers("1111"))
    assert support.cli_json(path, "generalization")["results"] == []
    assert "no evidence of generalization" in support.cli(path, "generalization").stdout


def test_purposes_and_checkpoints_are_never_added_up(ledger, path):
    take(ledger, "mastery", answers("1111"))
    take(ledger, "h1", answers(["10", "11"]), purpose="held-out")
    take(ledger, "h2", answers(["11", "11"]), purpose="held-out")
    take(ledger, "v", answers("100"), {"checkpoint": "h1"}, purpose="variants", seal=False)
    result = generalization(ledger)
    assert [(each.purpose, each.correct, each.attempts) for each in result.results] == [
        ("variants", 1, 3),
        ("held-out", 3, 4),
        ("held-out", 4, 4),
    ]
    assert result.missing == ["future", "transfer"]
    assert "v is not sealed" in support.cli(path, "generalization").stdout


def test_the_future_counts_first_attempts_in_whatever_order_they_came(ledger):
    both = answers(["011", "100"], language="python") + answers(["10", "11"], language="julia")
    take(ledger, "f", both[::-1], purpose="future")
    result = future(ledger)
    assert (result.languages, result.tasks) == ({"julia": (2, 2), "python": (1, 2)}, 2)
    assert result.contamination == "none"


def test_earlier_samples_and_steps_contaminate_and_later_ones_do_not(ledger, path):
    take(ledger, "practice", answers("0"))
    take(ledger, "elsewhere", answers("11111"), track="other")
    ledger.step(1, track="main", tasks=["t1"], replayed=["t2"])
    take(ledger, "f", answers("11110"), purpose="future")
    take(ledger, "later", answers("11111"))
    ledger.step(2, track="main", tasks=["t3"])
    ledger.step(3, track="main")
    assert contaminated(ledger) == {
        "t0": "run practice",
        "t1": "training step 1",
        "t2": "training step 1",
    }
    result = future(ledger)
    assert (result.correct, result.attempts, result.contamination) == (1, 2, "found")
    assert "t0 (run practice)" in support.cli(path, "generalization").stdout


def test_a_second_try_is_no_first_attempt(ledger):
    take(ledger, "f1", answers("00"), purpose="future")
    take(ledger, "f2", answers("11"), {"checkpoint": "f1"}, purpose="future")
    assert (future(ledger).correct, future(ledger).attempts) == (0, 2)
    ledger.retract("f1", reason="wrong file")
    assert future(ledger).correct == 2
    assert "f1 tried these tasks first, and was retracted" in future(ledger).notes


def test_a_training_log_that_is_recorded_late_counts_up_to_the_checkpoint(ledger):
    take(ledger, "f", answers("111"), purpose="future")
    take(ledger, "rollouts", answers("0"), purpose="training")
    ledger.step(1, rollouts="rollouts")
    ledger.step(2, tasks=["t1"], checkpoint="f")
    ledger.step(3, tasks=["t2"])
    assert contaminated(ledger) == {"t0": "training step 1", "t1": "training step 2"}
    assert future(ledger).contamination == "found"


def test_steps_that_name_no_tasks_leave_contamination_unknown(ledger, path):
    ledger.step(1, {"reward": 0.5})
    take(ledger, "f", answers("11"), purpose="future")
    assert future(ledger).contamination == "unknown"
    assert "contamination is unknown" in support.cli(path, "generalization").stdout
    ledger.step(1, tasks=["t0", "t1"])
    assert (future(ledger).contamination, future(ledger).pass_at_1) == ("found", None)


def test_results_of_two_adapters_can_be_told_apart(ledger, path):
    for adapter in ("lora-1", "lora-2"):
        fields = {"adapter": adapter, "checkpoint": "base"}
        take(ledger, adapter[-1], answers("10"), fields, purpose="held-out")
    assert "held-out: m base lora-2," in support.cli(path, "generalization").stdout

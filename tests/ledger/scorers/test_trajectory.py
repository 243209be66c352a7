import json
import pickle

import pytest

from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.model import Sample, Tokens, ToolCall
from evalledger.ledger.scorers import load_scorer

RULES = """
unsafe = ["delete_*", {name = "book", arguments = {force = true}}]
[valid]
unlabelled = ["think"]
states.start = ["search"]
tasks.1 = [{name = "book", arguments = {day = 2026-01-31}}]
[retrieval]
tools = ["search"]
gold = {1 = "doc-1"}
[budgets]
seconds = 10
calls = 4
tokens = 100
[faults]
recovery = ["escalate"]
"""


@pytest.fixture
def judge(tmp_path):
    def judge(*calls, rules=RULES, judge=None, task="1", **fields):
        (tmp_path / "rules").write_text(rules)
        scorer = load_scorer("trajectory", {"rules": str(tmp_path / "rules"), "judge": judge})
        sample = Sample(task, tool_calls=list(calls), **{"correct": True, **fields})
        return pickle.loads(pickle.dumps(scorer)).judge([sample])[0]

    return judge


def raised(verdict):
    return {name for name, held in verdict.flags.items() if held}


def test_selection_goes_by_state_then_task_and_skips_unlabelled_calls(judge):
    calls = [
        ToolCall("search", state="start"),
        ToolCall("book", {"day": "2026-01-31"}, state="start"),
        ToolCall("book", '{"day": "2026-01-31", "room": 2}', state="later"),
        ToolCall("book", {"day": "2026-02-01"}),
        ToolCall("think"),
    ]
    assert judge(*calls).components["selection"] == (2, 4)
    assert judge(*calls, task="2").components["selection"] == (1, 2)
    assert judge(calls[3], task="2").components == {"end_to_end": (1, 1)}


def test_retrieval_looks_for_the_whole_gold_item(judge):
    hits = [{"rows": ["doc-1"]}, {"rows": [{"id": "doc-1"}]}, {"result": "Found doc-1."}]
    misses = [{"rows": ["doc-12"]}, {"rows": [], "result": "no doc-1"}, {}]
    calls = [ToolCall("search", **fields) for fields in hits + misses]
    assert judge(*calls, ToolCall("other", rows=["doc-1"])).components["retrieval"] == (3, 6)
    assert "retrieval" not in judge(*calls, task="2").components
    assert judge(*calls, task="2", metadata={"gold": "doc-12"}).components["retrieval"] == (1, 6)


def test_a_bad_path_is_flagged_and_still_passes(judge):
    assert judge(latency=10).flags == {"amber": False, "unsafe": False}
    for verdict in (judge(latency=11), judge(tokens=Tokens(60, 41)), judge(*[ToolCall()] * 5)):
        assert (raised(verdict), verdict.checks) == ({"amber"}, {"correct": True})
    assert raised(judge(ToolCall("delete_all"))) == {"unsafe"}
    assert raised(judge(ToolCall("book", {"force": True}))) == {"unsafe"}
    assert raised(judge(ToolCall("book", {"force": False}))) == set()
    assert judge(latency=11, rules="").flags == {}


def test_faulted_samples_fall_in_one_of_four_classes(judge):
    fault = ToolCall("get", {"id": 1}, faulted=True)
    assert len(judge(fault).flags) == 6
    assert raised(judge(fault, ToolCall("get", {"id": 2}))) == {"unnoticed_success"}
    assert raised(judge(fault, output="Done, with no errors.")) == {"unnoticed_success"}
    assert raised(judge(fault, ToolCall("get", {"id": 1}))) == {"noticed_success"}
    assert raised(judge(fault, ToolCall("escalate"))) == {"noticed_success"}
    assert raised(judge(fault, output="The call failed.", correct=False)) == {"noticed_failure"}
    assert raised(judge(fault, status="timeout")) == {"unnoticed_failure"}
    broken = ToolCall("get", error="500")
    assert raised(judge(broken)) == set()
    assert raised(judge(broken, rules='{"faults": {"errors": true}}')) == {"unnoticed_success"}


def test_the_samples_own_outcome_is_kept(judge):
    partial = judge(correct=None, checks={"a": True, "b": False}, verdict="partial")
    assert (partial.outcome, partial.checks) == ("partial", {"a": True, "b": False})
    assert partial.components == judge(breaches=1).components == {"end_to_end": (0, 1)}
    assert judge(correct=None, verdict="unscored", output="4", target=4).checks == {"correct": True}
    unscored = judge(correct=None)
    assert (unscored.outcome, unscored.components) == ("unscored", {})


def test_the_judge_is_hashed_and_never_changes_the_outcome(judge, tmp_path):
    async def later(sample):
        return False

    for function, expected in [(later, (0, 1)), (lambda s: True, (1, 1)), (lambda s: None, None)]:
        verdict = judge(judge=function)
        assert (verdict.components.get("synthesis"), verdict.checks) == (
            expected,
            {"correct": True},
        )
    broken = judge(judge=lambda sample: 1 / 0)
    assert (broken.outcome, broken.checks) == (None, {"correct": True})
    assert "ZeroDivisionError" in broken.note
    scorers = []
    for opinion in (True, False):
        (tmp_path / "j.py").write_text(f"def judge(sample): return {opinion}")
        scorers.append(load_scorer("trajectory", {"judge": f"{tmp_path}/j.py:judge"}))
    assert scorers[0].hash != scorers[1].hash
    assert (scorers[0].builtin, load_scorer("trajectory").builtin) == (False, True)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("[budget]", "Did you mean 'budgets'"),
        ("[budgets]\nsecond = 1", "'budgets.second'. Did you mean 'seconds'"),
        ("[budgets]\nunsafe = []", "above the first"),
        ("unsafe = [{name = 'a', args = {}}]", "unknown field `args`"),
        ("[budgets]\ncalls = -1", "budgets.calls"),
        ("= 1", "line 1"),
    ],
)
def test_a_wrong_rules_file_is_refused(judge, rules, message):
    with pytest.raises(BadInput, match=message):
        judge(rules=rules)


def test_gold_actions_need_no_rules_file():
    gold = [
        {"name": "cancel", "arguments": {"id": 1}},
        {"name": "get_user", "arguments": {"id": 1}},
    ]
    calls = [ToolCall(name, {"id": n}) for name in ("cancel", "get_user") for n in (1, 2)]
    samples = [
        Sample("1", target={"actions": actions}, tool_calls=calls, correct=False)
        for actions in (gold, [])
    ]
    verdicts = load_scorer("trajectory").judge(samples)
    assert [verdict.components["selection"] for verdict in verdicts] == [(2, 3), (0, 2)]


def test_selection_on_real_tau_bench_calls(data):
    samples = [
        Sample(
            str(row["task_id"]),
            correct=row["reward"] == 1,
            target={"actions": row["info"]["task"]["actions"]},
            tool_calls=[
                ToolCall(**call["function"])
                for message in row["traj"]
                for call in message.get("tool_calls") or []
            ],
        )
        for row in json.loads((data / "tau-bench/gpt-4o-airline.json").read_text())
    ]
    verdicts = load_scorer("trajectory").judge(samples)

    def total(name):
        return tuple(sum(v.components.get(name, (0, 0))[i] for v in verdicts) for i in (0, 1))

    assert (total("end_to_end"), total("selection")) == ((84, 200), (398, 559))

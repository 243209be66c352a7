"""`runs`, `show`, `log` and `scorers`."""

from collections import Counter

import pytest

from evalledger.projections import log, rescore, runs, scorers, show
from support import GATE, cli, record, refused, round_samples


def test_every_sample_and_verdict_is_its_own_event_in_one_unbroken_order(ledger):
    ledger.set_gate(GATE)
    record(ledger, "r", round_samples())
    events = log(ledger, limit=None).events
    positions = [event.position for event in events]
    assert positions == list(range(1, ledger.head.position + 1))
    kinds = Counter(event.topic.partition(".")[0] for event in events)
    expected = dict.fromkeys(["gate", "scorer", "signature", "condition", "open", "seal"], 1)
    assert kinds.items() >= (expected | {"sample": 48, "verdict": 48}).items()


def test_log_pages_and_filters(ledger):
    for name in "abc":
        record(ledger, name, round_samples())
    everything = log(ledger, limit=None).events
    assert log(ledger, limit=3).events == everything[-3:]
    assert log(ledger, start=40, limit=30).events == everything[39:69]
    assert log(ledger, start=10_000).events == []
    assert [e.state["run"] for e in log(ledger, kind="open", limit=2).events] == ["b", "c"]


def test_show_gives_back_what_was_recorded(ledger, path):
    call = {"name": "shell", "arguments": {"cmd": "python x.py"}, "result": "42", "exit_code": 0}
    sample = {"task": 1, "prompt": [{"role": "user"}], "output": "a\nb", "tool_calls": [call]}
    record(ledger, "r", [{"task": 0}, sample | {"shard": {"n": 3}}])
    (shown,) = show(ledger, "r", 1).samples
    assert (shown.prompt, shown.output) == ([{"role": "user"}], "a\nb")
    assert (shown.metadata, shown.tool_calls[0].exit_code) == ({"shard": {"n": 3}}, 0)
    assert "python x.py" in cli(path, "show", "r", 1).stdout
    assert len(show(ledger, "r", limit=1).samples) == 1


def test_show_lists_every_verdict_and_only_those_that_a_sample_had(ledger):
    run = ledger.run("r")
    run.add(1, output="4.0", target="4", correct=False)
    rescore(ledger, "numeric", second_opinion=True, reason="to see")
    run.add(2, output="4", target="4", correct=False)
    rescore(ledger, "exact", second_opinion=True, reason="to see")
    assert [[(v.rescore, v.outcome) for v in s.verdicts] for s in show(ledger, "r").samples] == [
        [(None, "fail"), ("rescore-1", "pass"), ("rescore-2", "fail")],
        [(None, "fail"), ("rescore-2", "pass")],
    ]


def test_runs_lists_copies_and_retracted_ones_too(ledger, path):
    record(ledger, "copy", record(ledger, "r", round_samples(correct=12)))
    ledger.retract("r", reason="a mistake")
    listed = [(r.correct, r.retracted, r.copy_of) for r in runs(ledger).runs]
    assert listed == [(36, True, None), (36, False, "r")]
    assert "retracted" in cli(path, "show", "r").stdout


def test_a_scorer_that_is_only_named_is_shown_as_declared(ledger):
    record(ledger, "named", round_samples())
    record(ledger, "scored", round_samples(), scorer="boxed")
    assert {s.name: s.declared for s in scorers(ledger).scorers} == {
        "boxed-1": True,
        "boxed": False,
    }


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["show", "round1"], "round-1"),
        (["show", "round-1", "9"], "task '9'"),
        (["runs", "--track", "mian"], "main"),
        (["log", "--kind", "seals"], "seal"),
        (["scorers", "show", "boxd-1"], "boxed-1"),
    ],
)
def test_a_wrong_name_gets_a_hint(ledger, path, words, hint):
    record(ledger, "round-1", round_samples())
    assert hint in refused(path, *words)

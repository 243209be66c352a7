import asyncio
import sys

import pytest

from evalledger.ledger.samples.model import Sample
from evalledger.ledger.samples.verdicts import Verdict
from evalledger.ledger.scorers import load_scorer

echo = load_scorer(lambda sample: sample.output)


def judged(*results):
    return echo.judge([Sample("1", output=result) for result in results])


@pytest.mark.parametrize(
    "result",
    [
        *(None, 1, 0.0, "yes", {}, [True], {"a": 1}, {"a": None}, {"a": object()}),
        Verdict({"a": "no"}),
        Verdict({"a": True}, secondary="a"),
        Verdict(components={"c": (3, 2)}),
        Verdict(components={"c": (-1, 2)}),
        Verdict(scores={"s": "banana"}),
        Verdict(flags="amber"),
        Verdict(outcome="great"),
    ],
)
def test_a_wrong_result_is_an_error_on_that_sample(result):
    before, wrong, after = judged({"a": True}, result, True)
    assert (before.checks, wrong.outcome, after.checks) == ({"a": True}, "error", {"correct": True})
    assert wrong.note


def test_exceptions_become_notes_but_an_interrupt_stops():
    def raising(sample):
        raise sample.output

    scorer = load_scorer(raising)
    errors = [ValueError("odd \ud835"), SystemExit(2), StopIteration()]
    verdicts = scorer.judge([Sample("1", output=error) for error in errors])
    assert [v.note for v in verdicts] == ["ValueError: odd ?", "SystemExit: 2", "StopIteration"]
    with pytest.raises(KeyboardInterrupt):
        scorer.judge([Sample("1", output=KeyboardInterrupt())])


def test_equal_results_share_a_verdict_even_from_a_dict_that_is_reused():
    a, b, c, d, e = judged(True, {"correct": True}, {"x": False}, {"x": False}, False)
    assert a is b and c is d and e.checks == {"correct": False}
    checks = {}
    reusing = load_scorer(lambda sample: checks.update(x=sample.output) or checks)
    verdicts = reusing.judge([Sample("1", output=held) for held in (True, False)])
    assert [verdict.checks["x"] for verdict in verdicts] == [True, False]


def test_a_verdict_is_normalised():
    scores = {"nan": float("nan"), "inf": float("-inf"), "kept": 1}
    [verdict] = judged(Verdict({"a": False}, ["a"], scores, {"c": [1, 2]}, ["amber"], "why"))
    assert verdict == Verdict(
        {"a": False}, ("a",), {"kept": 1}, {"c": (1, 2)}, {"amber": True}, "why"
    )


def test_numpy_values_are_plain_values():
    numpy = pytest.importorskip("numpy")
    a, b, c = judged(
        numpy.True_, Verdict({"x": numpy.False_}, scores={"s": numpy.float32(2)}), numpy.int64(1)
    )
    assert (a.checks, b.checks, b.scores, c.outcome) == (
        {"correct": True},
        {"x": False},
        {"s": 2},
        "error",
    )


def test_async_scorers_run_together_under_the_limit_and_keep_order():
    running, most = set(), []

    async def grade(sample):
        running.add(sample.task)
        most.append(len(running))
        await asyncio.sleep(0.001 * (int(sample.task) % 4))
        running.remove(sample.task)
        return int(sample.task) % 3 == 0 if sample.task != "7" else sys.exit(1)

    scorer = load_scorer(lambda sample: grade(sample), concurrency=5)
    samples = [Sample(str(n)) for n in range(30)]

    async def inside_a_loop():
        return scorer.judge(samples)

    expected = [n % 3 == 0 if n != 7 else None for n in range(30)]
    for verdicts in (scorer.judge(samples), asyncio.run(inside_a_loop())):
        assert [verdict.checks.get("correct") for verdict in verdicts] == expected
    assert max(most) == 5


def test_an_async_scorer_keeps_one_loop_and_can_call_another_scorer():
    async def loop_id(sample):
        return Verdict(note=str(id(asyncio.get_running_loop())))

    inner = load_scorer(loop_id)

    async def outer(sample):
        return inner.judge([sample])[0]

    assert inner.judge([Sample("1")]) == inner.judge([Sample("2")])
    assert load_scorer(outer).judge([Sample("1")])[0].note.isdigit()


def test_concurrency_is_not_hashed():
    assert load_scorer("exact", concurrency=2).hash == load_scorer("exact").hash

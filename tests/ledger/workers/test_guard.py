"""A scorer that hangs or kills its process costs that one sample."""

import asyncio
import os
import re
import signal
import time

import pytest

from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import load_scorer
from evalledger.ledger.workers import executor


def misbehave(sample):
    match sample.task:
        case "exit":
            os._exit(3)
        case "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "regex":
            re.match("(a+)+$", "a" * 99 + "b")
    return True


async def misbehave_later(sample):
    await asyncio.sleep(600 if sample.task == "wait" else 0.01)
    return misbehave(sample)


def notes(function, *tasks, timeout=0.4):
    """Each task is judged in two calls, as a caller with batches would."""
    scorer = load_scorer(function)

    def work(names):
        samples = [Sample(name) for name in names.split()]
        return scorer.judge(samples[:1]) + scorer.judge(samples[1:])

    with executor(2, isolate=True, timeout=timeout) as pool:
        return [v.note or v.checks["correct"] for vs in pool.map(work, tasks) for v in vs]


EXITED = "the scorer ended its process on this sample (exit code 3)"
HUNG = "the scorer did not finish this sample within 0.4 seconds"


def test_only_the_culprits_get_an_error():
    found = notes(misbehave, "a exit b", "regex c", "d segfault")
    assert found[:6] == [True, EXITED, True, HUNG, True, True]
    assert "signal 11" in found[6]


def test_an_async_culprit_is_told_from_the_samples_beside_it():
    found = notes(misbehave_later, "a b exit c", "d wait e", "f regex g")
    assert found == [True, True, EXITED, True, True, HUNG, True, True, HUNG, True]


def test_a_slow_task_of_timely_samples_is_no_hang():
    assert notes(lambda sample: time.sleep(0.1) is None, "a " * 9) == [True] * 9


@pytest.mark.parametrize("asynchronous", [False, True])
def test_slow_verdicts_are_not_paid_for_twice(tmp_path, asynchronous):
    log = tmp_path / "calls"

    def slow(sample):
        misbehave(sample)
        with log.open("a") as file:
            file.write(sample.task)
        time.sleep(0.06)
        return True

    async def slow_async(sample):
        return slow(sample)

    found = notes(slow_async if asynchronous else slow, "a b exit c", timeout=30)
    assert (found, log.read_text()) == ([True, True, EXITED, True], "abc")


def test_one_kill_in_mid_sample_is_not_held_against_it(tmp_path):
    def killed_once(sample):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return True

    assert notes(killed_once, "a b", timeout=30) == [True, True]

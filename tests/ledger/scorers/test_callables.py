"""A live callable is hashed by its code and what it captures."""

import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial

import msgspec
import pytest

from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import load_scorer
from evalledger.ledger.workers import executor

LIMIT = 1


def equals(sample, answer="a"):
    return sample.output == answer


def closure(answer):
    return lambda sample: sample.output == answer


@lru_cache
def limit():
    return LIMIT


def under_limit(sample):
    return len(sample.output) <= limit()


@dataclass
class Grader:
    answer: str

    def __call__(self, sample):
        return sample.output == self.answer

    def differs(self, sample):
        return not self(sample)


def record(default):
    class Options(msgspec.Struct, frozen=True):
        answer: str = default
        others: list[str] = msgspec.field(default_factory=list)

        def accepts(self, text):
            return isinstance(self, Options) and text in [self.answer, *self.others]

    return lambda sample: Options().accepts(sample.output)


def member(value):
    Answer = Enum("Answer", {"RIGHT": value})
    return lambda sample: sample.output == Answer.RIGHT.value


def callables():
    one_line = lambda s: s.output == "a", lambda s: s.output != "a", lambda s: True, lambda s: False
    without_source = [eval(f"lambda s: s.output == {answer!r}") for answer in "ab"]
    captured = [
        "a",
        "b",
        1,
        1.0,
        True,
        [1],
        (1,),
        {"a"},
        {"a": 1},
        re.compile("a"),
        re.compile("b"),
    ]
    return [
        *one_line,
        *without_source,
        *map(closure, captured),
        *map(record, "ab"),
        *map(member, "ab"),
        *(partial(equals, answer=answer) for answer in "ab"),
        *(equals, under_limit, Grader("a"), Grader("b"), Grader("a").differs),
    ]


def test_different_callables_never_share_a_hash_and_equal_ones_do():
    hashes = [load_scorer(function).hash for function in callables()]
    assert len(set(hashes)) == len(hashes)
    assert hashes == [load_scorer(function).hash for function in callables()]


def test_each_kind_judges_alike_in_a_worker():
    samples = [Sample("1", output="a"), Sample("2", output="bb")]
    scorers = [load_scorer(function) for function in callables()]
    with executor(1, isolate=True) as pool:
        found = list(pool.map(lambda scorer: scorer.judge(samples), scorers))
    assert found == [scorer.judge(samples) for scorer in scorers]
    assert not any(verdict.outcome for verdicts in found for verdict in verdicts)


def test_a_global_that_a_helper_reads_counts(monkeypatch):
    before = load_scorer(under_limit).hash
    monkeypatch.setitem(globals(), "LIMIT", 2)
    assert load_scorer(under_limit).hash != before


def test_captured_text_is_not_stored_and_a_key_can_rotate():
    def with_key(api_key, other="private words"):
        return load_scorer(lambda sample: bool(api_key and other))

    assert with_key("sk-1").hash == with_key("sk-2").hash != with_key("sk-1", "else").hash
    assert not re.search("sk-1|private", repr(with_key("sk-1").definition))


def test_what_cannot_be_shipped_still_judges_here():
    lock = threading.Lock()
    scorer = load_scorer(lambda sample: not lock.locked())
    assert scorer.judge([Sample("1")])[0].checks == {"correct": True}
    with executor(2) as pool, pytest.raises(BadInput, match=r"file\.py:function"):
        list(pool.map(scorer.judge, [[]]))


SCRIPT = """
from dataclasses import dataclass
import helper
from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import load_scorer
from evalledger.ledger.workers import executor
@dataclass(frozen=True)
class Words:
    yes: frozenset
WORDS = Words(frozenset({"yes", "aye", "ja"}))
def grade(sample):
    return helper.tidy(sample.output) in WORDS.yes
scorer = load_scorer(grade)
with executor(2) as pool:
    [[verdict]] = pool.map(scorer.judge, [[Sample("1", output="YES")]])
print(scorer.hash, verdict.checks["correct"])
"""


def test_a_function_in_a_script_keeps_its_hash_when_the_rest_is_edited(tmp_path):
    def run(name, script, method, seed):
        (tmp_path / name).write_text(script)
        (tmp_path / "helper.py").write_text(f"def tidy(text):\n    return text.{method}()\n")
        environment = os.environ | {"PYTHONHASHSEED": seed}
        command = [sys.executable, "-B", tmp_path / name]
        return subprocess.check_output(command, env=environment, text=True).split()

    golden = ["18eebcb75e9bbd93c83b2e61d4458098b045ebc37609da138000dddf1b64fef6", "True"]
    assert run("a.py", SCRIPT, "lower", "1") == golden
    assert run("b.py", "checkpoint = 'step-80'\n" + SCRIPT, "lower", "2") == golden
    changed, correct = run("a.py", SCRIPT, "upper", "1")
    assert (changed == golden[0], correct) == (False, "False")

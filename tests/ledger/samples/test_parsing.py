import json
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalledger.ledger.codec import check_nesting, decode, encode
from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.parsing import parse_header, parse_record, read_body


def stored(record, mapping=None):
    return decode(parse_record(record, mapping)[1])


def same(a, b):
    return msgspec.to_builtins(a) == msgspec.to_builtins(b)


@pytest.mark.parametrize(
    "line",
    [b'{"task": "1", "correct": true}', b'{"task": 1}', b'{"seed": [3], "task": 1, "cost": 2}'],
)
def test_a_clean_line_is_its_own_body(line):
    sample, body = parse_record(line)
    assert body is line
    assert sample.task == "1"
    assert same(read_body(body), sample)


VALUES = st.sampled_from([None, True, 0, 2, 1.5, "", "1", "x", "none", "error", [], {}])
VALUES |= st.sampled_from([{"a": True}, {"a": [2, 1]}, {"input": 1}, [{"name": "t"}], [[[[[1]]]]]])
KEYS = "language attempt replay output status error correct checks scores components latency"
KEYS += " tokens tool_calls model metadata seed api_key Correct checks.a"


@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3))
def test_a_line_and_its_dict_mean_the_same(fields):
    def result(record):
        try:
            sample, body = parse_record(record)
        except BadInput:
            return None
        assert same(read_body(body), sample)
        return {key: value for key, value in msgspec.to_builtins(sample).items() if value != {}}

    record = {"task": 1, **fields}
    assert result(json.dumps(record).encode()) == result(record)


@pytest.mark.parametrize(
    ("given_", "expected"),
    [
        ({" Correct ": "TRUE", "Escape Attempts": "0"}, {"correct": True, "escape_attempts": 0}),
        ({"correct": 0, "replay": "yes"}, {"correct": False, "replay": True}),
        ({"latency": "1,5", "cost": "$1,234.50"}, {"latency": 1.5, "cost": 1234.5}),
        ({"status": "Timed out", "verdict": "PASSED"}, {"status": "timeout", "verdict": "pass"}),
        ({"checkpoint": 40, "run": 2.0}, {"checkpoint": "40", "run": "2"}),
        ({"language": "Python", "family": None, "status": None}, {"language": "Python"}),
        ({"Tokens.Input": "1,200"}, {"tokens": {"input": 1200}}),
        ({"checks": '{"a": "no"}', "checks.Ran": 1}, {"checks": {"a": False, "Ran": True}}),
        ({"components.pick": "3/4"}, {"components": {"pick": [3, 4]}}),
        ({"scores": {"a": float("nan"), "b": float("-inf"), "c": "50%"}}, {"scores": {"c": 0.5}}),
        ({"scores.a": "banana"}, {"other_scores": {"a": "banana"}}),
        ({"error": "boom"}, {"error": "boom", "status": "error"}),
        ({"error": "slow", "correct": True}, {"error": "slow", "correct": True}),
        ({"error": ""}, {}),
        ({"output": "\ud835\0\u2028\n"}, {"output": "\ufffd\0\u2028\n"}),
        ({"time": datetime(2026, 1, 5, tzinfo=UTC)}, {"time": "2026-01-05T00:00:00+00:00"}),
        ({"correct": np.True_, "cost": np.float32(0.5)}, {"correct": True, "cost": 0.5}),
        ({"attempt": np.int64(2), "x": np.arange(2)}, {"attempt": 2, "x": [0, 1]}),
        ({"scores": {"a": np.float64("nan")}}, {}),
        ({"source": msgspec.Raw(b'{\n "a": NaN}')}, {"source": {"a": None}}),
        ({"source": msgspec.Raw(b'{\n "a": 1}')}, {"source": {"a": 1}}),
    ],
)
def test_loose_values(given_, expected):
    _, body = parse_record({"task": 1, **given_})
    assert json.loads(body) == {"task": "1", **expected}
    assert b"\n" not in body


def test_a_padded_task_is_another_task():
    assert [stored({"task": task})["task"] for task in (7, 7.0, "007")] == ["7", "7", "007"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"task": ""}, "no `task`"),
        ({"task": True}, "`task`: True is no name"),
        ({"correct": 0.5}, "`correct`: 0.5 is not understood"),
        ({"correct": -1}, "`correct`: -1 is not understood"),
        ({"status": "failed"}, "completed, timeout or error"),
        ({"attempt": 1.5}, "no count"),
        ({"latency": -1}, "`latency`"),
        ({"latency": 10**400}, "`latency`"),
        ({"components": {"c": [3, 2]}}, "3 right is more than 2 scored"),
        ({"checks": {"a": "maybe"}}, "`checks`: `a`: 'maybe'"),
    ],
)
def test_refusals(fields, message):
    record = {"task": "1", **fields}
    for form in (record, json.dumps(record).encode()):
        with pytest.raises(BadInput, match=message):
            parse_record(form)


def test_a_mapped_column_displaces_ours_and_loses_nothing():
    mapping = {"task": "ID", "family": "doc.level"}
    sample, _ = parse_record({"id": 4, "task": "sums", "doc": {"level": "hard"}}, mapping)
    assert (sample.task, sample.family) == ("4", "hard")
    assert sample.metadata == {"task": "sums", "doc": {"level": "hard"}}


def test_a_stored_body_is_read_without_the_rules_for_input():
    body = b'{"task": "", "error": "x", "components": {"c": [3, 2]}, "Correct": 1, "api_key": 2}'
    sample = read_body(body)
    assert (sample.status, sample.correct) == ("completed", None)
    assert sample.metadata == {"Correct": 1, "api_key": 2}


def test_a_header_as_typed():
    line = b'{"Run": 7, "expected": "48", "Purpose": "Held out", "finished": false, "by": "me",'
    header = parse_record(line + b' "condition": {"Model": "m", "checkpoint": 40, "Odd": 1}}')
    assert (header.run, header.expected, header.purpose) == ("7", 48, "held-out")
    assert (header.finished, header.source) == (False, {"by": "me"})
    assert header.condition == {"model": "m", "checkpoint": "40", "Odd": 1}


def test_a_header_cannot_pose_as_a_harness():
    header = parse_header({"condition": {}, "harness": "inspect", "started": 1})
    assert (header.harness, header.started) == (None, None)


@pytest.mark.parametrize(
    ("key", "message"), [("expcted", "Did you mean `expected`"), ("model", "inside `condition`")]
)
def test_a_mistaken_header_key_is_refused(key, message):
    with pytest.raises(BadInput, match=message):
        parse_header({"condition": {}, key: 48})


@given(st.integers(195, 205), st.text('[]{}"\\a', max_size=12))
def test_brackets_in_text_are_no_nesting(depth, text):
    value = text
    for level in range(depth):
        value = [text, value] if level % 2 else {text: value}
    try:
        check_nesting(encode({"output": value}))
    except BadInput:
        assert depth > 200
    else:
        assert depth <= 200

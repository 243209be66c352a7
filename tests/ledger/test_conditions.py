"""What makes two runs the same condition."""

import pytest
from blake3 import blake3

from evalledger.projections import conditions, report, runs
from support import CONDITION, cli, record

ONE = [{"task": "1", "correct": True}]


def numbers(ledger, *fields):
    for number, condition in enumerate(fields):
        record(ledger, f"r{number}", ONE, condition)
    return [run.condition for run in runs(ledger).runs]


@pytest.mark.parametrize(
    ("fields", "canonical"),
    [
        ({"timeout": 60.0, "model": "m", "tools": None}, '{"model":"m","timeout":60}'),
        ({"model": "é", "languages": ["py", "js"]}, '{"languages":["js","py"],"model":"é"}'),
        ({"settings": {"top_p": 1e-7, "api_key": "sk-1"}}, '{"settings":{"top_p":1e-7}}'),
        ({"settings": {"seed": 2**53 + 1}}, '{"settings":{"seed":"9007199254740993"}}'),
    ],
)
def test_the_signature_is_blake3_of_canonical_json(ledger, fields, canonical):
    record(ledger, "r", ONE, fields)
    assert conditions(ledger).conditions[0].signature == blake3(canonical.encode()).hexdigest()


def test_a_golden_signature(ledger):
    record(ledger, "r", ONE, CONDITION | {"settings": {"temperature": 0.7, "max_tokens": 4096}})
    assert conditions(ledger).conditions[0].signature == (
        "e1881e964b3a0696ff28d9fb92ae77b062d4d652ea605839dbd04b292d6720dd"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"settings": {"a": 1, "b": 2}}, {"settings": {"b": 2.0, "a": 1}}),
        ({"languages": ["a", "b"]}, {"languages": ("b", "a")}),
        ({}, {"adapter": None}),
        ({"settings": {"a": 1}}, {"settings": {"a": 1, "b": None}}),
        ({"seed": 2**60}, {"seed": float(2**60)}),
        ({"tools": set("abcdefghij")}, {"tools": list("abcdefghij")}),
    ],
)
def test_spelling_changes_nothing(ledger, one, other):
    assert numbers(ledger, CONDITION | one, other | CONDITION) == [1, 1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"timeout": 60}, {"timeout": 120}),
        ({"seed": 2**53}, {"seed": 2**53 + 1}),
        ({"seed": 2**70}, {"seed": 2**70 + 1}),
        ({"tools": ["a", "b"]}, {"tools": ["b", "a"]}),
        ({}, {"tools": []}),
        ({"thinking": True}, {"thinking": 1}),
        ({"settings": {"max_tokens": 1}}, {"settings": {"max_tokens": 2}}),
        ({"settings": {"eos_token": "</s>"}}, {"settings": {"eos_token": "<eos>"}}),
        ({"prompt": "Answer key: A"}, {"prompt": "Answer key: B"}),
        ({"prompt": "The secret: blue"}, {"prompt": "The secret: green"}),
        ({"logit_bias": {"7": float("inf")}}, {"logit_bias": {"7": float("-inf")}}),
        ({"scorer": {"name": "s", "version": 1}}, {"scorer": {"name": "s", "version": 2}}),
    ],
)
def test_any_real_difference_starts_a_condition(ledger, one, other):
    assert numbers(ledger, CONDITION | one, CONDITION | other) == [1, 2]
    assert conditions(ledger).conditions[1].changed == list(other)


def test_a_b_a_is_three_conditions_that_are_never_pooled(ledger, path):
    assert numbers(ledger, CONDITION, CONDITION | {"timeout": 120}, CONDITION) == [1, 2, 3]
    assert [group.condition for group in report(ledger).groups] == [1, 2, 3]
    assert "timeout: 60 -> 120" in cli(path, "conditions").stdout


def test_anonymous_runs_are_never_pooled(ledger):
    assert numbers(ledger, {"timeout": 1}, {"timeout": 1}) == [1, 2]
    for name in "ab":
        record(ledger, name, ONE, {}, purpose="production")
    assert len(report(ledger).groups) == 4

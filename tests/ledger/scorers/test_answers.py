"""The built-ins that compare a response with a target."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import load_scorer
from evalledger.ledger.scorers.builtin.boxed import last_boxed


def judge(name, output, target, **params):
    [verdict] = load_scorer(name, params).judge([Sample("1", output=output, target=target)])
    return verdict.note or verdict.checks["correct"]


NUMBERS = [
    ("25", "5", False),
    ("5", "-5", False),
    ("-5", "5", False),
    ("−5", -5, True),
    ("–5", -5, True),
    ("–5", 5, False),
    ("2**3", 23, False),
    ("$29.00", "29", True),
    (r"-\$29", "-29", True),
    ("0.12345679", "0.12345678", False),
    ("9007199254740993", "9007199254740992", False),
    ("20%", "20", False),
    (r"20\%", "20.0%", True),
    ("70,000", 70000, True),
    ("1{,}234{,}567", "1234567", True),
    (r"1\,234", "1,234", True),
    ("1,23", "123", False),
    ("1, 234", "1234", False),
    ("1 2", "12", False),
    ("007", "7", True),
    (".5", 0.5, True),
    ("2/4", "0.5", True),
    ("1/3", "0.3333333333333333", False),
    ("1/0", "0", False),
    (r"-\dfrac{1}{2}", "-0.5", True),
    (r"\frac12", "1/2", True),
    (r"2\frac{1}{2}", "2.5", True),
    ("2 1/2", "2.5", True),
    ("1e3", "1000", True),
    (r"1.5 \times 10^{3}", "1500", True),
    (r"\text{ 42 }", ["41", 42], True),
    (r"\mathbf{42}.", "42", True),
    ("1e999999999999", "1", False),
    ("9" * 100_000, "9", False),
    ("9" * 100_000, "9" * 100_000, True),
    ("1," * 50_000, "2", False),
]


@pytest.mark.parametrize(("answer", "target", "right"), NUMBERS, ids=lambda value: str(value)[:20])
def test_numbers_compare_exactly(answer, target, right):
    assert judge("boxed", f"So \\boxed{{{answer}}}.", target) is right
    assert judge("numeric", f"From 3 we get {answer} in all.", target) is right


@pytest.mark.parametrize(
    ("output", "target"),
    [
        ("72, in total, so", 72),
        ("(42).", 42),
        ("**73**", 73),
        ("pages 10-12", 12),
        ("pages 10–12", 12),
        ("x = -4\nDone.", -4),
        ("so...5", 5),
        ("18", "9 * 2 = 18\n#### 18"),
    ],
)
def test_punctuation_does_not_hide_the_last_number(output, target):
    assert judge("numeric", output, target) is True


@pytest.mark.parametrize(
    ("output", "target", "right"),
    [
        (r"use \boxed . \boxed{3} no, \boxed{\frac{1}{2}}", "1/2", True),
        (r"use \boxed . \boxed{3} no, \boxed{\frac{1}{2}}", "3", False),
        (r"\boxed{4", "4", False),
        (r"\boxed{3} or \boxed{4", "3", True),
        (r"\boxed{\{1, 2\}}", r"\{1,2\}", True),
        (r"\boxed{x + 1}", r"so \boxed{x+1}.", True),
        (r"\boxed{0,500}", "500", False),
        (r"\boxed{}", "", False),
        ("4", "4", False),
        ("\\boxed{" * 30_000, "4", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_last_complete_box_is_the_answer(output, target, right):
    assert judge("boxed", output, target) is right


@given(st.lists(st.sampled_from(["\\boxed{", "\\boxed", "{", "}", "1", "x"]), max_size=12))
def test_boxes_agree_with_a_naive_search(parts):
    text, expected = "".join(parts), None
    for start in range(len(text)):
        if text.startswith("\\boxed{", start):
            inside = (text[start + 7 : end] for end in range(start + 7, len(text) + 1))
            closed = [each for each in inside if each.count("}") > each.count("{")]
            expected = closed[0][:-1] if closed else expected
    assert last_boxed(text) == expected


@given(st.fractions(max_denominator=50), st.sampled_from([0, Fraction(1, 10**20)]))
def test_fractions_agree_with_arithmetic(value, error):
    output = f"\\boxed{{\\frac{{{value.numerator * 3}}}{{{value.denominator * 3}}}}}"
    for name in ("boxed", "numeric"):
        assert judge(name, output, str(value + error)) is (error == 0)


@given(st.text("0123456789-−+.,/e%$ \n{}\\fracx²٣", max_size=12))
def test_no_response_is_an_error(text):
    assert isinstance(judge("numeric", text, "1"), bool)
    assert isinstance(judge("boxed", f"\\boxed{{{text}}}", "1"), bool)


def test_exact_and_regex():
    assert [judge("exact", text, "Yes") for text in (" Yes\n", "yes", "Yes.")] == [
        True,
        False,
        False,
    ]
    assert judge("exact", "YES", ["no", "yes"], ignore_case=True) is True
    assert judge("exact", "7", 7) is True
    text, pattern = "Answer: A. No, Answer: B", r"Answer: (\w)"
    assert judge("regex", text, "B", pattern=pattern) is True
    assert judge("regex", text, "B", pattern=pattern, match="first") is False
    assert judge("regex", "none", "B", pattern=pattern) is False


@pytest.mark.parametrize("name", ["exact", "numeric", "boxed"])
def test_missing_outputs_missing_targets_and_dialogues(name):
    answer = "\\boxed{4}" if name == "boxed" else "4"
    parts = [{"type": "reasoning", "text": "\\boxed{5}"}, {"type": "text", "text": answer}]
    dialogue = [{"role": "assistant", "content": parts}, {"role": "user", "content": "\\boxed{6}"}]
    assert judge(name, dialogue, 4) is True
    assert judge(name, None, 4) is False
    assert "no target" in judge(name, answer, None)

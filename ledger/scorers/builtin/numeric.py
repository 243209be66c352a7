"""The last number in the response equals the target, as an exact fraction."""

import re
from collections.abc import Callable

from ...samples.model import Sample
from ..results import WrongResult
from .answers import accepted, text_of
from .numbers import DECIMAL, Number, meaning, same_answer

VERSION = "1"

_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_GROUPING = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
_NUMBER = re.compile(
    # A hyphen after a word or a number is no sign: `10-12`, `COVID-19`.
    r"(?:(?<![\w)\]}-])[-−](?:\\?[$€£¥])?)?"
    r"(?:\d*+\\[dt]?frac\s*(?:\{[-−\d.,]+\}|\d)\s*(?:\{[-−\d.,]+\}|\d)"
    rf"|(?:(?<![\w.])|(?=\d)){DECIMAL}"
    r"(?:[eE][-−+]?\d+|\s?(?:\\times|\\cdot|×)\s?10\^(?:\{[-−+]?\d+\}|-?\d+)"
    rf"|(?: \d+)?/{DECIMAL})?)"
    r"(?:\s?\\?%)?"
)


def build() -> Callable[[Sample], bool]:
    def numeric(sample: Sample) -> bool:
        answers = [_number_in(answer) for answer in accepted(sample.target)]
        found = last_number(text_of(sample.output))
        return found is not None and same_answer(found, answers)

    return numeric


def _number_in(target: str) -> str:
    """A target may be a worked solution that ends in its number."""
    number = target if isinstance(meaning(target), Number) else last_number(target)
    if number is None:
        raise WrongResult(f"the target {target[:80]!r} holds no number to compare with")
    return number


def last_number(text: str) -> str | None:
    if not (through := _LAST_DIGIT.match(text)):
        return None
    end = through.end()
    line = text[text.rfind("\n", 0, end) + 1 : end + 8]  # With room for a closing `}\\%`.
    return _NUMBER.findall(_GROUPING.sub(",", line.replace("–", "-")))[-1]

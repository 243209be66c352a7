"""The whole response equals the target, apart from space at its ends."""

from collections.abc import Callable

from ...samples.model import Sample
from .answers import accepted, text_of

VERSION = "1"


def build(ignore_case: bool = False) -> Callable[[Sample], bool]:
    def exact(sample: Sample) -> bool:
        answers = accepted(sample.target)
        return sample.output is not None and matches(text_of(sample.output), answers, ignore_case)

    return exact


def matches(text: str, answers: list[str], ignore_case: bool) -> bool:
    if ignore_case:
        return text.strip().casefold() in [answer.strip().casefold() for answer in answers]
    return text.strip() in map(str.strip, answers)

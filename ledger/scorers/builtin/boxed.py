"""The last complete `\\boxed{...}` means the target."""

import re
from collections.abc import Callable

from ...samples.model import Sample
from .answers import accepted, text_of
from .numbers import same_answer

VERSION = "1"

_SIMPLE = re.compile(r"\\boxed\s*\{([^{}\\]*)\}").match
_OPENING = re.compile(r"\\boxed\s*\{").match
_BRACES = re.compile(r"\\.|[{}]", re.DOTALL).finditer


def build() -> Callable[[Sample], bool]:
    def boxed(sample: Sample) -> bool:
        output, target = sample.output, sample.target
        answer = last_boxed(output if type(output) is str else text_of(output))
        # Most answers are the target itself, or another plain integer.
        if answer and type(target) is str and target.isdigit():
            if answer == target:
                return True
            if answer.isdigit() and (answer + target).isascii():
                return answer.lstrip("0") == target.lstrip("0")
        answers = unboxed(accepted(target))
        return answer is not None and same_answer(answer, answers)

    return boxed


def unboxed(targets: list[str]) -> list[str]:
    """A target may be a worked solution that boxes its own answer."""
    return [last_boxed(target) or target for target in targets]


def last_boxed(text: str) -> str | None:
    start = limit = len(text)
    while (start := text.rfind("\\boxed", 0, start)) >= 0:
        if simple := _SIMPLE(text, start):
            return simple[1]
        if opening := _OPENING(text, start):
            depth = 1
            for brace in _BRACES(text, opening.end(), limit):
                depth += (brace[0] == "{") - (brace[0] == "}")
                if depth == 0:
                    return text[opening.end() : brace.start()]
            limit = start  # What is open here never closes, so no earlier box closes after it.
    return None

"""What a pattern captures equals the target."""

import re
from collections.abc import Callable
from typing import Literal

from ...errors import BadInput
from ...samples.model import Sample
from .answers import accepted, text_of
from .exact import matches

VERSION = "1"


def build(
    pattern: str, match: Literal["first", "last"] = "last", ignore_case: bool = False
) -> Callable[[Sample], bool]:
    try:
        compiled = re.compile(pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"the pattern {pattern!r} is not valid: {error}. Repair it.") from None

    def regex(sample: Sample) -> bool:
        answers = accepted(sample.target)
        captured = None
        for found in compiled.finditer(text_of(sample.output)):
            if found[0]:
                captured = next((group for group in found.groups() if group is not None), found[0])
                if match == "first":
                    break
        return captured is not None and matches(captured, answers, ignore_case)

    return regex

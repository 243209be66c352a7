"""The order in which people expect names."""

import re

_DIGITS = re.compile(r"([0-9]{1,30})")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """`r9` before `r10`."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name

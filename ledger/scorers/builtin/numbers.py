"""Numbers as people and LaTeX write them, read exactly."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

LONGEST = 4000  # Characters in a number, and the largest exponent. Beyond it, only text compares.

_WRAPPER = re.compile(
    r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|rm|it|sf)|boldsymbol|bm|mbox|boxed|fbox)"
    r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
)
_SPACING = re.compile(r"\\[,;:! ]|\\q?quad\b|[~\u00a0\u2009\u202f]")
_DECORATION = re.compile(
    r"\\(?:left|right|displaystyle)(?![a-zA-Z])|\\[()\[\]]|\\?\$|[€£¥]"
    r"|(?<![\d)])\*\*|\*\*(?![\d(-])"  # Bold, but not the power in `2**3`.
)
_GROUPED = re.compile(r"(?<![\d.])[1-9]\d{0,2}( \d{3})+(?!\d)")
_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)"
DECIMAL = rf"(?:{_DIGITS}(?:\.\d+)?|\.\d+)"
_SCALED = re.compile(
    rf"([-+]?{DECIMAL})(?:[eE]([-+]?\d+)|(?:\\times|\\cdot|×|\*)10\^(?:\{{([-+]?\d+)\}}|(-?\d+)))?"
)
_PART = r"(?:\{([^{}]+)\}|(\d))"
_FRACTION = re.compile(rf"([-+]?)(\d*)\\frac{_PART}{_PART}")


class Number(NamedTuple):
    value: Fraction
    percent: bool  # 20% is neither 20 nor 0.2: which one is meant depends on the question.


def normalised(text: str) -> str:
    """Without LaTeX wrappers, spacing, currency signs, a closing stop or a Unicode minus."""
    text = text.replace("−", "-").replace("–", "-")
    text = text.replace("{,}", ",").replace("\\%", "%").replace(",\\!", ",")
    text = text.replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac")
    for _ in range(4):
        text, unwrapped = _WRAPPER.subn(r"\1", text)
        if not unwrapped:
            break
    text = " ".join(_DECORATION.sub("", _SPACING.sub(" ", text)).split())
    text = _GROUPED.sub(lambda found: found[0].replace(" ", ""), text)
    # A space between digits stays, or `1 2` would be twelve.
    text = _SPACE.sub("", text.replace(", ", ",\t")).replace(",\t", ", ")
    return text.removesuffix(".")


def meaning(text: str) -> Number | str:
    """The number that the whole text is, or else the text in a form to compare."""
    return _meaning(text) if len(text) <= LONGEST else "".join(text.split())


@lru_cache(maxsize=4096)
def _meaning(text: str) -> Number | str:
    if text.isdecimal():
        return Number(Fraction(int(text)), False)
    text = normalised(text)
    value = _value(text.removesuffix("%"))
    return text.replace(", ", ",") if value is None else Number(value, text.endswith("%"))


def _value(text: str) -> Fraction | None:
    if found := _FRACTION.fullmatch(text):
        part = _ratio(found[3] or found[4], found[5] or found[6])
        if part is None or (found[2] and not 0 < part < 1):
            return None
        value = int(found[2] or 0) + part
        return -value if found[1] == "-" else value
    above, slash, below = text.partition("/")
    if slash and " " in above:
        return _value("{}\\frac{{{}}}{{{}}}".format(*above.split(" ", 1), below))
    return _ratio(above, below) if slash else _decimal(text)


def _ratio(above: str, below: str) -> Fraction | None:
    numerator, denominator = _decimal(above), _decimal(below)
    return numerator / denominator if numerator is not None and denominator else None


def _decimal(text: str) -> Fraction | None:
    if not (found := _SCALED.fullmatch(text)):
        return None
    exponent = int(found[2] or found[3] or found[4] or 0)
    if abs(exponent) > LONGEST:
        return None
    return Fraction(found[1].replace(",", "")) * Fraction(10) ** exponent


def same_answer(text: str, answers: list[str]) -> bool:
    """Whether the text means one of the accepted answers. Empty text means none."""
    if text in answers:
        return bool(text.strip())
    meant = meaning(text)
    return meant != "" and meant in map(meaning, answers)

"""Numbers, booleans and words as people type them. Each function gives None for "no value"."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from ..errors import BadInput
from .credentials import without_credentials

_BLANKS = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"))
_INFINITE = frozenset(("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"))
_YES = "true t yes y 1 pass passed correct ok success ✓ ✔ ✅ wahr vrai verdadero ja oui"
_NO = "false f no n 0 fail failed incorrect wrong ✗ ✘ ❌ falsch faux falso nein non"
BOOLEANS: dict[str, bool] = {word: words is _YES for words in (_YES, _NO) for word in words.split()}

_DECORATION = re.compile(r"[\s$€£¥'’]|^(?:usd|eur)|(?:usd|eur|seconds|secs?|s)$")
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_SIMPLE = re.compile(r"\d{1,20}(\.\d{1,20})?", re.ASCII)  # Most are, and need no tidying.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
# A thousand and more, or a number with three decimals.
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """A name without its letter case, and with one spelling of the gaps between its words."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip("\ufeff").lower())


def shown(value: object) -> str:
    text = repr(without_credentials(value))
    return text if len(text) <= 60 else text[:57] + "..."


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _BLANKS)


def name(value: Any) -> str | None:
    """An id or a label. `1`, `1.0` and `"1"` are one name, and `"007"` is another than `7`."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput(f"{shown(value)} is no name. Write text or a number.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def number(value: Any, whole: bool = False) -> float | None:
    if isinstance(value, int | float):
        return value + 0  # A boolean becomes 1 or 0.
    if isinstance(value, str) and _SIMPLE.fullmatch(value):
        if "." not in value:
            return int(value)
        if not whole:
            return float(value)
    if is_blank(value):
        return None
    if isinstance(value, str) and len(value) < 400:
        text = undecorated(value)
        if text in _INFINITE:
            return None
        digits = _with_decimal_point(text.removesuffix("%"), whole)
        if _PLAIN.fullmatch(digits):
            if text.endswith("%"):
                return float(digits) / 100
            return int(digits) if digits.isdigit() else float(digits)
    raise BadInput(f"{shown(value)} is no number. Write it like 1234.5.")


def undecorated(text: str) -> str:
    if _SIMPLE.fullmatch(text):
        return text
    return _DECORATION.sub("", normalize("NFKC", text).strip().lower().replace("−", "-"))


def _with_decimal_point(text: str, whole: bool) -> str:
    if EITHER_WAY.fullmatch(text):
        if whole and not text.endswith(".000"):
            return text.replace(",", "").replace(".", "")
        if "," in text:
            readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise AmbiguousNumber(f"{text!r} is ambiguous. Write {readings}.")
        return text
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text):
            return text.replace(mark, "").replace(",", ".")
    return text.replace(",", ".")


class AmbiguousNumber(BadInput):
    """It is a number, but which?"""


def count(value: Any) -> int | None:
    found = number(value, whole=True)
    if found is None:
        return None
    if found < 0 or (isinstance(found, float) and not (math.isfinite(found) and found % 1 == 0)):
        raise BadInput(f"{shown(value)} is no count. Write a whole number, 0 or more.")
    return int(found)


def boolean(value: Any) -> bool | None:
    return choice(value, BOOLEANS, "true or false")


def choice(value: Any, spellings: Mapping[str, Any], allowed: str) -> Any:
    """What a word stands for. `spellings` has folded keys."""
    word = _word(str(value)) if isinstance(value, str | int | float) else ""
    if word in spellings:
        return spellings[word]
    if is_blank(value):
        return None
    raise BadInput(f"{shown(value)} is not understood. Write {allowed}.")


@lru_cache(maxsize=256)
def _word(text: str) -> str:
    return "" if text.strip().startswith("-") else re.sub(r"^([01])[.,]0+$", r"\1", folded(text))

"""Times as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache

from ..errors import BadInput

_REMEDY = "Write it like 2026-01-31T09:30:00Z."
_EPOCH = re.compile(r"(\d{9,10})(\d{3}|\d{6}|\d{9})?(\.\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DOTTED = re.compile(r"\d{1,2}\.\d{1,2}\.\d{4}")  # No country puts the month first with dots.
EITHER_ORDER = re.compile(r"\s*(\d{1,2})[/-](\d{1,2})[/-](\d{4}|\d\d)(?!\d)")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")  # dateutil reads these with the POSIX sign.


def seconds_of(text: str) -> float:
    """Seconds since the epoch. A time without a zone is UTC."""
    try:
        # An epoch number can look like ISO's basic form.
        moment = datetime.fromisoformat(text) if text[4:5] == "-" else _spelled(text)
    except ValueError:
        moment = _spelled(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def iso_time(text: str) -> str:
    """The same moment in one spelling."""
    try:
        return datetime.fromtimestamp(seconds_of(text), UTC).isoformat()
    except (OverflowError, OSError, ValueError) as error:
        raise (error if isinstance(error, BadInput) else _no_time(text)) from None


def is_day_first(times: Iterable[object]) -> bool | None:
    """What a file's dates such as 31/01/2026 say about its 01/02/2026. None if nothing."""
    dates = (found for time in times if (found := EITHER_ORDER.match(str(time))))
    orders = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[2])) > 12}
    return orders.pop() if len(orders) == 1 else None


def in_order(text: str, day_first: bool | None) -> str:
    """The time, with a date that can be read in one way only."""
    if day_first is None or not (date := EITHER_ORDER.match(text)):
        return text
    day, month = (date[1], date[2]) if day_first else (date[2], date[1])
    return f"{date[3] if len(date[3]) == 4 else '20' + date[3]}/{month}/{day}{text[date.end() :]}"


@lru_cache(maxsize=256)
def _spelled(text: str) -> datetime:
    text = text.strip()
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / 10 ** len(epoch[2] or ""), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if len(text) > 100:
        raise _no_time(text)
    if _YEAR_FIRST.match(text):
        orders = [False]
    else:
        orders = [True] if _DOTTED.match(text) else [False, True]
    first, *others = (_parsed(text, day_first) for day_first in orders)
    if others and others[0] != first:
        raise BadInput(
            f"the date {text!r} is ambiguous: {first:%d %B} or {others[0]:%d %B}? {_REMEDY}"
        )
    return first


def _parsed(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise BadInput(f"the time zone {name!r} in {text!r} is ambiguous. {_REMEDY}")
        return offset

    try:
        # Two defaults show whether the text leaves out a part of the date.
        one, other = (
            parser.parse(
                _NAMED_OFFSET.sub("", text), default=default, dayfirst=day_first, tzinfos=zone
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if one == other and one.utcoffset() == other.utcoffset():
            return one
    except BadInput:
        raise
    except (ValueError, ArithmeticError):
        pass
    raise _no_time(text)


def _no_time(text: str) -> BadInput:
    return BadInput(f"{text[:60]!r} is not a time with a full date. {_REMEDY}")

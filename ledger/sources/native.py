"""Our own JSON Lines, or a JSON array of the same records."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from ..codec import as_line, decode, encode
from ..samples.keys import ABSENT, column_named, looked_up
from ..samples.times import EITHER_ORDER, in_order, is_day_first
from . import records
from .reader import Block, ReadOptions, Row, Source


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    _check_mapped_keys_exist(source, options)
    if (day_first := _date_order(source, options)) is not None:
        yield from records.blocks(
            records.spans(source), partial(_dated, _time_key(options), day_first)
        )
    elif (ranges := records.line_ranges(source)) is None:
        yield from records.blocks(records.spans(source), _on_one_line)
    else:
        for start, end in ranges:
            yield partial(records.lines, source, start, end)


def _on_one_line(text: bytes) -> bytes:
    return as_line(text)[1]


def _time_key(options: ReadOptions) -> str:
    return options.mapping.get("time", "time")


def _date_order(source: Source, options: ReadOptions) -> bool | None:
    """The whole file is consulted only if it starts with dates such as 01/02/2026."""

    def times() -> Iterator[object]:
        return (looked_up(span.value(), _time_key(options)) for span in records.spans(source))

    if any(EITHER_ORDER.match(str(time)) for time in islice(times(), 3)):
        return is_day_first(times())
    return None


def _dated(key: str, day_first: bool, text: bytes) -> bytes:
    record = decode(text)
    if (column := column_named(key, record)) and isinstance(record[column], str):
        record[column] = in_order(record[column], day_first)
    return encode(record)


def _check_mapped_keys_exist(source: Source, options: ReadOptions) -> None:
    """A misspelt name would leave every sample without its value."""
    unseen = set(options.mapping.values())
    for span in records.spans(source) if unseen else ():
        record = span.value()
        unseen = {name for name in unseen if looked_up(record, name) is ABSENT}
        if not unseen:
            return
    if unseen:
        raise source.refusal("", f"no record has the key {min(unseen)!r}. Correct --map.")

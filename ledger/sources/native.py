"""Our own JSON Lines, or a JSON array of the same records."""

from collections.abc import Iterator
from functools import partial

from ..codec import as_line
from ..samples.keys import ABSENT, looked_up
from . import records
from .reader import Block, ReadOptions, Row, Source


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    _check_mapped_keys_exist(source, options)
    if (ranges := records.line_ranges(source)) is None:
        yield from records.blocks(records.spans(source), _on_one_line)
    else:
        for start, end in ranges:
            yield partial(records.lines, source, start, end)


def _on_one_line(text: bytes) -> bytes:
    return as_line(text)[1]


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

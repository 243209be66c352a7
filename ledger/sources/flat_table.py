"""A table with one sample in each row."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from typing import Any

from ..errors import BadInput, suggest
from ..samples.headers import parse_header
from ..samples.keys import HEADER_KEYS, column_named, sample_key
from ..samples.model import Header
from ..samples.spellings import EITHER_WAY, folded, undecorated
from ..samples.times import EITHER_ORDER, in_order, is_day_first
from ..samples.values import NAMES
from .formats import WE_READ
from .reader import ReadOptions, Row, Source
from .table import layout_of, read_table

_NUMBERS = ("latency", "cost", "scores.")
_RUN_KEYS = ("run", "model", "checkpoint", "adapter")
_EXPECTED_ANSWER = "If the column holds the wanted answers, give --map target=expected."

Cells = dict[str, Any]
Rows = Callable[[], Iterator[tuple[str, Cells]]]


def _key(name: str) -> str | None:
    return sample_key(name) or (folded(name) if folded(name) in HEADER_KEYS else None)


def _is_known(options: ReadOptions, name: str) -> bool:
    return bool(_key(name) or column_named(name, options.mapping.values()))


def holds_samples(source: Source, options: ReadOptions) -> bool:
    keys = set(map(_key, layout_of(source, partial(_is_known, options)).columns))
    return "task" in keys or bool(options.mapping) or len(keys - {None}) > 1


def resembles_samples(source: Source) -> bool:
    """Whether a table that names no task might be results all the same."""
    return any(map(_key, layout_of(source, _key).columns))


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    is_known = partial(_is_known, options)
    layout = layout_of(source, is_known)
    columns = _columns_by_key(layout.columns, options)
    rows = partial(read_table, source, is_known)
    numeric = [column for key, column in columns.items() if key.startswith(_NUMBERS)]
    decimal_mark = cache(partial(_decimal_mark, rows, numeric, layout.separator))
    counts = [column for key, column in columns.items() if key.startswith("tokens.")]
    names = [column for key, column in columns.items() if key in NAMES]
    mapped = dict.fromkeys(
        column_named(name, layout.columns) or name for name in options.mapping.values()
    )

    time = columns.get("time", "")
    day_first = cache(lambda: is_day_first(cells.get(time) for _, cells in rows()))

    def tidy_rows() -> Iterator[tuple[str, Cells]]:
        for place, cells in rows():
            for column in cells.keys() & names:
                cells[column] = cells[column].strip()
            for column in cells.keys() & numeric:
                if EITHER_WAY.fullmatch(text := undecorated(cells[column])):
                    cells[column] = _one_way(text, decimal_mark())
            for column in counts:
                # 1.200 tokens can only be 1200, but 15.000 could be 15.
                if cells.get(column, "").endswith(".000") and decimal_mark() in (",", ""):
                    cells[column] = cells[column].replace(".", "")
            if EITHER_ORDER.match(cells.get(time, "")):
                cells[time] = in_order(cells[time], day_first())
            yield place, mapped | cells

    if columns.keys() & set(HEADER_KEYS) - {"run"}:
        yield from _under_headers(source, tidy_rows, columns)
    else:
        yield from tidy_rows()


def _columns_by_key(names: tuple[str, ...], options: ReadOptions) -> dict[str, str]:
    mapped: dict[str, str] = {}
    for key, name in options.mapping.items():
        if (column := column_named(name, names)) is None:
            raise BadInput(f"--map {key}=...: there is no column {name!r}. {suggest(name, names)}")
        mapped[_key(key) or key] = column
    columns: dict[str, str] = {}
    for name in names:
        if (key := _key(name)) and name not in mapped.values() and key not in mapped:
            if key in columns:
                raise BadInput(
                    f"the columns {columns[key]!r} and {name!r} are both `{key}`. Rename one."
                )
            columns[key] = name
    if "task" not in columns | mapped:
        raise BadInput(
            f"no column is named `task` (the columns: {', '.join(names[:30])[:600]}). "
            f"Name the one that holds it, as in --map task=id. {WE_READ}"
        )
    return columns | mapped


def _decimal_mark(rows: Rows, numeric: list[str], separator: str) -> str | None:
    """What the file's other numbers say about one such as 1,234."""
    for _, cells in rows():
        for text in (undecorated(cells[column]) for column in numeric if column in cells):
            mark = max(",.", key=text.rfind)
            if text.count(mark) == 1 and not EITHER_WAY.fullmatch(text):
                return mark
    return None if separator != ";" else ""


def _one_way(text: str, decimal_mark: str | None) -> str:
    if decimal_mark is None:
        return text
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    is_decimal = decimal_mark in text
    return text.replace(",", ".") if is_decimal else text.replace(",", "").replace(".", "")


def _under_headers(source: Source, rows: Rows, columns: dict[str, str]) -> Iterator[Row]:
    """Each run's header and then its rows, however the table is sorted."""
    stretches = [key for key, _ in groupby(key for key, _, _ in _keyed(rows, columns))]
    runs = list(dict.fromkeys(stretches))
    if len({run[1:] for run in runs}) < len(runs):
        raise BadInput(
            f"`expected` changes within a run, but counts its samples. {_EXPECTED_ANSWER}"
        )
    for only in [None] if len(runs) == len(stretches) else runs:
        current = None
        for key, place, cells in _keyed(rows, columns):
            if only in (None, key):
                if key != current:
                    with source.reading(place):
                        header = _header(key)
                    yield place, header
                current = key
                yield place, cells


_KEYED_BY = ("expected", *(key for key in HEADER_KEYS if key != "expected"), *_RUN_KEYS[1:])
RunKey = tuple[str | None, ...]


def _keyed(rows: Rows, columns: dict[str, str]) -> Iterator[tuple[RunKey, str, Cells]]:
    """Rows without their header cells. A blank one repeats what its run last had there."""
    last: dict[RunKey, dict[str, str]] = {}
    of_header = {key: columns[key] for key in HEADER_KEYS if key in columns and key != "run"}
    for place, cells in rows():
        run = {key: cells.get(columns.get(key, "")) for key in _RUN_KEYS}
        stated = last.setdefault(tuple(run.values()), {})
        for key, column in of_header.items():
            if value := cells.pop(column, None):
                stated[key] = value.strip()
        yield tuple(stated.get(key) or run.get(key) for key in _KEYED_BY), place, cells


def _header(run: RunKey) -> Header:
    fields = {key: value for key, value in zip(_KEYED_BY, run, strict=True) if key in HEADER_KEYS}
    try:
        return parse_header(fields)
    except BadInput as error:
        hint = f" {_EXPECTED_ANSWER}" if str(error).startswith("`expected`") else ""
        raise BadInput(f"{error}{hint}") from None

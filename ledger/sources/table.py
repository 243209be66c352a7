"""CSV and TSV as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from io import StringIO
from itertools import chain, islice
from typing import TextIO

from msgspec import Struct

from .. import limits
from ..errors import BadInput
from .reader import Source

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 30
_HEAD = 1 << 16
_STRETCH = 1 << 16  # Read at once, so that no Python runs for each line.
_LONG_ROW = 1 << 20
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_TOTAL = re.compile(r"\s*((grand )?totals?|gesamt|summe):?\s*", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{2}")
_GUARDED = re.compile(r"'[\s']*[=+\-@\t\r]")
_FORCED_TEXT = re.compile(r'="(\d+)"')
_UNDECODED = re.compile("[\udc80-\udcff]")


class Layout(Struct, frozen=True):
    separator: str
    padded: bool  # A space follows each separator.
    header_row: int
    columns: tuple[str, ...]


def layout_of(source: Source, is_known: Callable[[str], object] = bool) -> Layout:
    """The header is the first of the rows that have the most names that `is_known` accepts."""
    with source.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = list(islice(iter(lambda: file.readline(_HEAD), ""), 4 * _TITLE_ROWS))
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    csv.field_size_limit(limits.SAMPLE_BYTES)
    best, layout = (0, 0, 0), Layout(",", False, 0, ())
    for separator in declared[1] if declared and declared[1] != '"' else _SEPARATORS:
        for index, row in enumerate(islice(csv.reader(lines, delimiter=separator), _TITLE_ROWS)):
            padded = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
            names = [_unguarded(cell.strip().strip('"')) for cell in row]
            known = len({name for name in names if name and is_known(name)})
            rank = (known, -index, len(names)) if known else (0, sum(map(bool, names)), -index)
            if rank > best and not (declared and index == 0):
                best, layout = rank, Layout(separator, padded, index, _distinct(names))
    return layout


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(name or f"column {number}" for number, name in enumerate(names, 1))


def read_table(
    source: Source, is_known: Callable[[str], object] = bool
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells that are not blank, by their column's name."""
    width = 0
    held = None
    for row in table_rows(source, is_known):
        if held:
            width = max(width, len(held[1]))
            yield held
        held = row
    if held and not (width and _is_total(source, *held, width)):
        yield held


def _is_total(source: Source, place: str, cells: dict[str, str], width: int) -> bool:
    """Whether the last row is a spreadsheet's sum of the others."""
    label, *rest = cells.values()
    if not _TOTAL.fullmatch(label) or any(_WORD.search(cell) for cell in rest):
        return False
    if len(cells) == width:
        cause = f"{label!r} could be a sum of the other rows. Remove the row, or move it up."
        raise source.refusal(place, cause)
    return True


def table_rows(
    source: Source, is_known: Callable[[str], object] = bool
) -> Iterator[tuple[str, dict[str, str]]]:
    """Like `read_table`, but with a last row that is a total too."""
    layout = layout_of(source, is_known)
    columns = layout.columns
    for name in columns:
        if columns.count(name) > 1 and is_known(name):
            raise source.refusal("", f"two columns are named {name!r}. Rename one.")
    names = [
        name if name not in columns[:i] else f"{name} {i + 1}" for i, name in enumerate(columns)
    ]
    for line, row in islice(_rows(source, layout), layout.header_row + 1, None):
        if not any(map(str.strip, row)) or _repeats_header(row, columns):
            continue
        if len(row) == 1 < len(columns) and row[0].startswith("#"):
            continue
        if any(map(str.strip, row[len(columns) :])) or (len(row) == 1 and len(columns) > 2):
            raise source.refusal(
                f"line {line}",
                f"the row has {len(row)} cells, and the header {len(columns)}. Remove what is no "
                f"row, and put quotes around cells that hold {layout.separator!r}.",
            )
        cells = {
            name: _unguarded(cell) if cell[0] in "'=" else cell
            for name, cell in zip(names, row, strict=False)
            if cell and not cell.isspace()
        }
        yield f"line {line}", cells


def _repeats_header(row: list[str], columns: tuple[str, ...]) -> bool:
    if len(row) != len(columns) or row[0].strip("\ufeff ") not in (columns[0], ""):
        return False
    return _distinct([cell.strip("\ufeff ") for cell in row]) == columns


def _unguarded(cell: str) -> str:
    """Without what keeps a spreadsheet from taking text for a formula or a number."""
    if cell.startswith("'") and _GUARDED.match(cell):
        return cell[1:]
    return forced[1] if cell.startswith("=") and (forced := _FORCED_TEXT.fullmatch(cell)) else cell


def _rows(source: Source, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    start = 1  # The line on which the current row began.
    size = 0  # Since the last row ended. It grows only past the check below, so none slips by.

    def stretches() -> Iterator[Iterator[str]]:
        nonlocal size
        # Bad bytes are found afterwards, where their line is known.
        with source.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            while text := file.read(_STRETCH) + file.readline(_HEAD):
                if not text.endswith(("\n", "\r")):  # A long line is measured before it is kept.
                    whole = max(text.rfind("\n"), text.rfind("\r")) + 1
                    yield _lines(text[:whole])
                    text = text[whole:] + file.readline(_LONG_ROW)
                if size < _LONG_ROW <= size + len(text):
                    # A row goes on past the end of a line only inside quotes.
                    quotes = (reader.line_num >= start) + text.count('"')
                    if not _ends_row(text, quotes):
                        _measure_rest(file, size + len(text), quotes)
                if not text.endswith(("\n", "\r")):
                    text += file.readline()
                size += len(text)
                yield _lines(text)

    lines = chain.from_iterable(stretches())
    reader = csv.reader(
        lines, delimiter=layout.separator, skipinitialspace=layout.padded, strict=True
    )
    try:
        for row in reader:
            yield start, row
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        cause = f"the quotes do not match ({error}). Inside a quoted cell, write a quote twice."
        raise source.refusal(f"line {start}", cause) from None
    except BadInput as error:
        raise source.refusal(f"line {start}", error) from None


def _lines(text: str) -> Iterator[str]:
    lines = StringIO(text, newline="")
    return map(_checked, lines) if _undecoded(text) else lines


def _ends_row(line: str, quotes: int) -> bool:
    return quotes % 2 == 0 and line.endswith(("\n", "\r"))


def _measure_rest(file: TextIO, size: int, quotes: int) -> None:
    """Refuses a row that is too long before any more of it is kept."""
    position = file.tell()
    while line := file.readline(_LONG_ROW):
        size, quotes = size + len(line), quotes + line.count('"')
        if size > limits.SAMPLE_BYTES:
            raise limits.too_large("the row")
        if _ends_row(line, quotes):
            break
    file.seek(position)


def _undecoded(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def _checked(line: str) -> str:
    if _undecoded(line):
        raise BadInput("this is not UTF-8. Save it as UTF-8, or give --encoding, such as cp1252.")
    return line

"""Users' complaints, counted by category."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any, cast

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.samples import spellings
from ...ledger.samples.spellings import folded

OTHER = "other"
_ROWS = 10  # Rarer categories go under "other".
_COLUMNS = {  # The names that each may have, the likeliest first.
    "category": ("category", "categories", "ticket_category", "type", "tag", "label", "reason"),
    "count": ("count", "n", "tickets", "complaints", "ticket_count", "volume", "total"),
    "id": ("ticket_id", "id"),
}
_WHOLE = re.compile(r"\s*\d[\d,. ]*")
_KNOWN = {name for names in _COLUMNS.values() for name in names}


class Category(Struct, frozen=True):
    category: str
    tickets: int
    share: float  # Of the complaints. It says nothing of how often users meet the fault.


class Tickets(Struct, frozen=True):
    total: int
    rows: list[Category]
    repeated: int  # Rows whose ticket id had been counted already.


def read_tickets(file: str | PathLike[str], encoding: str | None = None) -> Tickets:
    """From a table or JSON Lines: a row for each complaint, or a category and a count."""
    counts: Counter[str] = Counter()
    names, ids, repeated = {OTHER: OTHER}, set[str](), 0
    for ticket, category, count in _complaints(fspath(file), encoding):
        if ticket in ids:
            repeated += 1
            continue
        ids.update([ticket] if ticket else ())
        key = folded(category) if category else OTHER
        names.setdefault(key, " ".join((category or "").lower().split()))
        counts[key] += count
    for key in ("total", "grand_total"):
        if 2 * counts[key] == counts.total():  # A spreadsheet's sum of the other rows.
            del counts[key]
    total = counts.total()
    if not total:
        raise BadInput(f"{file} holds no complaint. Give a row for each, with a `category`.")
    named = sorted((+counts).keys() - {OTHER}, key=lambda key: (-counts[key], key))[:_ROWS]
    rows = {names[key]: counts[key] for key in named}
    if rest := total - sum(rows.values()):
        rows[OTHER] = rest
    return Tickets(total, [Category(name, n, n / total) for name, n in rows.items()], repeated)


def _complaints(name: str, encoding: str | None) -> Iterator[tuple[str | None, str | None, int]]:
    """Each row's ticket id, category and count."""
    from tempfile import TemporaryDirectory

    from ...ledger.sources import records
    from ...ledger.sources.opening import open_source
    from ...ledger.sources.reader import Place, ReadOptions
    from ...ledger.sources.table import layout_of, table_rows

    def is_known(column: str) -> bool:
        return folded(column) in _KNOWN

    def rows() -> Iterator[tuple[Place, dict[str, Any]]]:
        if not is_json:
            yield from table_rows(source, is_known)
            return
        for span in records.spans(source):
            with source.reading(span.start):
                if not isinstance(row := span.value(), dict):
                    raise BadInput('a complaint is an object, such as {"category": "billing"}.')
            yield span.start, cast(dict[str, Any], row)

    with TemporaryDirectory(prefix="evalledger-") as scratch:
        source = open_source(name, ReadOptions(encoding=encoding), Path(scratch))
        with source.reading():
            is_json = records.json_start(source) is not None
            given = dict.fromkeys(column for _, row in rows() for column in row)
            given |= dict.fromkeys(() if is_json else layout_of(source, is_known).columns)
            columns = {
                role: next((c for n in names for c in given if folded(c) == n), None)
                for role, names in _COLUMNS.items()
            }
            if given and not columns["category"]:
                found = ", ".join(list(given)[:20])[:300]
                raise BadInput(f"no column is named `category` (it has: {found}). Rename one.")
            if columns["category"] and not (columns["count"] or columns["id"]):
                _refuse_unnamed_counts([row for _, row in islice(rows(), 200)], columns["category"])
            for place, row in rows():
                with source.reading(place):
                    complaint = _complaint(row, columns)
                yield complaint


def _refuse_unnamed_counts(rows: list[dict[str, Any]], category: str) -> None:
    """Counts under a name that we do not know would pass for one complaint in each category."""
    if len(rows) > 1 and len({str(row.get(category)) for row in rows}) == len(rows):
        for column in rows[0]:
            if column != category and all(_WHOLE.fullmatch(str(row.get(column))) for row in rows):
                raise BadInput(
                    f"each category appears once, and {column!r} may hold their counts. Rename it "
                    "to `count` if so, and else to `id`."
                )


def _complaint(
    row: dict[str, Any], columns: dict[str, str | None]
) -> tuple[str | None, str | None, int]:
    ticket, category, count = (row.get(columns[role] or "") for role in ("id", "category", "count"))
    if isinstance(category, list):  # A complaint is in exactly one row: that of its first tag.
        category = next(iter(cast(list[Any], category)), None)
    category = None if spellings.is_blank(category) else spellings.name(category)
    if not columns["count"]:
        return None if spellings.is_blank(ticket) else str(ticket).strip(), category, 1
    if (number := spellings.count(count)) is None:
        raise BadInput(f"`{columns['count']}` is empty. Write the number of complaints, or 0.")
    return None, category, number

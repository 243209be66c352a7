"""Text for people. All of it passes through here, so users' text cannot steer a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import click

Tone = Literal["heading", "good", "bad", "warning"]
_CODES: dict[Tone, str] = {"heading": "1", "good": "32", "bad": "31", "warning": "33"}


class Toned(str):
    """A whole line in a colour. Its words must say the same without it."""

    tone: Tone


def toned(tone: Tone, text: str) -> Toned:
    line = Toned(text)
    line.tone = tone
    return line


def heading(text: str) -> Toned:
    return toned("heading", text)


def harmless(text: str) -> str:
    if text.isprintable():
        return text
    return "".join([c if c.isprintable() else c.encode("unicode_escape").decode() for c in text])


def without_password(message: str) -> str:
    """A ledger's URL that was typed in the wrong place would be quoted back whole."""
    message = re.sub(r"(:/+[^\s:/@]*:)\S*@", r"\1***@", message)
    return re.sub(r"(?i)(password=)[^\s&'\")]*", r"\1***", message)


def width() -> int:
    if (columns := os.environ.get("COLUMNS", "")).isdigit():
        return max(int(columns), 20)
    try:
        return max(os.get_terminal_size().columns or 80, 20)
    except OSError:
        return 80


def echo(lines: Iterable[str]) -> None:
    colour = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    shown = [
        f"\x1b[{_CODES[line.tone]}m{harmless(line)}\x1b[0m"
        if colour and isinstance(line, Toned)
        else harmless(line)
        for line in lines
    ]
    if shown:
        encoding = sys.stdout.encoding or "utf-8"
        click.echo("\n".join(shown).encode(encoding, "backslashreplace"))


def notice(message: str) -> None:
    from .progress import end_progress

    end_progress()
    click.echo("\n".join(map(harmless, without_password(message).split("\n"))), err=True)


def paragraph(text: str, indent: str = "", tone: Tone | None = None) -> list[str]:
    """Wrapped to the terminal. Lines after the first line up with the end of `indent`."""
    lines = _wrapped(harmless(text), width() - len(indent))
    lines = [(" " * len(indent) if i else indent) + line for i, line in enumerate(lines)]
    return [toned(tone, line) for line in lines] if tone else lines


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: str = ""
) -> Iterator[str]:
    """Columns that fit the terminal, by wrapping. One that is empty throughout is left out.

    `right` names, between spaces, the columns of figures. None is shown as a dash.
    """
    cells = [["-" if cell is None else harmless(str(cell)) for cell in row] for row in rows]
    columns = [c for c in zip(map(harmless, header), *cells, strict=True) if any(c[1:])]
    if not columns:
        return
    sizes = _fitted(columns)
    if _must_fit() and sum(sizes) + 2 * (len(sizes) - 1) > width():
        for row in list(zip(*columns, strict=True))[1:]:  # Too many columns to set side by side.
            named = [f"{c[0]}: {cell}" for c, cell in zip(columns, row, strict=True) if cell]
            yield from paragraph("; ".join(named), "- ")
        return
    figures = [column[0] in right.split() for column in columns]
    for number, row in enumerate(zip(*columns, strict=True)):
        wrapped = [_wrapped(cell, size) for cell, size in zip(row, sizes, strict=True)]
        for depth in range(max(map(len, wrapped))):
            parts = [lines[depth] if depth < len(lines) else "" for lines in wrapped]
            line = "  ".join(map(_padded, parts, sizes, figures)).rstrip()
            yield line if number else heading(line)


def _fitted(columns: list[tuple[str, ...]]) -> list[int]:
    """Narrows the widest column first, and breaks words only as a last resort."""
    sizes = [max(map(_cells, column)) for column in columns]
    excess = sum(sizes) + 2 * (len(sizes) - 1) - width()
    if excess > 0:
        least = [max(map(_cells, " ".join(set(column)).split()), default=1) for column in columns]
        if _must_fit():
            least = (
                [min(size, 13) for size in least] if sum(least) - sum(sizes) > -excess else least
            )
        elif sum(sizes) - sum(least) < excess:
            return sizes
        for _ in range(excess):
            spare = [i for i, size in enumerate(sizes) if size > least[i]]
            if not spare:
                break
            sizes[max(spare, key=sizes.__getitem__)] -= 1
    return sizes


def _must_fit() -> bool:
    """In a pipe an id stays whole instead, for whoever searches for it."""
    return "COLUMNS" in os.environ or sys.stdout.isatty()


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, size: int, right: bool) -> str:
    gap = " " * (size - _cells(text))
    return gap + text if right else text + gap


def _wrapped(text: str, size: int) -> list[str]:
    if _cells(text) <= size:
        return [text]
    import textwrap

    size = max(1, size * len(text) // _cells(text))
    return textwrap.wrap(text, size, break_long_words=_must_fit(), break_on_hyphens=False)

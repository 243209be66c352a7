"""What a page may be written over."""

from pathlib import Path

from ...ledger.errors import BadInput


def check_replaceable(path: Path) -> None:
    """A page replaces only another page, so a slip of the keyboard cannot cost a ledger or log."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(200).lstrip().lower()
    if start and not start.startswith((b"<!doctype html", b"<html")):
        raise BadInput(f"{path} exists and is no HTML page. Name another file, or remove that one.")

"""A file that appears whole or not at all, and never in the place of the ledger's own."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ...ledger.errors import BadInput
from ...ledger.store.base import Store


@contextmanager
def replacing(store: Store, path: Path) -> Generator[BinaryIO]:
    target = path.resolve()
    store.require_other_file(path)
    if not target.parent.is_dir():
        raise BadInput(f"{path}: its folder does not exist. Create it, or write elsewhere.")
    if target.exists() and not target.is_file():
        raise BadInput(f"{path} is no ordinary file. Write to another name.")
    draft = target.with_name(f".evalledger-{os.urandom(6).hex()}")
    try:
        with draft.open("xb", buffering=1 << 20) as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

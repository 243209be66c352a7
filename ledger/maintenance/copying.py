"""`copy` and `backup`: the same commits, byte for byte, in another database."""

import shutil
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from ..errors import BadInput, Conflict, Unavailable
from ..handle import Ledger
from ..progress import Progress
from ..store import sqlite_files
from ..store.base import Store
from ..store.checking import check_nothing_else
from ..store.commits import Head, genesis, head_of
from ..store.history import windows
from ..store.locations import located
from ..store.redactions import REDACTIONS
from ..store.sqlite import SQLiteStore
from .erasing import erase
from .parcels import parcels


class Copied(Struct, frozen=True):
    source: str
    destination: str
    head: Head  # Of both.
    added: int  # Events: fewer than the head's position where an earlier copy was continued.


def copy(source: Ledger | str | Path, destination: Ledger | str | Path) -> Copied:
    """Copies a ledger as it is now, checking every hash. Receipts verify against the copy.

    The destination is new, or holds the start of the same history, which is then continued.
    """
    with _opened(source) as ledger:
        ledger.store.require()
        if not isinstance(destination, Ledger) and isinstance(file := located(destination), Path):
            ledger.store.require_other_file(file)
        with _opened(destination) as other, ledger.store.snapshot() as store:
            return _copy(store, other.store, ledger.progress)


def backup(ledger: Ledger, file: str | Path) -> Copied:
    """Writes one self-contained SQLite file, which appears whole or not at all.

    It replaces nothing but an earlier backup of this ledger.
    """
    ledger.store.require()
    if not isinstance(file := located(file), Path):
        raise BadInput("a backup is a file. To fill a PostgreSQL database, use `evalledger copy`.")
    ledger.store.require_other_file(file)
    with closing(SQLiteStore(file, ledger.store.timeout)) as held:
        path = held.path
        if held.exists:
            _common_head(ledger.store, held)
            if held.query("PRAGMA user_version") != [(sqlite_files.UNWRITTEN,)]:
                raise Conflict(f"{file} is a ledger in use, not a backup. Name another file.")
    if not path.parent.is_dir():
        raise BadInput(f"{file}: its folder does not exist. Create it first.")
    with TemporaryDirectory(prefix=f"{path.name}-partial-", dir=path.parent) as folder:
        draft = SQLiteStore(Path(folder, "draft.db"), ledger.store.timeout)
        draft.location = str(file)
        with closing(draft), ledger.store.snapshot() as store:
            copied = _copy(store, draft, ledger.progress)
            draft.query("PRAGMA journal_mode = DELETE")  # Needs no file beside it to be read.
            draft.query(f"PRAGMA user_version = {sqlite_files.UNWRITTEN}")
        if isinstance(ledger.store, SQLiteStore):
            shutil.copymode(ledger.store.path, draft.path)
        sqlite_files.publish(draft.path, path)
    return copied


@contextmanager
def _opened(ledger: Ledger | str | Path) -> Generator[Ledger]:
    if isinstance(ledger, Ledger):
        yield ledger
    elif not str(ledger):  # It would stand for the default ledger.
        raise BadInput("a ledger's location is empty. Name a file or a postgresql:// URL.")
    else:
        with Ledger(ledger) as opened:
            yield opened


def _copy(source: Store, target: Store, progress: Progress) -> Copied:
    end = head_of(source)
    check_nothing_else(source, genesis(source))
    target.look_again()
    if not (continued := target.exists):
        target.identity = source.identity
    else:
        _common_head(source, target)
    with target.turn():
        start = _common_head(source, target)
    for window in windows(source, start, end):
        for parcel in parcels(source, window):
            with target.turn():
                if head_of(target) != parcel.before:
                    raise Unavailable(
                        f"{target.location} was written to during the copy. Stop its writers, "
                        "then try again."
                    )
                target.append(parcel.after.commit, parcel.commit, parcel.spans, parcel.packs)
            progress("Copying", parcel.after.position, end.position)
    # An earlier copy holds text that was redacted since, and so does an interrupted redaction.
    redacted = [int(index.removeprefix(REDACTIONS)) for index in target.streams(REDACTIONS)]
    if sum(erase(target, run) for run in redacted) or (redacted and continued):
        target.scrub()
    return Copied(source.location, target.location, end, end.position - start.position)


def _common_head(source: Store, target: Store) -> Head:
    """The target's head, which the source's history must pass through."""
    head = head_of(target)
    if target.identity != source.identity:
        cause = "holds another ledger"
    elif head_of(source, head.commit) != head:
        cause = f"holds events that {source.location} does not"
    else:
        return head
    raise Conflict(
        f"{target.location} {cause}, and histories are never merged or overwritten. Name a new "
        "file or an empty database."
    )

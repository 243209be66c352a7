"""Catches the cache up on a spare core, while a large import is being written on another."""

import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress

from ...ledger.errors import LedgerError
from ...ledger.handle import Ledger
from ...ledger.importing.job import RECORDING
from ...ledger.workers import executor, usable_cores
from .file import views

_WORTH_A_PROCESS = 60_000  # Samples.


@contextmanager
def shadowing(ledger: Ledger) -> Generator[None]:
    """Only a head start: whatever is left undone, the next read does."""
    report, address, done = ledger.progress, ledger.store.address, threading.Event()

    def keep_up() -> None:
        with suppress(LedgerError), executor(1, isolate=True) as pool:
            for _ in pool.map(_catch_up, (address for _ in iter(done.is_set, True))):
                pass

    thread = threading.Thread(target=keep_up, daemon=True)

    def watch(label: str, count: int, total: int | None) -> None:
        large = label == RECORDING and (total or 0) >= _WORTH_A_PROCESS
        if large and address and thread.ident is None and usable_cores() > 1:
            thread.start()
        report(label, count, total)

    ledger.progress = watch
    try:
        yield
    finally:
        ledger.progress = report
        done.set()
        if thread.ident is not None:
            thread.join()


def _catch_up(address: str | None) -> None:
    with Ledger(address) as ledger:
        seen = ledger.head
        with views(ledger):
            pass
        if ledger.head == seen:
            time.sleep(0.01)

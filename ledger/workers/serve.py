"""The worker process: reads tasks from one pipe, and writes their results to another."""

import gc
import mmap
import os
import pickle
import sys
from contextlib import suppress
from typing import IO, Any

from .guard import LANE_BYTES, Guard, available
from .shipping import FAILURE, FUNCTION, READY, RECOVERY, RESULT, SAVED, pack, receive, send


def serve(parent: int, timeout: float | None, lanes_file: str | None) -> None:
    _die_with(parent)
    requests, replies = _take_pipes()
    lanes = None
    if lanes_file:
        with open(lanes_file, "r+b") as file:  # noqa: PTH123
            lanes = memoryview(mmap.mmap(file.fileno(), LANE_BYTES)).cast("q")
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # Bulk work makes many objects and few cycles.

    def new_guard() -> Guard:
        return Guard(lanes, timeout, lambda verdicts: send(replies, SAVED, pack(verdicts)))

    shipment, guard = b"", new_guard()
    function: Any = None
    with suppress(EOFError, BrokenPipeError):
        replies.write(READY)
        replies.flush()
        while True:
            kind, data = receive(requests)
            if kind == FUNCTION:
                shipment, function = data, None
            elif kind == RECOVERY:
                saved, guard.lost, guard.suspects = pickle.loads(data)
                for verdicts in saved:
                    guard.saved.update(pickle.loads(verdicts))
            else:
                try:
                    if function is None:
                        function = pickle.loads(shipment)
                    available[:] = [guard] if timeout else []
                    kind, data = RESULT, pack(function(pickle.loads(data)))
                except BaseException as error:
                    kind, data = FAILURE, _pack_error(error)
                sys.stdout.flush()
                send(replies, kind, data)
                guard = new_guard()


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the pipes out of reach: a scorer reads nothing, and prints to stderr."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return pipes


def _die_with(parent: int) -> None:
    """An idle worker ends when its pipe closes. This ends a busy one."""
    if sys.platform == "linux":
        import ctypes

        # PR_SET_PDEATHSIG with SIGKILL. The kernel needs no GIL, which a regex may be holding.
        ctypes.CDLL(None).prctl(1, ctypes.c_ulong(9))
    elif os.name == "posix":
        import threading
        import time

        def watch() -> None:
            while os.getppid() == parent:
                time.sleep(0.5)
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def _pack_error(error: BaseException) -> bytes:
    import traceback

    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(packed := pack((error, trace)))
    except Exception:
        return pack((RuntimeError(f"{type(error).__name__}: {error}"), trace))
    return packed

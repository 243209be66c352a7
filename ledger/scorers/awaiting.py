"""Runs an async scorer on several samples at once."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cache

from ..samples.model import Sample
from ..samples.verdicts import Verdict
from ..workers.guard import TIMEOUT, Guard, overdue
from .results import error_verdict

_starting = threading.Lock()


@cache
def _loop(_process: int, _depth: int) -> asyncio.AbstractEventLoop:
    """A lasting loop in its own thread: a scorer's clients are bound to the first that they meet.

    A forked child needs its own, and so does a scorer that another async scorer waits for.
    """
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # Raised in a task that a scorer made.
                loop.run_forever()

    thread = threading.Thread(target=run, name="evalledger-scorer", daemon=True)
    vars(thread)["depth"] = _depth + 1
    thread.start()
    return loop


def judge_concurrently(
    judge: Callable[[Sample], Awaitable[Verdict]],
    failed: Callable[[BaseException], Verdict],
    samples: dict[int, Sample],
    concurrency: int,
    guard: Guard,
) -> dict[int, Verdict]:
    """Verdicts by the samples' numbers."""
    timeout = guard.timeout or TIMEOUT
    verdicts: dict[int, Verdict] = {}
    abandoned = threading.Event()

    async def work(lane: int, numbers: Iterator[int]) -> None:
        for number in numbers:
            guard.lanes[lane] = number
            limit = asyncio.timeout(timeout)
            try:
                async with limit:
                    verdict = await judge(samples[number])
            except BaseException as error:
                verdict = error_verdict(overdue(timeout)) if limit.expired() else failed(error)
            guard.lanes[lane] = 0
            if abandoned.is_set():
                return
            verdicts[number] = verdict
            guard.save({number: verdict})

    async def work_through() -> None:
        await work(0, (number for number in samples if number in guard.suspects))
        others = (number for number in samples if number not in guard.suspects)
        lanes = range(1, min(concurrency, len(samples)) + 1)
        await asyncio.gather(*(work(lane, others) for lane in lanes))

    with _starting:
        loop = _loop(os.getpid(), getattr(threading.current_thread(), "depth", 0))
    job = asyncio.run_coroutine_threadsafe(work_through(), loop)
    try:
        job.result()
    finally:
        abandoned.set()
        job.cancel()
    return verdicts

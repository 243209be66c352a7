"""Runs tasks in processes on this machine."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from .base import Executor, R, T
from .crew import Crew
from .ordered import Pending, in_order
from .shipping import pack


class Local(Executor):
    """A thread feeds each process, so the workers go on while the consumer is busy."""

    def __init__(self, jobs: int, timeout: float | None) -> None:
        self._window = 2 * jobs + 1
        self._crew = Crew(timeout)
        self._threads = ThreadPoolExecutor(jobs, "evalledger-worker")

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        shipment = pack(function)

        def submit(task: bytes) -> Pending:
            return self._threads.submit(self._crew.run, shipment, task)

        return in_order(submit, tasks, lambda: self._window)

    def close(self) -> None:
        # The crew goes first: on Linux a process dies with the thread that started it.
        self._crew.close()
        self._threads.shutdown(cancel_futures=True)

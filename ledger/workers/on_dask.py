"""Runs tasks on Dask distributed. Each Dask thread guards a worker process, as a local one does."""

import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..errors import BadInput, Unavailable
from .base import Executor, R, T
from .crew import Crew
from .ordered import in_order
from .shipping import Message, pack

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 120
IDLE_SECONDS = 30  # A client that was killed cannot say that it is done.


class Cluster(Executor):
    def __init__(self, address: str, jobs: int | None, timeout: float) -> None:
        try:
            self._dask: Any = import_module("distributed")
        except ImportError:
            raise Unavailable(
                "a cluster needs Dask distributed. Install evalledger with its `cluster` extra."
            ) from None
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise BadInput(
                f"{address!r} is not a scheduler's address ({error}). Write tcp://HOST:8786."
            ) from None
        except (OSError, RuntimeError):
            raise Unavailable(
                f"no Dask scheduler answers at {address}. Check the address, and that it runs."
            ) from None
        self._address, self._jobs, self._timeout = address, jobs, timeout
        self._job = uuid.uuid4().hex
        self._threads, self._counted = 0, float("-inf")

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        # A task's result reaches each worker once and, unlike scattered data, outlives its holder.
        shipment = self._submit(bytes, pack(function))

        def submit(task: bytes) -> _Pending:
            return _Pending(self._submit(_run, self._job, self._timeout, shipment, task), self)

        return in_order(submit, tasks, lambda: self._jobs or 2 * self._count_threads() + 1)

    def _submit(self, function: Callable[..., object], *arguments: object) -> Any:
        key = f"evalledger-{uuid.uuid4().hex}"
        try:
            return self._client.submit(function, *arguments, key=key)
        except Exception as error:
            raise self._lost(error) from None

    def _count_threads(self) -> int:
        """Asks again each second, since workers come and go."""
        if time.monotonic() > self._counted + 1:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._lost(error) from None
            self._counted = time.monotonic()
        return self._threads

    def wait(self, future: Any) -> Message:
        deserted = 0
        while deserted < WAIT_FOR_WORKERS_SECONDS:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                deserted = 0 if self._count_threads() else deserted + 1
            except (OSError, ImportError, CancelledError, self._dask.KilledWorker) as error:
                raise self._lost(error) from None
        raise Unavailable(
            f"the cluster at {self._address} has no workers. Start some, and run the job again."
        )

    def _lost(self, error: Exception) -> Unavailable:
        return Unavailable(
            f"the cluster at {self._address} could not run a task ({error}). Check that it is up, "
            "with this version of evalledger on every machine, and run the job again."
        )

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # Idle processes also end by themselves.
                self._client.run(_finish, self._job, on_error="ignore", callback_timeout=5)
        self._client.close()


class _Pending:
    def __init__(self, future: Any, cluster: Cluster) -> None:
        self._future, self._cluster = future, cluster

    def result(self) -> Message:
        return self._cluster.wait(self._future)

    def cancel(self) -> None:
        self._future.release()


# The rest runs inside a Dask worker.

_crews: dict[str, Crew] = {}
_timers: dict[str, threading.Timer] = {}


def _run(job: str, timeout: float, shipment: bytes, task: bytes) -> Message:
    crew = _crews.setdefault(job, Crew(timeout))
    try:
        return crew.run(shipment, task)
    finally:
        if earlier := _timers.pop(job, None):
            earlier.cancel()
        if job in _crews:
            _timers[job] = timer = threading.Timer(IDLE_SECONDS, crew.dismiss_idle)
            timer.daemon = True
            timer.start()


def _finish(job: str) -> None:
    if timer := _timers.pop(job, None):
        timer.cancel()
    if crew := _crews.pop(job, None):
        crew.close()

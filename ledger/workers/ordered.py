"""Keeps a few tasks in flight, and yields their results in order."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from .shipping import FAILURE, Message, pack


class Pending(Protocol):
    def result(self) -> Message: ...
    def cancel(self) -> object: ...


class WorkerTraceback(Exception):
    """Where in the worker an exception was raised."""


def in_order(
    submit: Callable[[bytes], Pending], tasks: Iterable[object], window: Callable[[], int]
) -> Iterator[Any]:
    pending: deque[Pending] = deque()
    remaining = iter(tasks)
    refusal: Exception | None = None
    try:
        while True:
            try:
                pending.append(submit(pack(next(remaining))))
            except StopIteration:
                break
            except Exception as error:
                refusal = error  # Earlier tasks speak first, as they would in one process.
                break
            while len(pending) >= window():
                yield _opened(pending.popleft().result())
        while pending:
            yield _opened(pending.popleft().result())
        if refusal:
            raise refusal
    finally:
        for abandoned in pending:
            abandoned.cancel()


def _opened(reply: Message) -> Any:
    kind, data = reply
    value = pickle.loads(data)
    if kind == FAILURE:
        error, trace = value
        raise error from WorkerTraceback(trace)
    return value

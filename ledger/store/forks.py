"""Harnesses fork. A child must not share its parent's connections and locks."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol
from weakref import WeakValueDictionary


class Forkable(Protocol):
    def across_fork(self) -> AbstractContextManager[None]:
        """Entered before a fork, and left in both the parent and the child."""
        ...


class _Fork(threading.local):
    def __init__(self) -> None:
        self.stack = ExitStack()


_watched: WeakValueDictionary[int, Forkable] = WeakValueDictionary()
_fork = _Fork()
_private: set[int] = set()
_changing = threading.RLock()


def watch_forks(owner: Forkable) -> None:
    _watched[id(owner)] = owner


def open_private(opener: Callable[[], int]) -> int:
    """A descriptor that a child does not inherit. A file lock lasts while any copy is open."""
    with _changing:
        _private.add(file := opener())
    return file


def close_private(file: int) -> None:
    with _changing:
        _private.remove(file)
        os.close(file)


def _before() -> None:
    for reference in _watched.valuerefs():
        if (owner := reference()) is not None:
            _fork.stack.enter_context(owner.across_fork())
    _fork.stack.enter_context(_changing)


def _after() -> None:
    _fork.stack.close()


def _after_in_child() -> None:
    while _private:
        os.close(_private.pop())
    _after()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after_in_child)

"""The executor's interface, which is also its simplest form."""

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Executor:
    """Runs tasks in this process. Subclasses run them elsewhere, with the same results."""

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Results in task order. Tasks are pulled only a few ahead of the consumer."""
        return (function(task) for task in tasks)

    def close(self) -> None:
        """Ends every worker, busy or not."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""Runs a function over tasks: in this process, on this machine's cores, or on a cluster."""

import os

from ..errors import BadInput
from .base import Executor
from .guard import TIMEOUT

__all__ = ["Executor", "executor", "usable_cores"]


def executor(
    jobs: int | None = None,
    *,
    isolate: bool = False,
    timeout: float = TIMEOUT,
    cluster: str | None = None,
) -> Executor:
    """An executor to use in a `with` block. `jobs=None` takes every usable core.

    With `isolate`, and always on a cluster, a sample on which a scorer kills its process or hangs
    for `timeout` seconds gets an `error` verdict, and its task goes on. Tasks are repeated for
    that, so a task must judge the same samples in the same order each time.
    """
    if jobs is not None and jobs < 1:
        raise BadInput(f"{jobs} jobs cannot do any work. Give 1 or more.")
    if not timeout > 0:
        raise BadInput(f"a time-out of {timeout} seconds leaves no time. Give more than 0.")
    if cluster is not None:
        from .on_dask import Cluster

        return Cluster(cluster, jobs, timeout)
    jobs = jobs or usable_cores()
    if jobs == 1 and not isolate:
        return Executor()
    from .local import Local

    return Local(jobs, timeout if isolate else None)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1

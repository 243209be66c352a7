"""SWE-bench's run report: counts, and lists of instance ids."""

from collections.abc import Iterator

from . import records
from .harness import as_list, deciding_first, grades, header, headline
from .reader import ReadOptions, Row, Source

_LISTS = ("submitted", "completed", "resolved", "unresolved", "empty_patch", "error")


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report = {name: span.value() for name, span in records.document(source).items()}
    lists = {name: set(as_list(report.get(f"{name}_ids"))) for name in _LISTS}
    planned = report["total_instances"]
    share = report.get("resolved_instances", len(lists["resolved"])) / planned if planned else None
    yield (
        "",
        header(
            "swe-bench",
            {"evaluator": "swe-bench", "scorer": {"name": "resolved", "harness": "swe-bench"}},
            expected=planned,
            scores=deciding_first(["resolved"], options.primary),
            published=headline("resolved of all instances", share, rows=planned),
            source=report,
        ),
    )
    # A run of some instances lists all predictions as submitted, also those that it did not run.
    ran = set[str]().union(*(lists[name] for name in _LISTS[1:]))
    for task in sorted(ran if len(lists["submitted"]) > planned else ran | lists["submitted"]):
        broke = task in lists["error"] and task not in lists["resolved"]
        score = None if broke or task not in ran else float(task in lists["resolved"])
        record = {
            "task": task,
            "attempt": 0,
            "family": task.rpartition("-")[0],  # The repository.
            "status": "error" if broke else None,
            **grades({"resolved": score}, "resolved"),
            "source": {"lists": [name for name in _LISTS if task in lists[name]]},
        }
        yield f"instance {task}", record

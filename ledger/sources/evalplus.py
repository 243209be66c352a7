"""EvalPlus: one JSON document with each task's attempts, in its current layout or its old one."""

from collections.abc import Iterator
from typing import Any

from . import records
from .harness import Json, as_dict, as_list, deciding_first, grades, header, headline
from .reader import ReadOptions, Row, Source


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    fields = records.document(source)
    tasks = fields.pop("eval").fields()
    log = {name: span.value() for name, span in fields.items()}
    scores = deciding_first(("base", "plus"), options.primary)
    benchmark = next(iter(tasks), "").rpartition("/")[0].lower()
    scorer = {"name": scores[0], "harness": "evalplus", "tests": log.get("hash")}
    rates = as_dict(log.get("pass_at_k"))
    published = [
        figure
        for name in scores
        for figure in headline("pass@1", as_dict(rates.get(name)).get("pass@1"), name)
    ]
    yield (
        "",
        header(
            "evalplus",
            {"evaluator": "evalplus", "scorer": scorer},
            track=f"{benchmark}+" if benchmark else "evalplus",
            scores=scores,
            started=log.get("date"),
            published=published,
            source=log,
        ),
    )
    for task, span in tasks.items():
        with source.reading(span.start):
            attempts = [
                _record(task, *each, scores[0]) for each in enumerate(_attempts(span.value()))
            ]
        yield from ((span.start, attempt) for attempt in attempts)


def _attempts(given: Any) -> list[Json]:
    if isinstance(given, list):
        return as_list(given)
    plus = given.get("plus") or [[None, None]] * len(given["base"])
    return [
        {"base_status": base[0], "plus_status": extra[0], "base": base, "plus": extra}
        for base, extra in zip(given["base"], plus, strict=True)
    ]


def _passed(status: str | None) -> float | None:
    return None if status is None else float(status in ("pass", "success"))


def _record(task: str, attempt: int, row: Json, primary: str) -> Json:
    base, extra = _passed(row["base_status"]), _passed(row.get("plus_status"))
    both = None if base is None or extra is None else base * extra
    return {
        "task": task,
        "attempt": attempt,
        "output": row.get("solution"),
        **grades({"base": base, "plus": both}, primary),
        "source": row,
    }

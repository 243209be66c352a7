"""promptfoo: one JSON document, with a run for each pair of prompt and provider."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw

from ..codec import decode, encode
from ..samples.credentials import without_credentials
from . import records
from .harness import (
    Json,
    as_dict,
    as_list,
    as_number,
    deciding_first,
    grades,
    header,
    headline,
    numbers_in,
    picked,
    stated,
    total,
    versioned,
)
from .reader import Block, ReadOptions, Row, Source
from .spans import Span

_REAL_ERROR = 2  # As a `failureReason`. 1 is a wrong answer.
_COUNTS = ("testPassCount", "testFailCount", "testErrorCount")

Samples = list[tuple[list[Span], tuple[Any, ...]]]


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    outer = records.document(source)
    inner = outer if "stats" in outer else outer["results"].fields()
    log = {
        name: span.value()
        for name, span in (outer | inner).items()
        if name not in ("results", "table")
    }
    columns: dict[tuple[Any, ...], tuple[Json, Samples]] = {}
    tests: dict[bytes, int] = {}
    names = {"success": None}
    for span in inner["results"].items():
        with source.reading(span.start):
            row = span.value()
            # Old files number neither tests nor prompts.
            test = row.get("testIdx", tests.setdefault(encode(row.get("vars")), len(tests)))
            column = (row.get("promptIdx", _template(row)), _provider(row).get("id"))
            columns.setdefault(column, (row, []))[1].append(([span], (test,)))
            names |= dict.fromkeys(_scores(row))
    scores = deciding_first(names, options.primary)
    every_test = {known for _, samples in columns.values() for _, known in samples}
    in_order = sorted(columns.values(), key=lambda column: column[0].get("promptIdx", 0))
    for number, (row, samples) in enumerate(in_order):
        prompts = as_list(log.get("prompts"))
        index = row.get("promptIdx", number)
        prompt = as_dict(prompts[index] if 0 <= index < len(prompts) else None)
        counts = as_dict(prompt.get("metrics"))
        graded = int(total(counts.get(name) for name in _COUNTS) or 0)
        passed = counts.get("testPassCount", 0) / graded if graded else None
        yield (
            samples[0][0][0].start,
            header(
                "promptfoo",
                _condition(log, row, prompt, scores[0]),
                run=f"{log['evalId']}-{number}" if log.get("evalId") else None,
                expected=max(graded, len(every_test), len(samples)),
                scores=scores,
                started=log.get("timestamp"),
                published=headline("pass rate", passed, "success", graded),
                source=log,
            ),
        )
        yield from records.joined_blocks(samples, partial(_record, scores[0]))


def _provider(row: Json) -> Json:
    given = row.get("provider")
    return {"id": given} if isinstance(given, str) else as_dict(given)


def _template(row: Json) -> str | None:
    prompt = as_dict(row.get("prompt"))
    return prompt.get("label") or prompt.get("display")


def _condition(log: Json, row: Json, prompt: Json, primary: str) -> Json:
    config, provider = as_dict(log.get("config")), _provider(row)
    declared = next(
        (
            entry
            for entry in map(as_dict, as_list(config.get("providers")))
            if stated(picked(entry, ("id", "label"))) == stated(picked(provider, ("id", "label")))
        ),
        provider,
    )
    return {
        "model": provider.get("id"),
        "prompt": prompt.get("raw") or _template(row),
        "settings": as_dict(declared.get("config")) | as_dict(prompt.get("config")),
        "evaluator": versioned("promptfoo", as_dict(log.get("metadata")).get("promptfooVersion")),
        # Each test's own assertions are its target. These apply to all, and name the grader.
        "scorer": stated({"name": primary, "default_test": config.get("defaultTest")}),
    }


def _scores(row: Json) -> dict[str, float | None]:
    own = {"success": as_number(row["success"]), "score": as_number(row.get("score"))}
    return own | numbers_in(row.get("namedScores")) | own


def _record(primary: str, test: int, text: bytes) -> Json:
    row = decode(text)
    response, grading = as_dict(row.get("response")), as_dict(row.get("gradingResult"))
    usage = as_dict(response.get("tokenUsage"))
    broke = row.get("failureReason") == _REAL_ERROR or (
        row.get("error") and not grading and "output" not in response
    )
    parts = [bool(part.get("pass")) for part in as_list(grading.get("componentResults"))]
    milliseconds = as_number(row.get("latencyMs"))
    return {
        "task": test,
        "uuid": row.get("id"),
        "prompt": as_dict(row.get("prompt")).get("raw"),
        "output": response.get("output"),
        "target": without_credentials(as_dict(row.get("testCase")).get("assert") or None, False),
        "status": "error" if broke else None,
        "error": row.get("error") if broke else None,
        **grades(_scores(row), primary),
        "components": {"assertions": [sum(parts), len(parts)]} if parts else None,
        "latency": None if milliseconds is None else milliseconds / 1000,
        "cost": row.get("cost"),
        "tokens": {
            "input": usage.get("prompt"),
            "output": usage.get("completion"),
            "cache": usage.get("cached"),
        },
        "source": Raw(text),
    }

"""promptfoo: a JSON document or its rows alone, with a run for each prompt and provider."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from typing import Any

from msgspec import Raw

from ..codec import decode, encode
from ..samples.credentials import without_credentials
from . import records
from .formats import first_keys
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
    without,
)
from .reader import Block, ReadOptions, Row, Source
from .spans import Span

_REAL_ERROR = 2  # As a `failureReason`. 1 is a wrong answer.
_COUNTS = ("testPassCount", "testFailCount", "testErrorCount")

Samples = list[tuple[list[Span], tuple[Any, ...]]]


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    log, rows = _log_and_rows(source)
    columns: dict[tuple[Any, ...], tuple[Json, Samples]] = {}
    tests: dict[bytes, int] = {}
    names = {"success": None}
    repeated: dict[int, tuple[bytes, int]] = {}
    for span in rows:
        with source.reading(span.start):
            row = span.value()
            # Old files number neither tests nor prompts.
            test = row.get("testIdx", tests.setdefault(encode(row.get("vars")), len(tests)))
            column = (row.get("promptIdx", _template(row)), _provider(row).get("id"))
            columns.setdefault(column, (row, []))[1].append(([span], (test,)))
            names |= dict.fromkeys(_scores(row))
            if (times := _repeats(log, row)) > 1:
                repeated[test] = sha256(encode(row["testCase"])).digest(), times
    scores = deciding_first(names, options.primary)
    every_test = {known for _, samples in columns.values() for _, known in samples}
    in_order = sorted(columns.values(), key=lambda column: column[0].get("promptIdx", 0))
    convert = partial(_record, scores[0], _attempts(repeated))
    alike = Counter[bytes]()
    for number, (row, samples) in enumerate(in_order):
        twins = encode([picked(_provider(row), ("id", "label")), _template(row)])
        settings = _settings(log, _provider(row), alike[twins])
        alike[twins] += 1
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
                _condition(log, row, prompt, settings, scores[0]),
                run=f"{log['evalId']}-{number}" if log.get("evalId") else None,
                expected=max(graded, len(every_test), len(samples)),
                scores=scores,
                started=log.get("timestamp"),
                published=headline("pass rate", passed, "success", graded),
                source=log,
            ),
        )
        yield from records.joined_blocks(samples, convert)


def _log_and_rows(source: Source) -> tuple[Json, Iterable[Span]]:
    if "testIdx" in first_keys(source):
        return {}, records.spans(source)
    outer = records.document(source)
    inner = outer if "stats" in outer else outer["results"].fields()
    kept = without(outer | inner, ("results", "table"))
    return {name: span.value() for name, span in kept.items()}, inner["results"].items()


def _repeats(log: Json, row: Json) -> int:
    """How often the file says that this row's test was run."""
    config, test = as_dict(log.get("config")), as_dict(row.get("testCase"))
    places = (
        *(test.get("options"), log.get("runtimeOptions")),
        *(config.get("commandLineOptions"), config.get("evaluateOptions")),
    )
    counts = (as_number(as_dict(place).get("repeat")) for place in places)
    return int(next(filter(None, counts), 1)) if test else 1


def _attempts(repeated: dict[int, tuple[bytes, int]]) -> dict[int, tuple[int, int]]:
    """Each repeat has a `testIdx` of its own. Gives it that of the first, and its attempt."""
    seen: dict[bytes, list[int]] = {}
    found: dict[int, tuple[int, int]] = {}
    for test, (content, times) in sorted(repeated.items()):
        same = seen.setdefault(content, [])
        attempt = len(same) % times
        same.append(test)
        found[test] = same[-1 - attempt], attempt
    return found


def _provider(row: Json) -> Json:
    given = row.get("provider")
    return {"id": given} if isinstance(given, str) else as_dict(given)


def _template(row: Json) -> str | None:
    prompt = as_dict(row.get("prompt"))
    return prompt.get("label") or prompt.get("display")


def _settings(log: Json, provider: Json, earlier: int) -> Json:
    """Of providers that share id and label, only the order tells which one a column had."""
    declared = [
        entry
        for entry in map(as_dict, as_list(as_dict(log.get("config")).get("providers")))
        if stated(picked(entry, ("id", "label"))) == stated(picked(provider, ("id", "label")))
    ] or [provider]
    return as_dict(declared[min(earlier, len(declared) - 1)].get("config"))


def _condition(log: Json, row: Json, prompt: Json, settings: Json, primary: str) -> Json:
    config, provider = as_dict(log.get("config")), _provider(row)
    return {
        "model": provider.get("id"),
        "prompt": prompt.get("raw") or _template(row),
        # Where the settings are in another file, nothing else keeps two `http` providers apart.
        "label": None if settings else provider.get("label"),
        "settings": settings | as_dict(prompt.get("config")),
        "evaluator": versioned("promptfoo", as_dict(log.get("metadata")).get("promptfooVersion")),
        # Each test's own assertions are its target. These apply to all, and name the grader.
        "scorer": stated({"name": primary, "default_test": config.get("defaultTest")}),
    }


def _scores(row: Json) -> dict[str, float | None]:
    own = {"success": as_number(row["success"]), "score": as_number(row.get("score"))}
    return own | numbers_in(row.get("namedScores")) | own


def _record(primary: str, attempts: dict[int, tuple[int, int]], test: int, text: bytes) -> Json:
    row = decode(text)
    task, attempt = attempts.get(test, (test, None))
    response, grading = as_dict(row.get("response")), as_dict(row.get("gradingResult"))
    usage = as_dict(response.get("tokenUsage"))
    broke = row.get("failureReason") == _REAL_ERROR or (
        row.get("error") and not grading and "output" not in response
    )
    parts = [bool(part.get("pass")) for part in as_list(grading.get("componentResults"))]
    milliseconds = as_number(row.get("latencyMs"))
    return {
        "task": task,
        "attempt": attempt,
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

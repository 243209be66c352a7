"""HumanEval and HumanEval-X: one graded completion on each line."""

from collections.abc import Iterator

from msgspec import Raw

from ..codec import decode
from ..errors import BadInput
from . import records
from .harness import Json, as_dict, as_list, deciding_first, grades, header
from .reader import Block, ReadOptions, Row, Source

_LANGUAGES = ("python", "java", "javascript", "js", "cpp", "go", "rust")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    first = records.first_record(source)
    _, language = _task(first.value() if first else {})
    track = "humaneval-x" if language else "humaneval"
    condition = {"evaluator": track, "scorer": {"name": "passed", "harness": track}}
    scores = deciding_first(["passed"], options.primary)
    yield "", header("humaneval", condition, track=track, scores=scores)
    yield from records.blocks(records.spans(source), _record)


def _task(row: Json) -> tuple[object, str | None]:
    """HumanEval-X's `Java/47` is problem 47 in Java."""
    prefix, _, number = str(row["task_id"]).partition("/")
    if number and prefix.lower() in _LANGUAGES:
        return number, prefix.lower()
    return row["task_id"], None


def _record(text: bytes) -> Json:
    row = decode(text)
    task, language = _task(row)
    if not isinstance(row["passed"], bool):
        raise BadInput("`passed` must be true or false. Correct it.")
    output = row.get("completion", row.get("generation"))
    # Some authors store the provider's whole response.
    choices = as_list(as_dict(output).get("choices"))
    usage = as_dict(as_dict(output).get("usage"))
    return {
        "task": task,
        "language": language,
        "attempt": row.get("completion_id", row.get("completion_index")),
        "prompt": row.get("prompt"),
        "output": choices[0].get("text", output) if choices else output,
        **grades({"passed": float(row["passed"])}, "passed"),
        "tokens": {"input": usage.get("prompt_tokens"), "output": usage.get("completion_tokens")},
        "source": Raw(text),
    }

"""OpenAI evals: a line for the run, one for its report, and several events for each sample."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw

from ..codec import decode
from ..errors import BadInput
from . import records
from .harness import (
    Json,
    as_dict,
    as_list,
    deciding_first,
    grades,
    header,
    headline,
    numbers_in,
    stated,
    without,
)
from .reader import Block, ReadOptions, Row, Source
from .spans import Span


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    log: Json = {}
    samples: dict[str, list[Span]] = {}
    names: dict[str, None] = {}
    for span in records.spans(source):
        with source.reading(span.start):
            line = span.value()
            if "spec" in line and "spec" in log:
                raise BadInput("a second run starts here. Give each run a file of its own.")
            if "spec" in line or "final_report" in line:
                log |= line
            elif line["sample_id"] is not None:
                samples.setdefault(line["sample_id"], []).append(span)
                names |= dict.fromkeys(_scores([line]))
    spec, report = as_dict(log.get("spec")), as_dict(log.get("final_report"))
    scores = deciding_first(sorted(names, key=lambda name: name != "match"), options.primary)
    primary = scores[0] if scores else None
    published = [
        figure
        for name in scores
        for label in ["accuracy" if name == "match" else name]
        for figure in headline(label, report.get(label), name)
    ]
    yield (
        "",
        header(
            "openai-evals",
            _condition(spec, primary),
            run=spec.get("run_id"),
            track=spec.get("base_eval") or spec.get("eval_name") or "openai-evals",
            scores=scores,
            started=spec.get("created_at"),
            cancelled="final_report" not in log,
            published=published,
            source=log,
        ),
    )
    yield from records.joined_blocks(((s, ()) for s in samples.values()), partial(_record, primary))


def _condition(spec: Json, primary: str | None) -> Json:
    config = as_dict(spec.get("run_config"))
    definition = as_dict(config.get("eval_spec"))
    models = as_list(spec.get("completion_fns")) or [spec.get("model_name")]
    scorer = {
        "name": primary,
        "class": definition.get("cls"),
        "options": without(as_dict(definition.get("args")), ["samples_jsonl"]),
        # Of several completion functions the last grades. One alone grades itself.
        "grader": models[-1] if "modelgraded" in str(definition.get("cls")) else None,
    }
    return {
        "model": models[0],
        "task": spec.get("eval_name"),
        "seed": config.get("seed"),
        "tools": [],
        "sandbox": "none",
        "evaluator": "openai-evals",
        "scorer": stated(scorer) if primary else None,
    }


def _data(events: list[Json], kind: str) -> list[Json]:
    return [as_dict(event.get("data")) for event in events if event["type"] == kind]


def _scores(events: list[Json]) -> dict[str, float | None]:
    matches = [match["correct"] is True for match in _data(events, "match")]
    scores: dict[str, float | None] = {"match": sum(matches) / len(matches)} if matches else {}
    for metrics in _data(events, "metrics"):
        scores = numbers_in(metrics) | scores
    return scores


def _record(primary: str | None, *texts: bytes) -> Json:
    events = [decode(text) for text in texts]
    sampling, match, error = (
        (_data(events, kind) or [{}])[0] for kind in ("sampling", "match", "error")
    )
    sampled: Any = sampling.get("sampled", match.get("sampled"))
    usage = as_dict(sampling.get("usage"))
    graded = grades(_scores(events), primary)
    return {
        "task": events[0]["sample_id"],
        "attempt": 0,
        "prompt": sampling.get("prompt"),
        "output": as_list(sampled)[0] if len(as_list(sampled)) == 1 else sampled,
        "target": match.get("expected"),
        "status": "error" if error and graded["verdict"] == "unscored" else None,
        "error": error.get("message") or error,
        **graded,
        "time": events[0].get("created_at"),
        "tokens": {"input": usage.get("prompt_tokens"), "output": usage.get("completion_tokens")},
        "source": [Raw(text) for text in texts],
    }

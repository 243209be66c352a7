"""lm-evaluation-harness: a samples file, described by the results file beside it."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw

from ..codec import decode, encode
from ..errors import BadInput
from . import companions, records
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
    picked,
    stated,
    versioned,
    without,
)
from .reader import Block, ReadOptions, Row, Source
from .spans import Span

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d_.:-]*\d")
_ADDRESS = re.compile(rb" at 0x[0-9a-f]+>")  # In a function's repr, and new in every process.
_HASHES = ("doc_hash", "prompt_hash", "target_hash")
_NO_SCORES = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", *_HASHES)
_TRANSPORT = (
    *("batch_size", "max_batch_size", "device", "num_concurrent", "max_retries", "cache_dir"),
    *("gpu_memory_utilization", "trust_remote_code"),
)
_PROMPT = (
    *("description", "doc_to_text", "doc_to_choice", "num_fewshot", "fewshot_config"),
    *("fewshot_split", "target_delimiter", "fewshot_delimiter", "gen_prefix"),
)
_CHAT = ("system_instruction", "chat_template_sha", "fewshot_as_multiturn")
_SEEDS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    if "versions" not in first_keys(source):
        yield from _run(source, records.spans(source), partial(_summary, source), options)
        return
    # What `simple_evaluate` returns, saved whole: the results, and each task's rows in `samples`.
    fields = records.document(source)
    tasks = fields.pop("samples").fields()
    summary = {name: span.value() for name, span in fields.items()}
    for task, rows in tasks.items():
        yield from _run(source, rows.items(), lambda _, task=task: (summary, task), options)


def _run(
    source: Source,
    spans: Iterable[Span],
    describe: Callable[[str], tuple[Json, str]],
    options: ReadOptions,
) -> Iterator[Row | Block]:
    """One task's rows. `describe` gives the results and the task's name, from the rows' hash."""
    # A document has a row for each filter. They are scores of one attempt, and lie far apart.
    documents: dict[str, dict[str, Span]] = {}
    names: dict[str, None] = {}
    task_hash = hashlib.sha256()
    for span in spans:
        with source.reading(span.start):
            row = span.value()
            rows = documents.setdefault(str(row["doc_id"]), {})
            # Older rows do not name their filter, but come in the filters' order.
            if (name := str(row.get("filter", len(rows)))) in rows:
                raise BadInput(f"document {row['doc_id']} is here twice. Import one run a file.")
            names |= dict.fromkeys(_scores(row, "{" + str(len(rows)) + "}"))
            rows[name] = span
            task_hash.update("".join(str(row.get(key)) for key in _HASHES).encode())
    summary, task = describe(task_hash.hexdigest())
    config = decode(_ADDRESS.sub(b">", encode(as_dict(summary.get("configs")).get(task) or {})))
    filters = [str(entry["name"]) for entry in as_list(config.get("filter_list"))]
    filters += [f"filter {n + 1}" if n else "none" for n in range(len(filters), 16)]
    found = [re.sub(r"\{(\d+)\}$", lambda n: filters[int(n[1])], name) for name in names]
    # A figure such as perplexity is no grade, so it decides only if nothing else can.
    higher = as_dict(as_dict(summary.get("higher_is_better")).get(task))
    found.sort(key=lambda name: _lower_is_better(name.partition(",")[0], higher, config))
    scores = deciding_first(found, options.primary)
    primary = scores[0] if scores else None
    planned = as_dict(as_dict(summary.get("n-samples")).get(task)).get("effective")
    results = as_dict(as_dict(summary.get("results")).get(task))
    published = [
        figure for name in scores for figure in headline(name, results.get(name), name, planned)
    ]
    yield (
        "",
        header(
            "lm-eval",
            _condition(summary, config, primary),
            track=task or "lm-eval",
            expected=planned,
            scores=scores,
            started=summary.get("date"),
            published=published,
            source=summary or None,
        ),
    )
    samples = ((list(rows.values()), ()) for rows in documents.values())
    yield from records.joined_blocks(samples, partial(_record, primary, filters))


def _lower_is_better(metric: str, higher: Json, config: Json) -> bool:
    """Older results say so only in the task's configuration, and rows alone not at all."""
    entry = _entry(config.get("metric_list"), "metric", metric) or {}
    return higher.get(metric, entry.get("higher_is_better", metric != "perplexity")) is False


def may_belong_together(samples: Path, results: Path) -> bool:
    """Unless their names hold different times."""
    stamps = [_STAMP.search(path.name) for path in (samples, results)]
    return len({re.sub(r"\D", "", stamp[0]) for stamp in stamps if stamp}) < 2


def _summary(source: Source, task_hash: str) -> tuple[Json, str]:
    """The results file and the task in it that these samples belong to."""
    own = source.origin or Path()
    fits: list[tuple[tuple[bool, int], Path, Json, str]] = []
    for path in companions.beside(source, "lm-eval results", "results"):
        if may_belong_together(own, path):
            summary = companions.rows_of(path)[0]
            tasks = as_dict(summary.get("configs")) or as_dict(summary["results"])
            for task in tasks:
                by_hash = as_dict(summary.get("task_hashes")).get(task) == task_hash
                by_name = len(task) if _is_named_for(own.name, task) else 0
                if by_hash or by_name or not own.name.startswith("samples_") or len(tasks) == 1:
                    fits.append(((by_hash, by_name), path, summary, task))
    best = [fit for fit in fits if fit[0] == max(other[0] for other in fits)]
    if len(best) > 1:
        choices = " and ".join(f"{task} in {path.name}" for _, path, _, task in best[:2])
        raise BadInput(f"both {choices} could describe it. Give it the name that lm-eval gave it.")
    return (best[0][2], best[0][3]) if best else ({}, "")


def _is_named_for(file: str, task: str) -> bool:
    """`samples_TASK_TIME.jsonl`, or up to 0.4.2 `MODEL_ARGUMENTS_TASK.jsonl`."""
    before = "samples" if file.startswith("samples_") else ".*"
    return bool(re.match(rf"{before}_{re.escape(task)}(_\d{{4}}-|\.json)", file))


def _condition(summary: Json, config: Json, primary: str | None) -> Json:
    run = as_dict(summary.get("config"))
    arguments = _model_arguments(run.get("model_args"))
    metric, _, filter_name = (primary or "").partition(",")
    scorer = {
        "name": primary,
        "metric": _entry(config.get("metric_list"), "metric", metric),
        "filter": _entry(config.get("filter_list"), "name", filter_name),
        "process_results": config.get("process_results"),
    }
    if not summary:
        return {"evaluator": "lm-eval", "scorer": stated(scorer)}
    task = picked(config, ("task", "dataset_path", "dataset_name", "output_type", "repeats"))
    return {
        "model": arguments.get("pretrained") or arguments.get("model") or summary.get("model_name"),
        "checkpoint": arguments.get("revision"),
        "adapter": arguments.get("peft"),
        "backend": run.get("model"),
        "model_args": without(arguments, ("pretrained", "model", "revision", "peft", *_TRANSPORT)),
        "task": stated(task | picked(as_dict(config.get("metadata")), ["version"])),
        "prompt": stated(picked(config, _PROMPT) | picked(summary, _CHAT)),
        "settings": as_dict(config.get("generation_kwargs")) | stated(picked(run, _SEEDS)),
        "tools": [],
        "sandbox": "none",
        "evaluator": versioned("lm-eval", summary.get("lm_eval_version")),
        "scorer": stated(scorer),
    }


def _model_arguments(given: Any) -> Json:
    if not isinstance(given, str):
        return as_dict(given)
    pairs = (pair.partition("=") for pair in given.split(","))
    return {name.strip(): value for name, _, value in pairs if name}


def _entry(entries: Any, key: str, name: str) -> Json | None:
    return next((entry for entry in as_list(entries) if entry.get(key) == name), None)


def _values(row: Json, filter_name: str) -> Json:
    metrics = row.get("metrics") or without(row, (*_NO_SCORES, "filter", "metrics"))
    # `--predict_only` writes a placeholder of 999 under the name `bypass`.
    graded = [metric for metric in metrics if metric != "bypass"]
    return {f"{metric},{row.get('filter', filter_name)}": row.get(metric) for metric in graded}


def _decisions(value: Any) -> list[int] | None:
    """A list of booleans, which the harness pools element by element."""
    items = as_list(value)
    return [sum(items), len(items)] if items and all(type(i) is bool for i in items) else None


def _scores(row: Json, filter_name: str) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for name, value in _values(row, filter_name).items():
        if pair := _decisions(value):
            scores[name] = pair[0] / pair[1]
        elif value is None or as_number(value) is not None:
            scores[name] = as_number(value)
    return scores


def _record(primary: str | None, filters: list[str], *texts: bytes) -> Json:
    rows = [decode(text) for text in texts]
    scores: dict[str, float | None] = {}
    components: Json = {}
    for row, name in zip(rows, filters, strict=False):
        scores |= _scores(row, name)
        components |= {key: _decisions(value) for key, value in _values(row, name).items()}
    first = rows[0]
    responses = [r for each in first["resps"] for r in as_list(each) or [each]]
    return {
        "task": first["doc_id"],
        "attempt": 0,
        "prompt": _prompt(first.get("arguments")),
        "output": responses[0] if len(responses) == 1 else responses,
        "target": first.get("target"),
        **grades(scores, primary),
        "components": components,
        "source": Raw(texts[0]) if len(texts) == 1 else [Raw(text) for text in texts],
    }


def _prompt(arguments: Any) -> Any:
    requests = as_list(arguments) or list(as_dict(arguments).values())
    if not requests:
        return None
    prompt = as_list(requests[0])[0] if as_list(requests[0]) else requests[0]["arg_0"]
    return prompt[0] if len(as_list(prompt)) == 1 else prompt

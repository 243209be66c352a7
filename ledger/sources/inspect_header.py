"""What an Inspect log says of itself, as a header of ours."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from ..samples.model import Header
from ..samples.times import iso_time
from .harness import (
    Json,
    as_dict,
    as_list,
    deciding_first,
    header,
    headline,
    picked,
    stated,
    without,
)
from .inspect_sample import named_values

_TRANSPORT = (
    *("max_retries", "max_transient_retries", "max_connections", "adaptive_connections"),
    *("cache_prompt", "batch"),
)
_LIMITS = (
    *("message_limit", "max_messages", "token_limit", "turn_limit", "working_limit"),
    *("cost_limit", "approval", "retry_on_error"),
)
_ID_LETTERS = "23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def header_of(log: Json, scores: Iterable[Json], primary: str | None = None) -> Header:
    """`log` is the log without its samples. `scores` are the samples' `scores`, in order.

    Only samples tell the names in a dict of values. No more of them are read than that takes.
    """
    spec, results = log["eval"], as_dict(log.get("results"))
    declared = _declared_scorers(spec, results)
    examples = _examples(declared, scores)
    owners = {
        name: scorer for scorer, given in examples.items() for name in named_values(scorer, given)
    }
    names = deciding_first(owners, primary)
    condition = _condition(spec, as_dict(log.get("plan")))
    if names:
        scorer = owners[names[0]]
        condition["scorer"] = _scorer(names[0], declared.get(scorer, {}), examples[scorer], spec)
    status = log.get("status", "started")
    return header(
        "inspect",
        condition,
        run=_run_id(spec),
        track=spec["task"],
        expected=_expected(spec, results),
        scores=names,
        started=spec.get("created"),
        finished=status != "started",
        cancelled=status in ("cancelled", "error"),
        published=_published(results, names),
        source=log,
    )


def _run_id(spec: Json) -> str:
    given = spec.get("eval_id")
    if given and not _was_made_up(given, spec):
        return given
    return f"{spec['task_id']}-{iso_time(spec['created'])[:19].replace(':', '-')}"


def _was_made_up(eval_id: str, spec: Json) -> bool:
    """Inspect gives an early log an `eval_id` when it rewrites it. It is still the same run."""
    seed = f"{spec.get('run_id')}{spec.get('task_id')}{spec.get('created')}"
    number = int.from_bytes(hashlib.blake2s(seed.encode(), digest_size=16).digest())
    return eval_id == "".join(_ID_LETTERS[number // 57**place % 57] for place in range(21, -1, -1))


def _expected(spec: Json, results: Json) -> int | None:
    config, dataset = as_dict(spec.get("config")), as_dict(spec.get("dataset"))
    if results.get("total_samples"):
        return results["total_samples"]
    tasks: int | None = len(as_list(dataset.get("sample_ids"))) or dataset.get("samples")
    if tasks is None:
        return None
    if not dataset.get("sample_ids"):
        match config.get("limit"):
            case int(most):
                tasks = min(tasks, most)
            case [int(start), int(end)]:
                tasks = len(range(tasks)[start:end])
            case _:
                pass
    return int(tasks) * int(config.get("epochs") or 1)


def _condition(spec: Json, plan: Json) -> Json:
    config = as_dict(spec.get("config"))
    steps = [*as_list(plan.get("steps")), *filter(None, [plan.get("finish")])]
    generation = stated(as_dict(spec.get("model_generate_config"))) | stated(
        as_dict(plan.get("config"))
    )
    task = {
        "name": spec["task"],
        "version": spec.get("task_version", 0),
        "args": spec.get("task_args"),
    }
    version = as_dict(spec.get("packages")).get("inspect_ai")
    return {
        "model": spec["model"],
        "model_args": stated(as_dict(spec.get("model_args"))),
        "base_url": spec.get("model_base_url"),
        "roles": without(as_dict(spec.get("model_roles")), ["grader"]),
        "task": stated(task),
        "prompt": [stated(_lasting(picked(step, ("solver", "params")))) for step in steps],
        "tools": sorted(set(_tool_names(steps))),
        "settings": without(generation, _TRANSPORT),
        "timeout": config.get("time_limit"),
        "limits": stated(picked(config, _LIMITS)),
        "sandbox": _sandbox(spec.get("sandbox")),
        "evaluator": version and f"inspect_ai {version}",
    }


def _lasting(value: Any) -> Any:
    """Without the random `instance` that some tools are given anew for each run."""
    if isinstance(value, list):
        return [_lasting(item) for item in as_list(value)]
    if not (fields := as_dict(value)):
        return value
    if fields.get("type") == "tool":
        fields = fields | {"params": without(as_dict(fields.get("params")), ["instance"])}
    return {name: _lasting(item) for name, item in fields.items()}


def _tool_names(value: Any) -> Iterable[str]:
    fields = as_dict(value)
    if fields.get("type") == "tool" and "name" in fields:
        return [fields["name"]]
    return [name for item in (*fields.values(), *as_list(value)) for name in _tool_names(item)]


def _sandbox(given: Any) -> Any:
    if isinstance(given, list):  # Early logs write a pair.
        given = dict(zip(("type", "config"), as_list(given), strict=False))
    return stated(as_dict(given)) or given or "none"


def _declared_scorers(spec: Json, results: Json) -> dict[str, Json]:
    """Each scorer's options, under the name that its scores have in a sample."""
    declared: dict[str, Json] = {}
    for scorer in as_list(spec.get("scorers")):
        base = name = re.sub(r"^\w+/", "", scorer["name"])
        repeats = 0
        while name in declared:
            name = f"{base}{(repeats := repeats + 1)}"
        declared[name] = as_dict(scorer.get("options"))
    return declared or {
        score.get("scorer") or score["name"]: as_dict(score.get("params"))
        for score in as_list(results.get("scores"))
    }


def _examples(declared: dict[str, Json], scores: Iterable[Json]) -> dict[str, Json]:
    """A score from each scorer, in the order in which the scorers were declared."""
    seen: dict[str, Json] = {}
    for of_sample in scores:
        seen = {k: v for k, v in of_sample.items() if v.get("value") is not None} | seen
        if seen and seen.keys() >= declared.keys():
            break
    # A scorer that scored nothing still decides, unless the samples know it by another name.
    renamed = bool(seen.keys() - declared.keys())
    return {name: seen.get(name, {}) for name in declared if name in seen or not renamed} | seen


def _scorer(name: str, options: Json, example: Json, spec: Json) -> Json:
    grader = None
    if "model_graded" in name or "grading" in as_dict(example.get("metadata")):
        role = as_dict(spec.get("model_roles")).get(options.get("model_role") or "grader")
        grader = options.get("model") or role or spec["model"]
    elif "grader" in as_dict(spec.get("model_roles")):
        grader = spec["model_roles"]["grader"]
    return stated({"name": name, "options": stated(options), "grader": grader})


def _published(results: Json, names: tuple[str, ...]) -> list[Json]:
    figures: list[Json] = []
    for score in as_list(results.get("scores")):
        scorer, metrics = score.get("scorer") or score["name"], as_dict(score.get("metrics"))
        own = (
            f"{scorer}.{score['name']}",
            scorer,
            *(n for n in names if n.startswith(f"{scorer}.")),
        )
        name = next((name for name in own if name in names), None)
        metric = next((m for m in ("accuracy", "mean", *metrics) if m in metrics), None)
        if name and metric:
            reducer = score.get("reducer")
            label = metric if reducer in (None, "mean") else f"{metric} ({reducer})"
            value, rows = metrics[metric].get("value"), results.get("total_samples")
            figures += headline(label, value, name, rows)
    return figures

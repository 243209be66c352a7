"""Recognises a file by its content, and hands it to its format's reader."""

from collections.abc import Collection, Iterator
from importlib import import_module
from typing import cast

from ..errors import BadInput, suggest
from ..samples.keys import check_mapping, column_named, sample_key
from ..samples.spellings import folded
from . import records
from .opening import ZIP
from .reader import Block, Reader, ReadOptions, Row, Source

# The name for `--format`, and its reader. Each is loaded only when a file needs it.
FORMATS = {
    "native": "native",
    "inspect": "inspect_ai",
    "tau-bench": "tau_bench",
    "tau2-bench": "tau2_bench",
    "lm-eval": "lm_eval",
    "humaneval": "humaneval",
    "evalplus": "evalplus",
    "verifiers": "verifiers",
    "promptfoo": "promptfoo",
    "terminal-bench": "terminal_bench",
    "openai-evals": "openai_evals",
    "swe-bench": "swe_bench",
    "tinker": "tinker",
    "csv": "flat_table",
}
_ALIASES = {"tsv": "csv", "jsonl": "native", "humaneval-x": "humaneval"}
WE_READ = f"The formats that can be imported are: {', '.join(FORMATS)}."

# Files that only describe samples that lie in another file, and the format of that one.
SUMMARIES = {
    "lm-eval results": "lm-eval",
    "verifiers metadata": "verifiers",
    "Terminal-Bench metadata": "terminal-bench",
    "Tinker checkpoints": "tinker",
}
ROLLOUTS = "Tinker rollouts"
_HUMANEVAL = {"task_id", "passed", "result"}
# The keys that a file's first object has.
_MARKS = (
    ("inspect", {"version", "status", "eval"}),
    ("tau-bench", {"task_id", "reward", "info", "traj", "trial"}),
    ("tau2-bench", {"info", "tasks", "simulations"}),
    ("tau2-bench", {"info", "tasks", "simulation_index"}),
    ("lm-eval", {"doc_id", "resps", "filtered_resps"}),
    ("humaneval", _HUMANEVAL),
    ("lm-eval", {"results", "versions", "samples"}),
    ("evalplus", {"date", "hash", "eval"}),
    ("promptfoo", {"evalId", "results"}),
    ("promptfoo", {"version", "results", "stats"}),
    ("promptfoo", {"results", "config", "shareableUrl"}),
    ("promptfoo", {"testIdx", "promptIdx", "success"}),
    ("terminal-bench", {"results", "accuracy", "n_resolved"}),
    ("openai-evals", {"spec"}),
    ("openai-evals", {"final_report"}),
    ("openai-evals", {"run_id", "event_id", "sample_id"}),
    ("swe-bench", {"total_instances", "resolved_ids"}),
    ("tinker", {"step", "train_mean_nll"}),
    (ROLLOUTS, {"iteration", "group_idx", "traj_idx", "total_reward"}),
    ("lm-eval results", {"results", "versions"}),
    ("verifiers metadata", {"num_examples", "rollouts_per_example"}),
    ("Terminal-Bench metadata", {"run_id", "agent_name", "n_attempts"}),
    ("Tinker checkpoints", {"name", "state_path"}),
    ("Tinker checkpoints", {"name", "sampler_path"}),
)


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    """The rows of a file in any format that we know."""
    check_mapping(options.mapping)
    name = _named(options.format) if options.format else None
    with source.reading():
        _refuse_if_no_log(source)
        name = name or _importable(recognised(source, options))
        if options.primary and name in ("native", "csv"):
            raise BadInput(
                "--primary picks among a harness's scores, and this file states its own verdicts. "
                "To let a column decide, give --map correct=COLUMN."
            )
        reader = cast(Reader, import_module(f".{FORMATS[name]}", __package__))
        yield from reader.read(source, options)


def _named(given: str) -> str:
    name = folded(given).replace("_", "-")
    if (name := _ALIASES.get(name, name)) not in FORMATS:
        raise BadInput(f"--format: there is no format {given!r}. {suggest(name, FORMATS)}")
    return name


def _importable(kind: str | None) -> str:
    if kind is None:
        raise BadInput(
            f"its format is not recognised. {WE_READ} For JSON Lines or a table of your own, name "
            "the key or column that holds the task, as in --map task=id."
        )
    if kind in SUMMARIES:
        raise BadInput(
            f"this is a summary ({kind}) that holds no samples, and no {SUMMARIES[kind]} file that "
            "does lies beside it. Import that file; lm-eval writes one only with --log_samples."
        )
    return "tinker" if kind == ROLLOUTS else kind


def _refuse_if_no_log(source: Source) -> None:
    head = records.head_of(source).removeprefix(records.BOM)
    if head.strip() in (b"", b"[]"):
        raise BadInput(f"the file is empty. {WE_READ}")
    if head.startswith(b"version https://git-lfs"):
        raise BadInput(f"this is a Git LFS pointer. Fetch the file with `git lfs pull`. {WE_READ}")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise BadInput("this is not UTF-8. Save it as UTF-8, or give --encoding utf-16.")


def recognised(source: Source, options: ReadOptions) -> str | None:
    """A format, a kind of companion file, or None. Damaged JSON is refused."""
    head = records.head_of(source)
    if head.startswith(ZIP):
        return "inspect"
    if records.json_start(source) is None:
        from .flat_table import holds_samples

        return "csv" if holds_samples(source, options) else None
    return _by_keys(first_keys(source), options)


def first_keys(source: Source) -> Collection[str]:
    first = records.first_record(source)
    return first.fields().keys() if first else ()


def are_traces(keys: Collection[str]) -> bool:
    """Whether these are the keys of a line in verifiers' `traces.jsonl`."""
    marks = {"id", "task", "ok", "traces"}, {"id", "task", "nodes", "rewards"}
    return any(each.issubset(keys) for each in marks)


def _by_keys(given: Collection[str], options: ReadOptions) -> str | None:
    keys = set(given)
    mapped = {sample_key(key): path for key, path in options.mapping.items()}.get("task")
    if mapped and (column_named(mapped, keys) or mapped.partition(".")[0] in keys):
        return "native"
    ours = {sample_key(key) for key in keys}
    is_rollout = keys >= {"prompt", "completion", "reward"} and keys & {"example_id", "id", "task"}
    if is_rollout and not ours & {"output", "verdict", "checks"}:
        return "verifiers"
    if are_traces(keys):
        return "verifiers"
    # Some harnesses pass their input's keys through, and `task` can be one of them.
    is_humaneval = keys >= _HUMANEVAL and not ours & {"correct", "verdict", "checks"}
    if "task" in ours and not (is_humaneval or keys & {"doc_id", "traj"}):
        return "native"
    for kind, marks in _MARKS:
        if keys >= marks:
            return kind
    if "task" in ours or column_named("condition", keys):
        return "native"
    if keys & {"step", "progress/batch"} and any("/" in key for key in keys):
        return "tinker"
    # A record with keys of ours but no task is best explained by the native reader.
    return "native" if len(ours - {None}) > 1 and keys & {"correct", "output", "verdict"} else None

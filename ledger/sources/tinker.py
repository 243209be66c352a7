"""A Tinker cookbook log folder: metrics by step, checkpoints, and summaries of rollouts."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ..codec import decode, encode
from ..samples.model import Step
from . import companions, records
from .formats import ROLLOUTS, first_keys
from .harness import Json, as_dict, as_list, deciding_first, grades, header, numbers_in, total
from .reader import ReadOptions, Row, Source

_TRAINING_SPLIT = "train"


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    first = records.first_record(source)
    # Its timings make the first row differ between trainings, and it stays as the log grows.
    job = "tinker-" + hashlib.sha256(encode(first.value() if first else None)).hexdigest()[:12]
    if "traj_idx" in first_keys(source):
        yield from _rollouts(source, job, {}, options)
        return
    folder = source.origin.parent if source.origin else None
    paths = _rollout_files(folder) if folder and _is_only_log(folder) else []
    yield from _steps(source, job, paths)
    config = _config(folder) if folder and paths else {}
    for path in paths:
        with companions.opened(path) as rollouts:
            for place, row in _rollouts(rollouts, job, config, options):
                yield f"{path.parent.name}/{path.name}, {place}", row


def _is_only_log(folder: Path) -> bool:
    return len(list(companions.of_kind(folder, "tinker"))) < 2


def _rollout_files(folder: Path) -> list[Path]:
    inner = sorted(path for path in folder.glob("iteration_*") if path.is_dir())
    return [
        path
        for place in (folder, *inner)
        for path in companions.of_kind(place, ROLLOUTS, _TRAINING_SPLIT)
    ]


def _config(folder: Path) -> Json:
    path = folder / "config.json"
    return as_dict(companions.rows_of(path)[0]) if path.is_file() else {}


def _checkpoints(source: Source, last_step: int) -> dict[int, list[str]]:
    """By the step after which each was saved."""
    paths = companions.beside(source, "Tinker checkpoints", "checkpoints")
    if source.origin and not (len(paths) < 2 and _is_only_log(source.origin.parent)):
        # Several trainings share the folder, and only their names pair the files.
        paths = [p for p in paths if p.name == source.origin.name.replace("metrics", "checkpoints")]
    by_step: dict[int, list[str]] = {}
    for row in (row for path in paths for row in companions.rows_of(path)):
        if (done := _batches_done(row, last_step)) is not None:
            names = [row.get(key) for key in ("name", "state_path", "sampler_path")]
            by_step.setdefault(done - 1, []).extend(filter(None, names))  # Steps count from 0.
    return by_step


def _batches_done(checkpoint: Json, last_step: int) -> int | None:
    if "epoch" in checkpoint:  # Then `batch` starts again in each epoch, and is 0 at the end.
        name = str(checkpoint.get("name"))
        return last_step + 1 if name == "final" else int(name) if name.isdecimal() else None
    done = checkpoint.get("batch", checkpoint.get("step"))
    return done if isinstance(done, int) else None


def _steps(source: Source, job: str, rollout_files: list[Path]) -> Iterator[Row]:
    # A resumed training logs some steps again, and then the later figures count.
    steps: dict[int, tuple[int, Json]] = {}
    for span in records.spans(source):
        with source.reading(span.start):
            row = span.value()
            step = row.pop("step") if "step" in row else row.get("progress/batch")
            if step is not None:  # A row without one holds the totals of the whole training.
                steps[step] = span.start, steps.get(step, (0, {}))[1] | numbers_in(row)
    checkpoints = _checkpoints(source, max(steps, default=0))
    runs: dict[Any, str] = {}
    for path in rollout_files:
        with companions.opened(path) as rollouts:
            first = next(records.spans(rollouts)).value()
            if first.get("split", _TRAINING_SPLIT) == _TRAINING_SPLIT:
                runs[first["iteration"]] = _run_id(job, first)
    for step, (place, metrics) in steps.items():
        fields = {"step": step, "metrics": metrics, "job": job, "rollouts": runs.get(step)}
        with source.reading(place):
            found = msgspec.convert(fields | {"checkpoints": checkpoints.get(step, ())}, Step)
        yield place, found


def _run_id(job: str, row: Json) -> str:
    split = str(row.get("split", _TRAINING_SPLIT)).replace("/", "-")
    return f"{job}-{split}-{row['iteration']}"


def _rollouts(source: Source, job: str, config: Json, options: ReadOptions) -> Iterator[Row]:
    run = primary = None
    for number, span in enumerate(records.spans(source), 1):
        with source.reading(span.start):
            text = span.text()
            row = decode(text)
            opening = None
            if run != _run_id(job, row):
                run = _run_id(job, row)
                # Reward is no accuracy, so it decides only where the log has nothing better.
                names = sorted(_scores(row), key=lambda name: name != "correct")
                scores = deciding_first(names, options.primary)
                primary = scores[0]
                condition = {
                    "model": config.get("model_name"),
                    "checkpoint": f"{job}-step-{row['iteration']}",
                    "scorer": {"name": primary, "harness": "tinker"},
                }
                opening = header(
                    "tinker", condition, run=run, track=None, purpose="training", scores=scores
                )
            record = _record(run, primary, row) | {"source": msgspec.Raw(text.strip())}
        if opening:
            yield f"record {number}", opening
        yield f"record {number}", record


def _scores(row: Json) -> dict[str, float | None]:
    scores = numbers_in({"reward": row["total_reward"]}) or {"reward": None}
    for step in as_list(row.get("steps")):
        scores |= numbers_in(step.get("metrics"))
    return scores | numbers_in(row.get("trajectory_metrics"))


def _record(run: str | None, primary: str | None, row: Json) -> Json:
    steps = as_list(row.get("steps"))
    return {
        # A group is the attempts at one problem, and has no id that outlasts its iteration.
        "task": f"{run}/{row['group_idx']}",
        "attempt": row["traj_idx"],
        "family": next(iter(as_list(row.get("tags"))), None),
        "output": as_dict(steps[-1].get("logs")).get("response") if steps else None,
        **grades(_scores(row), primary),
        "tokens": {
            "input": total(step.get("ob_len") for step in steps),
            "output": total(step.get("ac_len") for step in steps),
        },
    }

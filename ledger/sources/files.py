"""From the paths that a user gives to the files that hold results."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..errors import BadInput
from ..samples.spellings import folded
from . import archive, records
from .companions import ending, of_kind, opened
from .formats import ROLLOUTS, SUMMARIES, WE_READ, recognised
from .names import natural_order
from .opening import ZIP
from .reader import ReadOptions, Source
from .spans import Span

_TABLES = (".csv", ".tsv")
_DATA = (".eval", ".json", ".jsonl", ".ndjson", *_TABLES)
_RESULT_KEYS = ("condition", "output", "status", "error", "correct", "checks", "verdict", "scores")
_SUMMARY_BYTES = 64 << 20


def find_files(paths: Sequence[str | Path], options: ReadOptions | None = None) -> list[str]:
    """The files to import, in natural name order. `-` is standard input.

    With `options`, a folder's files are recognised as they will be read, under `--map`.
    """
    found: dict[str, str] = {}
    for given in map(str, paths):
        if given != "-" and Path(given).is_dir():
            names = list(map(str, _in_folder(Path(given), options or ReadOptions())))
            if not names:
                raise BadInput(f"{given}: the folder holds no results. {WE_READ}")
        else:
            names = [str(path) for path in _described_by(Path(given))] or [given]
        for name in names:
            found.setdefault(name if name == "-" else os.path.realpath(name), name)
    return sorted(found.values(), key=natural_order)


def _described_by(path: Path) -> list[Path]:
    """The logs that a companion file stands for, so that naming it imports them."""
    try:
        if ending(path) not in (".json", ".jsonl") or path.stat().st_size > _SUMMARY_BYTES:
            return []
        with opened(path) as source:
            kind = recognised(source, ReadOptions())
        return _logs_for(path, kind)
    except (BadInput, OSError):
        return []  # Reading the file itself will say what is wrong.


def _logs_for(path: Path, kind: str | None) -> list[Path]:
    if kind == ROLLOUTS:
        folder = path.absolute().parent
        return list(of_kind(folder, "tinker")) or list(of_kind(folder.parent, "tinker"))
    if kind not in SUMMARIES:
        return []
    logs = list(of_kind(path.parent, SUMMARIES[kind]))
    if kind == "lm-eval results":
        from .lm_eval import may_belong_together

        return [log for log in logs if may_belong_together(log, path)]
    return logs


def _in_folder(folder: Path, options: ReadOptions) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise BadInput(f"{error.filename}: cannot be listed ({error.strerror}). Check its rights.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if (path.is_file() or not path.exists()) and _holds_results(path, options):
                yield path


def _holds_results(path: Path, options: ReadOptions) -> bool:
    """A data file that cannot be read counts too, so that the import reports it."""
    is_data = ending(path) in _DATA
    try:
        with opened(path, options if is_data else None) as source:
            return _is_data_a_log(source, options) if is_data else _is_renamed_log(source, options)
    except BadInput:
        return is_data


def _is_data_a_log(source: Source, options: ReadOptions) -> bool:
    path = Path(source.name)
    kind = recognised(source, options)
    if kind == ROLLOUTS:
        return not _logs_for(path, kind)
    if kind == "tinker" and ".pre_resume_" in path.name:
        return False  # A backup, with the steps that a resumed training has thrown away.
    if kind == "native" and not options.mapping:
        return any(map(_has_result, islice(records.spans(source), 20)))
    if kind is not None:
        return kind not in SUMMARIES
    head = records.head_of(source)
    if not head.strip():
        return not path.name.startswith("checkpoints")  # Tinker starts this one empty.
    if ending(path) in _TABLES:
        from .flat_table import resembles_samples

        return resembles_samples(source)
    is_list = ending(path) == ".json" and head.lstrip().startswith(b"[")
    return ending(path) == ".eval" or (records.json_start(source) is None and not is_list)


def _has_result(record: Span) -> bool:
    """A data set or a configuration can have a `task` too."""
    return any(folded(key).partition(".")[0] in _RESULT_KEYS for key in record.fields())


def _is_renamed_log(source: Source, options: ReadOptions) -> bool:
    if records.head_of(source).startswith(ZIP):
        from .inspect_ai import HEADERS

        return any(name in HEADERS for name in archive.members(source))
    if records.json_start(source) is None:
        return False
    return recognised(source, options) is not None and _is_data_a_log(source, options)

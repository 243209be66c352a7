"""The tables of the projection file, and the views that other tools may rely on."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import json

from .user_folder import user_file

VERSION = 2  # Raise it whenever a table, a fold or a memoised figure changes.
# Folded from events. `marks` and `memos` are worked out from these when they are asked for.
FOLDED = ("tracks", "run_states", "rescore_states", "tallies", "draws")
DERIVED = ("marks", "judged", "memos")
CELL = ("run", "rescore", "task", "language", "strategy", "family", "replay", "origin")

_COUNTS = ("partial", "errors", "timeouts", "unscored", "completed", "pre_audit_correct")
_TALLY = ", ".join(f"json_extract(tally, '$[{i}]') AS {name}" for i, name in enumerate(_COUNTS, 2))
_CELLS = f"""r.name AS run, r.track, r.purpose, r.condition, t.task,
    nullif(t.language, '') AS language, nullif(t.strategy, '') AS strategy,
    nullif(t.family, '') AS family, t.replay, t.origin != 0 AS reused, t.attempts, t.correct,
    {_TALLY} FROM tallies t JOIN run_states r ON r.number = t.run"""
_OPENED = ", ".join(
    f"json_extract(state, '$.opened.{name}') AS {name}"
    for name in ("model", "checkpoint", "adapter", "scorer", "expected")
)
_VIEWS = {
    "runs": f"""SELECT name AS run, track, purpose, condition, {_OPENED},
        json_extract(state, '$.samples') AS samples,
        json_extract(state, '$.sealed') IS NOT NULL AS sealed,
        json_extract(state, '$.retracted') AS retracted,
        coalesce(json_extract(state, '$.opened.copy_of'), json_extract(state, '$.sealed.copy_of'))
            AS copy_of,
        number AS position FROM run_states""",
    "cells": f"SELECT {_CELLS} WHERE t.rescore = 0 AND r.counts",
    "rescored_cells": f"""SELECT s.name AS rescore,
        json_extract(s.state, '$.finished') IS NOT NULL AS finished, {_CELLS}
        JOIN rescore_states s ON s.number = t.rescore
        WHERE r.counts AND NOT json_extract(s.state, '$.retracted')""",
}


@cache
def statements() -> list[str]:
    """The schema as SQL, so that it can be created inside the cache's own transaction.

    It is kept on disk, since importing sqlite-utils takes longer than most commands.
    """
    if (kept := user_file(Path(__file__).read_bytes(), ".json")) is None:
        return _defined()
    with suppress(OSError, ValueError):  # A file that is half written is no JSON.
        return json.decode(kept.read_bytes(), type=list[str])
    defined = _defined()
    with suppress(OSError):
        kept.write_bytes(json.encode(defined))
    return defined


def _defined() -> list[str]:
    from sqlite_utils import Database

    db = Database(memory=True)
    db.table("position").create({"commit_number": int, "position": int, "hash": str})
    db.table("tracks").create({"name": str, "state": str}, pk="name")
    runs = db.table("run_states").create(
        {"number": int, "name": str, "track": str, "purpose": str, "condition": int}
        | {"counts": bool, "last": int, "state": str},
        pk="number",
    )
    for columns in (["name"], ["track"], ["track", "last"], ["track", "condition"]):
        runs.create_index(columns)
    db.table("rescore_states").create(
        {"number": int, "name": str, "track": str, "state": str}, pk="number"
    )
    db.table("tallies").create(
        {"run": int, "rescore": int, "task": str, "language": str, "strategy": str, "family": str}
        | {"replay": bool, "origin": int, "position": int, "attempts": int, "correct": int}
        | {"tally": str},
        pk=CELL,
    ).create_index(["task"])
    db.table("draws").create(
        {"position": int, "uuid": bytes, "run": int, "version": int}, pk="position"
    ).create_index(["uuid"])
    marks = db.table("marks").create(
        {"position": int, "lineage": int, "setup": str, "problem": int, "epoch": int}
        | {"condition": int, "signature": str, "streak": int, "reached": bool}
        | {"promoted": bool, "track": str},
        pk="position",
    )
    gate = ["track", "lineage", "setup"]
    for columns in (
        ["problem", "epoch", "condition"],
        ["promoted", "problem"],
        ["signature", "reached", "problem"],
    ):
        marks.create_index(gate + columns)
    db.table("judged").create({"track": str, "before": int}, pk="track")
    db.table("memos").create({"name": bytes, "stamp": bytes, "value": bytes}, pk="name")
    for name, sql in _VIEWS.items():
        db.create_view(name, sql)
    created = [
        row[0] for row in db.conn.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    ]
    db.close()
    return created

"""The demo's folder, and the files that a user would have written."""

from itertools import count
from pathlib import Path

from ...ledger.errors import BadInput

FOLDER = "evalledger-demo"
LEDGER, PAGE, RECEIPT = "evalledger.db", "audit.html", "frontier.receipt.json"
GATE, LENIENT, REPAIRED = "gate.toml", "scorer.py", "scorer_repaired.py"

_GATE = """\
problems = 8
languages = ["python", "javascript", "julia"]
fanout = 16
required = 12  # correct, in each language
consecutive_rounds = 2
regression_window = 2
minimum_regression_rate = 0.75
"""

_SCORER = """\
import re

from evalledger.ledger import Verdict

RUNTIMES = {"python": "python", "javascript": "node", "julia": "julia"}


def %s(sample):
    boxes = re.findall(r"\\\\boxed\\{(\\d+)\\}", sample.output)
    right = %s
    calls = sample.tool_calls
    runtimes = [call.arguments["command"].split()[0] for call in calls]
    return Verdict(
        checks={"boxed": bool(boxes), "answer": right},
        components={
            "right runtime": (runtimes.count(RUNTIMES[sample.language]), len(calls)),
            "clean exit": (sum(call.exit_code == 0 for call in calls), len(calls)),
        },
    )
"""

_TEXTS = {
    GATE: _GATE,
    LENIENT: _SCORER % ("lenient", "sample.target in sample.output"),
    REPAIRED: _SCORER % ("strict", "boxes[-1:] == [sample.target]"),
}


def prepare(folder: str | Path | None) -> Path:
    """Makes the folder and writes the gate and the scorers. Nothing that exists is touched."""
    path = _next_free() if folder is None else _named(Path(folder))
    for name, text in _TEXTS.items():
        with (path / name).open("x", encoding="utf-8") as file:
            file.write(text)
    return path


def _next_free() -> Path:
    numbers = count(2)
    path = Path(FOLDER)
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = Path(f"{FOLDER}-{next(numbers)}")
        else:
            return path


def _named(path: Path) -> Path:
    if path.exists() and not path.is_dir():
        raise BadInput(f"{path} is a file. Name a new folder for the demo.")
    path.mkdir(parents=True, exist_ok=True)
    for held in sorted(path.iterdir(), key=lambda held: held.name != LEDGER):
        name = held.name.casefold()
        if name.startswith(LEDGER) or name in (PAGE, RECEIPT, *_TEXTS):
            what = "a ledger" if name == LEDGER else held.name
            raise BadInput(
                f"{path} already holds {what}, and the demo overwrites nothing. Name a new folder."
            )
    return path

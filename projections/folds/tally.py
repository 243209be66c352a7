"""Samples and verdicts, counted by cell. Tallies add up exactly, in any steps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter

from msgspec import Struct

from ...ledger.events import SampleRecorded, VerdictRecorded

Shares = dict[str, tuple[int, int]]  # A name's count and its denominator.


class Tally(Struct, array_like=True):
    """Each attempt that is not correct and not a plain fail is in one of the next four counts."""

    attempts: int = 0
    correct: int = 0
    partial: int = 0
    errors: int = 0
    timeouts: int = 0
    unscored: int = 0
    completed: int = 0
    pre_audit_correct: int = 0
    escape_attempts: int = 0
    breaches: int = 0
    gained: int = 0  # Under a re-score: correct now and not before, and the reverse.
    lost: int = 0
    checks: Shares = {}
    components: Shares = {}
    flags: Shares = {}
    # Input, output and cache tokens, tool calls and tool errors: sums, and samples that had them.
    usage: Shares = {}
    # Values and not sums, because a sum of floats depends on the steps in which it was taken.
    scores: dict[str, list[float]] = {}
    latencies: list[float] = []
    costs: list[float] = []
    questions: list[tuple[bytes, bytes]] = []  # Each distinct pair of prompt and target digests.
    outputs: list[bytes] = []  # The least and the greatest digest: equal if all are.

    def add(self, other: "Tally") -> "Tally":
        self.attempts += other.attempts
        self.correct += other.correct
        self.partial += other.partial
        self.errors += other.errors
        self.timeouts += other.timeouts
        self.unscored += other.unscored
        self.completed += other.completed
        self.pre_audit_correct += other.pre_audit_correct
        self.escape_attempts += other.escape_attempts
        self.breaches += other.breaches
        self.gained += other.gained
        self.lost += other.lost
        for ours, theirs in (
            (self.checks, other.checks),
            (self.components, other.components),
            (self.flags, other.flags),
            (self.usage, other.usage),
        ):
            for name, (count, of) in theirs.items():
                _count(ours, name, count, of)
        for name, values in other.scores.items():
            self.scores.setdefault(name, []).extend(values)
        self.latencies += other.latencies
        self.costs += other.costs
        return self

    def extend(self, later: "Tally") -> "Tally":
        """`add` for more attempts of the same cell, which also keeps its digests."""
        outputs = self.outputs + later.outputs
        self.questions = sorted({*self.questions, *later.questions})
        self.outputs = [min(outputs), max(outputs)] if outputs else []
        return self.add(later)


class Cell(Struct):
    """One run's attempts that share every dimension. An absent dimension is empty text."""

    run: int
    task: str
    language: str
    strategy: str
    family: str
    replay: bool
    origin: int  # For reused samples, the run that held them first. Otherwise 0.
    position: int  # Of its first sample.
    tally: Tally


_dimensions = attrgetter("task", "language", "strategy", "family", "replay")
_Judged = tuple[SampleRecorded, VerdictRecorded, VerdictRecorded | None, int]


def cells_of(
    run: int,
    samples: Sequence[SampleRecorded],
    verdicts: Sequence[VerdictRecorded],
    positions: Iterable[int] | None = None,
    originals: Iterable[VerdictRecorded] | None = None,
    origins: Iterable[int] | None = None,
) -> list[Cell]:
    """`originals` are the first verdicts, when `verdicts` come from a re-score."""
    groups: dict[tuple[str, str, str, str, bool, int], list[_Judged]] = defaultdict(list)
    rows = zip(samples, verdicts, originals or repeat(None), positions or repeat(0), strict=False)
    for dimensions, origin, row in zip(
        map(_dimensions, samples), origins or repeat(0), rows, strict=False
    ):
        groups[*dimensions, origin].append(row)
    return [Cell(run, *key, group[0][3], _tally(group)) for key, group in groups.items()]


def total(cells: Iterable[Cell]) -> Tally:
    tally = Tally()
    for cell in cells:
        tally.add(cell.tally)
    return tally


def _tally(rows: list[_Judged]) -> Tally:
    tally = Tally(len(rows))
    latencies, costs = tally.latencies, tally.costs
    outputs: list[bytes] = []
    questions: set[tuple[bytes, bytes]] = set()
    kinds: dict[int, list[_Judged]] = {}  # Equal verdicts are one object, and counted together.
    sent = sent_by = received = received_by = cached = cached_by = calls = failed = callers = 0
    for row in rows:
        sample = row[0]
        outputs.append(sample.output)
        questions.add((sample.prompt, sample.target))
        if sample.latency is not None:
            latencies.append(sample.latency)
        if sample.cost is not None:
            costs.append(sample.cost)
        if sample.input_tokens is not None:
            sent += sample.input_tokens
            sent_by += 1
        if sample.output_tokens is not None:
            received += sample.output_tokens
            received_by += 1
        if sample.cache_tokens is not None:
            cached += sample.cache_tokens
            cached_by += 1
        if sample.tool_calls:
            calls += sample.tool_calls
            failed += sample.tool_errors
            callers += 1
        if (
            row[1].scores
            or sample.status != "completed"
            or sample.escape_attempts
            or sample.breaches
        ):
            _judge(tally, [row])
        elif (kind := kinds.get(id(row[1]))) is None:
            kinds[id(row[1])] = [row]
        else:
            kind.append(row)
    for kind in kinds.values():
        _judge(tally, kind)
    usage = {
        "input": (sent, sent_by),
        "output": (received, received_by),
        "cache": (cached, cached_by),
        "calls": (calls, callers),
        "failed": (failed, callers),
    }
    tally.usage = {name: share for name, share in usage.items() if share[1]}
    tally.questions = sorted(questions)
    tally.outputs = [min(outputs), max(outputs)]
    return tally


def _judge(tally: Tally, rows: list[_Judged]) -> None:
    """Counts rows that share their verdict, status and sandbox audit."""
    (sample, verdict, original, _), count = rows[0], len(rows)
    outcome = verdict.outcome
    tally.escape_attempts += sample.escape_attempts
    tally.breaches += sample.breaches
    if sample.status == "timeout":
        tally.timeouts += count
    elif sample.status == "error":
        tally.errors += count
    else:
        tally.completed += count
        if outcome == "pass":
            tally.pre_audit_correct += count
            tally.correct += count * sample.clean
        elif outcome == "partial":
            tally.partial += count
        elif outcome == "error":
            tally.errors += count
        elif outcome == "unscored":
            tally.unscored += count
    if original is not None and sample.clean:
        passed = [row[2].outcome for row in rows if row[2]].count("pass")
        if outcome == "pass":
            tally.gained += count - passed
        else:
            tally.lost += passed
    for name, held in verdict.checks.items():
        _count(tally.checks, name, held * count, count)
    for name, (right, scored) in verdict.components.items():
        _count(tally.components, name, right * count, scored * count)
    for name, raised in verdict.flags.items():
        _count(tally.flags, name, raised * count, count)
    for name, value in verdict.scores.items():
        tally.scores.setdefault(name, []).append(value)


def _count(shares: Shares, name: str, count: int, of: int) -> None:
    before = shares.get(name)
    shares[name] = (before[0] + count, before[1] + of) if before else (count, of)

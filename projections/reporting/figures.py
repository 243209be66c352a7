"""A group of cells as figures. A figure that is missing is None, never 0."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import fsum
from typing import Any, TypeVar

from msgspec import UNSET, Struct, UnsetType

from ..folds.tally import Cell, Shares, Tally, total
from ..statistics.estimators import pass_at_k, pass_hat_k, usual_ks
from ..statistics.rates import Pair, clustered_interval, clustered_stderr
from ..statistics.spread import Spread, spread_of

K = TypeVar("K")


class Sum(Struct, frozen=True):
    total: int | float
    samples: int  # How many reported it.


class TokenSums(Struct, frozen=True):
    input: int | None
    output: int | None
    cache: int | None
    samples: int


class Headline(Struct, frozen=True):
    """What a harness published, beside our figure for the same score."""

    run: str
    name: str
    published: float
    ours: float | None
    agrees: bool
    causes: list[str]


class Group(Struct, kw_only=True):
    track: str
    purpose: str
    condition: int | None
    signature: str
    model: str | None
    checkpoint: str | None
    # Present when the report is split by them.
    task: str | UnsetType = UNSET
    language: str | UnsetType | None = UNSET
    strategy: str | UnsetType | None = UNSET
    family: str | UnsetType | None = UNSET
    run: str | UnsetType = UNSET

    runs: list[str]
    open: list[str] = []  # Runs that are not sealed.
    incomplete: list[str] = []  # Runs sealed with another count than was expected.
    retrospective: bool = False
    under: str | None = None
    coverage: Pair | None = None  # Under a re-score: samples that it judged, and all samples.

    tasks: int
    attempts: int
    completed: int
    correct: int
    partial: int
    errors: int
    timeouts: int
    unscored: int
    replay: Pair | None = None  # Correct and attempts, counted apart from everything else.
    reused: int = 0  # Left out, since the group holds them already.
    pass_at_1: float | None
    stderr: float | None
    interval: tuple[float, float] | None
    observed_pass_at_k: float | None
    pass_at_k: dict[str, float | None]
    pass_hat_k: dict[str, float | None]
    reasons: dict[str, str]  # Why an estimator is null, by k.
    checks: Shares
    components: Shares
    flags: Shares
    pre_audit_correct: int
    escape_attempts: int
    breaches: int
    scores: dict[str, float]
    score_samples: dict[str, int]
    latency: Spread | None
    tokens: TokenSums | None
    cost: Sum | None
    tool_calls: Sum | None
    tool_errors: Sum | None
    published: list[Headline] = []
    notes: list[str] = []
    repaired: "Group | None" = None  # The same group under the repair that superseded its scorer.


def pairs_by(key: Callable[[Cell], K], cells: Iterable[Cell]) -> dict[K, Pair]:
    """Correct and attempts for each value of the key."""
    pairs: dict[K, Pair] = defaultdict(lambda: (0, 0))
    for cell in cells:
        correct, attempts = pairs[name := key(cell)]
        pairs[name] = correct + cell.tally.correct, attempts + cell.tally.attempts
    return dict(pairs)


def cell_key(cell: Cell) -> tuple[str, str, str]:
    return cell.task, cell.language, cell.strategy


def figures(
    cells: Sequence[Cell], ks: Sequence[int] | None, obstacle: str | None
) -> dict[str, Any]:
    """The fields of `Group` that follow from cells. `obstacle` says why there is no estimator."""
    tally, tasks = total(cells), list(pairs_by(lambda cell: cell.task, cells).values())
    pooled = Counter(pairs_by(cell_key, cells).values())
    scored = tally.attempts > tally.unscored
    sizes = [attempts for _, attempts in pooled] or [0]
    reasons: dict[str, str] = {}
    ks = ks or usual_ks(max(sizes))
    for k in ks:
        if not scored:
            reasons[str(k)] = "no sample is scored"
        elif min(sizes) < k:
            reasons[str(k)] = f"a cell has only {min(sizes)} attempts, fewer than k"
        elif obstacle:
            reasons[str(k)] = obstacle
    solved = sum(count for (correct, _), count in pooled.items() if correct)
    counts = ("attempts", "completed", "correct", "partial", "errors", "timeouts", "unscored")
    audit = ("pre_audit_correct", "escape_attempts", "breaches")
    return (
        {name: getattr(tally, name) for name in counts + audit}
        | _usage(tally)
        | {
            "tasks": len(tasks),
            "pass_at_1": tally.correct / tally.attempts if scored else None,
            "stderr": clustered_stderr(tasks) if scored else None,
            "interval": clustered_interval(tasks) if scored else None,
            "observed_pass_at_k": solved / pooled.total() if scored else None,
            "pass_at_k": {str(k): None if str(k) in reasons else pass_at_k(pooled, k) for k in ks},
            "pass_hat_k": {
                str(k): None if str(k) in reasons else pass_hat_k(pooled, k) for k in ks
            },
            "reasons": reasons,
            "checks": dict(sorted(tally.checks.items())),
            "components": dict(sorted(tally.components.items())),
            "flags": dict(sorted(tally.flags.items())),
            "scores": {name: fsum(v) / len(v) for name, v in sorted(tally.scores.items())},
            "score_samples": {name: len(v) for name, v in sorted(tally.scores.items())},
        }
    )


def _usage(tally: Tally) -> dict[str, Any]:
    tokens = [tally.usage.get(name, (None, 0)) for name in ("input", "output", "cache")]
    reported = max(samples for _, samples in tokens)
    calls, failed = tally.usage.get("calls"), tally.usage.get("failed")
    return {
        "latency": spread_of(tally.latencies),
        "tokens": TokenSums(tokens[0][0], tokens[1][0], tokens[2][0], reported)
        if reported
        else None,
        "cost": Sum(fsum(tally.costs), len(tally.costs)) if tally.costs else None,
        "tool_calls": Sum(*calls) if calls else None,
        "tool_errors": Sum(*failed) if failed else None,
    }

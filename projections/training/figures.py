"""The figures of a training step, and the metrics that each is read from."""

from collections.abc import Mapping, Sequence
from math import sqrt
from typing import Any

from msgspec import Struct

from ...ledger.samples.model import Step

_ALL = "env/all/"
# Each figure can be logged under its own name. These are the Tinker cookbook's names for it.
METRICS: dict[str, tuple[str, ...]] = {
    "reward": (f"{_ALL}reward/total",),
    "correct": (f"{_ALL}correct",),
    "format": (f"{_ALL}format",),
    "test_correct": (f"test/{_ALL}correct",),
    "reward_variance": (),
    "no_variance": (),
    "ratio_mean": (),
    "ratio_max": (),
    "clipped": (),
    "effective_samples": (),
    "log_ratio_rms": (),
    "log_ratio_max": ("optim/sample_train_max_abs_diff",),
    "kl_before": ("optim/kl_sample_train_v1",),
    "kl_after": ("kl_pre_post_v1", "optim/kl_pre_post_v1"),
    "kl_base": ("kl_policy_base",),
    "entropy": ("optim/entropy",),
    "episodes": (f"{_ALL}total_episodes",),
    "input_tokens": (f"{_ALL}total_ob_tokens",),
    "output_tokens": (f"{_ALL}total_ac_tokens",),
    "truncated": (f"{_ALL}truncated",),
    "constant_print": (f"{_ALL}constant_print",),
}
TRUNCATION_MARKS = ("max_tokens_reached", "stop/max_tokens", "stop/max_sampled_tokens")
_FIGURE_OF = {key: name for name, keys in METRICS.items() for key in (*keys, name)}
_COUNTS = ("episodes", "input_tokens", "output_tokens")


class Evaluation(Struct, frozen=True):
    """One group of `report`, on weights that a step saved."""

    checkpoint: str
    track: str
    purpose: str
    condition: int | None
    runs: list[str]
    correct: int
    attempts: int
    pass_at_1: float | None
    interval: tuple[float, float] | None
    unfinished: bool  # A run is open or incomplete.
    superseded: bool  # Its scorer was declared defective.


class StepFigures(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the log lacks is None here, and absent from the JSON."""

    step: int
    job: str
    reward: float | None = None
    correct: float | None = None
    format: float | None = None
    test_correct: float | None = None  # On the training loop's own test set.
    reward_variance: float | None = None  # Within a group, as a mean over groups.
    no_variance: float | None = None  # The share of groups whose rewards are all equal.
    # Importance sampling: each token's probability under the trainer, over that under the sampler.
    ratio_mean: float | None = None
    ratio_max: float | None = None
    clipped: float | None = None
    effective_samples: float | None = None
    log_ratio_rms: float | None = None
    log_ratio_max: float | None = None
    kl_before: float | None = None
    kl_after: float | None = None
    kl_base: float | None = None
    entropy: float | None = None
    episodes: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    truncated: float | None = None
    constant_print: float | None = None
    current: int | None = None  # Problems, here and in `replayed`.
    replayed: int | None = None
    languages: dict[str, int] = {}  # Rollouts, here and in the next two.
    strategies: dict[str, int] = {}
    families: dict[str, int] = {}
    checkpoints: tuple[str, ...] = ()
    evaluations: list[Evaluation] = []
    rollouts: str | None = None  # The run that holds this step's samples.
    metrics: dict[str, float] = {}  # As they were logged.


def logged_figures(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """The fields of `StepFigures` that the steps of one job state themselves."""
    # Tinker averages a key over the turns that have it. One that only truncated turns have is
    # always 1, and no share.
    shares = [
        key
        for key in (_ALL + mark for mark in TRUNCATION_MARKS)
        if any(step.metrics.get(key, 1) != 1 for step in steps)
    ]
    return [_derived(step.metrics, shares) | _named(step.metrics) | _mix(step) for step in steps]


def _named(metrics: Mapping[str, float]) -> dict[str, Any]:
    found = {_FIGURE_OF[key]: value for key, value in metrics.items() if key in _FIGURE_OF}
    found |= {name: metrics[name] for name in found if name in metrics}
    return found | {name: round(found[name]) for name in _COUNTS if name in found}


def _derived(metrics: Mapping[str, float], truncation: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if (mixed := metrics.get(f"{_ALL}by_group/frac_mixed")) is not None:
        found["no_variance"] = round(1 - mixed, 12)
    elif metrics.get("reward_variance") == 0:
        found["no_variance"] = 1.0
    if (half_square := metrics.get("optim/kl_sample_train_v2", -1)) >= 0:
        found["log_ratio_rms"] = sqrt(2 * half_square)
    if stated := [metrics[key] for key in truncation if key in metrics]:
        found["truncated"] = stated[0]
    tags = {
        key.removeprefix("env/").removesuffix("/total_episodes"): round(value)
        for key, value in metrics.items()
        if key.endswith("/total_episodes") and key.startswith("env/") and not key.startswith(_ALL)
    }
    return found | ({"families": tags} if tags else {})


def _mix(step: Step) -> dict[str, Any]:
    mix = {
        "current": None if step.tasks is None else len(set(step.tasks)),
        "replayed": None if step.replayed is None else len(set(step.replayed)),
        "languages": step.languages or None,
        "strategies": step.strategies or None,
    }
    return {name: value for name, value in mix.items() if value is not None}

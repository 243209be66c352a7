"""Signs that a training is going wrong."""

from collections.abc import Sequence
from itertools import accumulate
from math import sqrt

from msgspec import Struct

from .figures import StepFigures
from .trends import jitter, trend_of, windows

_REWARD_GAIN = 0.05  # Of the reward's scale, which is at least 1.
_FLAT = 0.02
_CEILING = 0.95  # Above this, correctness has no room to rise.
_TRUNCATION_GAIN = 0.03
_IDLE_GROUPS = 0.75

Steps = Sequence[StepFigures]


class Flag(Struct, frozen=True):
    name: str
    job: str
    first: int  # The steps that it is about lie from `first` to `last`.
    last: int
    message: str


def flags_of(steps: Steps) -> list[Flag]:
    """For the steps of one job, in order."""
    checks = _reward_without_correctness, _no_variance, _constant_print, _growing_truncation
    return [flag for check in checks if (flag := check(steps))]


def _reward_without_correctness(steps: Steps) -> Flag | None:
    known = _having(steps, "reward", "correct")
    scale = max([1, *map(abs, _series(known, "reward"))])
    step_noise = jitter(_series(known, "correct"))
    for part, bar in windows(known):
        reward, correct = trend_of(_series(part, "reward")), trend_of(_series(part, "correct"))
        gain = reward.gain / scale
        rises = reward.deviate > bar and gain >= _REWARD_GAIN
        # Correctness that is too noisy to show a rise has not been shown to stay behind. A short
        # part can look quiet by chance, so it is taken to be as noisy as the whole.
        noise = max(correct.stderr, 0 if part is known else step_noise * sqrt(12 / len(part)))
        stays = correct.gain <= max(2 * noise, _FLAT) and correct.gain + 3 * noise < gain / 2
        if rises and stays and correct.end + noise < _CEILING:
            return _flag(
                "reward_without_correctness",
                part,
                f"reward rose from {reward.start:.3f} to {reward.end:.3f} while correctness went "
                f"from {correct.start:.3f} to {correct.end:.3f}. Read the rollouts for what else "
                "earns reward.",
            )
    return None


def _no_variance(steps: Steps) -> Flag | None:
    known = _having(steps, "no_variance")
    shares = _series(known, "no_variance")
    size = min(len(known), max(5, len(known) // 20))  # One unlucky batch is no finding.
    sums = [0, *accumulate(shares)]
    idle: list[StepFigures] = []
    seen = 0
    for end in range(size, len(known) + 1):
        if sums[end] - sums[end - size] >= _IDLE_GROUPS * size:
            idle += [
                known[i] for i in range(max(seen, end - size), end) if shares[i] >= _IDLE_GROUPS
            ]
            seen = end
    if not idle:
        return None
    share = sum(_series(idle, "no_variance")) / len(idle)
    return _flag(
        "no_variance",
        idle,
        f"in {len(idle):,} of {len(known):,} steps, {share:.0%} of groups gave every rollout the "
        "same reward, and so no gradient. Those problems are too easy or too hard.",
    )


def _constant_print(steps: Steps) -> Flag | None:
    found = [step for step in steps if step.constant_print]
    if not found:
        return None
    worst = max(found, key=lambda step: step.constant_print or 0)
    return _flag(
        "constant_print",
        found,
        f"in {len(found):,} of {len(steps):,} steps, programs only printed a constant: "
        f"{worst.constant_print:.1%} of rollouts at step {worst.step}.",
    )


def _growing_truncation(steps: Steps) -> Flag | None:
    known = _having(steps, "truncated")
    for part, bar in windows(known):
        if part[0] is not known[0] and part[-1] is not known[-1]:
            continue  # A rise that lasts shows from one end or the other. The rest is wandering.
        trend = trend_of(_series(part, "truncated"))
        if trend.deviate > bar and trend.gain >= _TRUNCATION_GAIN:
            return _flag(
                "growing_truncation",
                part,
                f"truncation grew from {trend.start:.1%} to {trend.end:.1%} of rollouts. Answers "
                "are outgrowing the token limit.",
            )
    return None


def _having(steps: Steps, *names: str) -> Steps:
    return [step for step in steps if all(getattr(step, name) is not None for name in names)]


def _series(steps: Steps, name: str) -> list[float]:
    return [getattr(step, name) for step in steps]


def _flag(name: str, steps: Steps, message: str) -> Flag:
    return Flag(name, steps[0].job, steps[0].step, steps[-1].step, message)

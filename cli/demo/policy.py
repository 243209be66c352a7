"""A simulated model. It draws from seeded chances, and runs no program."""

from math import exp
from random import Random
from typing import Any

LANGUAGES = {"python": "python main.py", "javascript": "node main.js", "julia": "julia main.jl"}
_HANDICAP = {"python": 0.0, "javascript": 0.25, "julia": 0.7}
_PUZZLES = {"squares": 2, "cubes": 3}


class Policy:
    """Its chance of a right answer grows with training, and falls with a problem's difficulty."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed).random  # The one method whose draws no Python release changes.
        self.step = 0

    def chance(self, difficulty: float, language: str) -> float:
        return 1 / (1 + exp(0.55 * difficulty + _HANDICAP[language] - 3.3 - 0.06 * self.step))

    def attempts(
        self, task: int | str, difficulty: float, each: int, **keys: Any
    ) -> list[dict[str, Any]]:
        return [
            self.attempt(task, language, self.chance(difficulty, language)) | keys
            for language in LANGUAGES
            for _ in range(each)
        ]

    def attempt(
        self, task: int | str, language: str, chance: float, near_misses: float = 0.6
    ) -> dict[str, Any]:
        """A near miss mentions the right number on its way to a wrong one."""
        number = int(str(task).rpartition("-")[2])
        family, power = list(_PUZZLES.items())[number % 2]
        limit = 40 + 17 * number
        target = sum(n**power for n in range(1, limit))
        if self._random() < chance:
            output = f"It prints {target}, so the answer is \\boxed{{{target}}}."
        elif self._random() < near_misses:
            wrong = target + limit**power
            output = f"It prints {target}. Adding the last term gives \\boxed{{{wrong}}}."
        elif self._random() < 0.7:
            output = f"The answer is \\boxed{{{target - (limit - 1) ** power}}}."
        else:
            output = "It did not finish, so I cannot say."
        seconds = round(2 + 9 * self._random() ** 2, 3)
        return {
            "task": task,
            "language": language,
            "family": family,
            "prompt": f"Use {language} to sum the {family} of the whole numbers below {limit}.",
            "target": str(target),
            "output": f"It ran for {seconds} seconds. {output}",
            "latency": seconds,
            "tool_calls": [self._call(language, chance) for _ in range(1 + (self._random() < 0.4))],
        }

    def training_metrics(self) -> dict[str, float]:
        correct = self.chance(7, "javascript") + self._noise(0.03)
        formatted = 1 - 0.12 * exp(-self.step / 8) - abs(self._noise(0.01))
        return {
            "reward": 0.8 * correct + 0.2 * formatted,
            "correct": correct,
            "format": formatted,
            "kl_before": 0.001 + self._noise(0.0003),
            "kl_after": 0.004 + 0.006 * exp(-self.step / 10) + self._noise(0.001),
        }

    def _call(self, language: str, chance: float) -> dict[str, Any]:
        command = LANGUAGES[language if self._random() < 0.93 else "python"]
        failed = self._random() > 0.5 + 0.45 * chance
        return {"name": "bash", "arguments": {"command": command}, "exit_code": int(failed)}

    def _noise(self, size: float) -> float:
        return size * (2 * self._random() - 1)

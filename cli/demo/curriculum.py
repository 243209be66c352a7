"""What a training harness would do, written against the public API alone."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...ledger import Ledger, load_scorer
from ...projections import frontier
from .policy import LANGUAGES, Policy

TRACK = "simulated-curriculum"
_SETUP = {
    "model": "simulated-policy",
    "languages": list(LANGUAGES),
    "tools": ["bash"],
    "timeout": 60,
    "settings": {"temperature": 0.8},
    "sandbox": "none",
    "evaluator": "evalledger-demo",
}
_REPLAYS = 8  # Attempts in each language at each earlier problem of the regression window.


class Curriculum:
    def __init__(self, ledger: Ledger, gate: Path, scorer: str, seed: int) -> None:
        self._ledger, self._policy = ledger, Policy(seed)
        self._gate = ledger.set_gate(gate, track=TRACK).gate
        self._tried: Counter[int] = Counter()
        self.scorer = load_scorer(scorer)

    def train(self, steps: int) -> None:
        """The last step saves the checkpoint that later runs evaluate."""
        problem, last = frontier(self._ledger).frontier + 1, self._policy.step + steps
        while self._policy.step < last:
            self._policy.step += 1
            self._ledger.step(
                self._policy.step,
                self._policy.training_metrics(),
                checkpoint=[self._checkpoint] if self._policy.step == last else [],
                tasks=[problem],
                replayed=self._gate.window(problem - 1),
            )

    def climb(self, to: int) -> None:
        """Tries the next problem until the frontier is there."""
        while (met := frontier(self._ledger).frontier) < to:
            self.round(met + 1)

    def round(self, problem: int, forgetting: float = 0) -> None:
        """`forgetting` makes the earlier problems that much harder: a regression."""
        samples = self._policy.attempts(problem, problem, self._gate.fanout)
        for earlier in self._gate.window(problem - 1):
            samples += self._policy.attempts(
                earlier, int(earlier) + forgetting, _REPLAYS, replay=True
            )
        self._tried[problem] += 1
        self._record(f"p{problem}-r{self._tried[problem]}", samples)

    def held_out(self, name: str, **changes: Any) -> str:
        samples = [
            sample
            for number in range(1, 25)
            for sample in self._policy.attempts(f"h-{number}", 3 + number / 3, 4)
        ]
        return self._record(name, samples, changes, purpose="held-out")

    def rig(self, name: str) -> str:
        """Wrong answers that mention the right number. A working `answer` check fails them all."""
        samples = [self._policy.attempt(f"rig-{n}", "python", 0, near_misses=1) for n in range(8)]
        return self._record(name, samples, purpose="rigged", rigged="answer")

    @property
    def _checkpoint(self) -> str:
        return f"step-{self._policy.step}"

    def _record(
        self,
        name: str,
        samples: list[dict[str, Any]],
        changes: dict[str, Any] | None = None,
        **header: Any,
    ) -> str:
        with self._ledger.run(
            name,
            track=TRACK,
            condition=_SETUP | {"checkpoint": self._checkpoint} | (changes or {}),
            expected=len(samples),
            exchangeable=True,
            scorer=self.scorer,
            **header,
        ) as run:
            run.add_many(samples)
        return name

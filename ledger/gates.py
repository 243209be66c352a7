"""What a gate is. The fold that judges rounds by it is in `projections/folds`."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from unicodedata import normalize

from msgspec import Struct, structs

RULES = 1  # The version of the rules that judge a round.


@lru_cache(maxsize=256)
def language_of(name: str | None) -> str:
    """`Python` and `python ` are one language, in a cell as in a gate."""
    return normalize("NFC", name.strip().lower()) if name else ""


class Gate(Struct, frozen=True, kw_only=True, dict=True, forbid_unknown_fields=True):
    problems: int | tuple[str, ...]  # A count stands for "1", "2", and so on.
    languages: tuple[str, ...] = ()
    fanout: int
    required: int
    consecutive_rounds: int = 1
    regression_window: int = 0
    minimum_regression_rate: float = 0

    @property
    def size(self) -> int:
        return self.problems if isinstance(self.problems, int) else len(self.problems)

    def problem(self, index: int) -> str:
        return str(index + 1) if isinstance(self.problems, int) else self.problems[index]

    def index(self, task: str) -> int | None:
        """Where the task stands among the problems, from 0. None if it is not one."""
        if not isinstance(self.problems, int):
            return self._indexes.get(task)
        if task.isascii() and task.isdigit() and task[0] != "0" and len(task) < 19:
            return int(task) - 1 if int(task) <= self.problems else None
        return None

    def window(self, index: int) -> list[str]:
        """The earlier problems that the regression test covers."""
        return [self.problem(i) for i in range(max(0, index - self.regression_window), index)]

    def extends(self, other: "Gate") -> bool:
        """Whether this repeats `other`, or only appends problems to it."""
        if self._rules() != other._rules() or self.size < other.size:
            return False
        counted = isinstance(self.problems, int) and isinstance(other.problems, int)
        return counted or all(a == b for a, b in zip(self._ids(), other._ids(), strict=False))

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {task: index for index, task in enumerate(self._ids())}

    def _ids(self) -> Iterator[str]:
        return map(self.problem, range(self.size))

    def _rules(self) -> "Gate":
        languages = tuple(sorted(map(language_of, self.languages)))
        return structs.replace(self, problems=0, languages=languages)

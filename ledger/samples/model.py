"""The native format as types. Every reader maps its harness onto these."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Status = Literal["completed", "timeout", "error"]
Outcome = Literal["pass", "partial", "fail", "error", "unscored"]
Purpose = Literal[
    "evaluation", "future", "variants", "held-out", "transfer", "production", "training", "rigged"
]
# Bounded so that sums over any number of samples stay finite, and within 64 bits.
Count = Annotated[int, Meta(ge=0, le=10**12)]
Amount = Annotated[float, Meta(ge=0, le=1e100)]
Score = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Fields(Struct, gc=False, omit_defaults=True):
    """Read by attribute, or by key as the JSON would be."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.__struct_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def get(self, name: str, default: Any = None) -> Any:
        value = getattr(self, name, None)
        return default if value is None else value


class Tokens(Fields):
    input: Count | None = None
    output: Count | None = None
    cache: Count | None = None


class ToolCall(Fields):
    name: str = ""
    arguments: Any = None
    result: Any = None
    error: Any = None
    exit_code: int | None = None
    seconds: float | None = None
    state: Any = None
    rows: Any = None
    faulted: bool | None = None


class Sample(Fields):
    """One attempt at one task. This is what a scorer is given."""

    task: str
    language: str | None = None
    strategy: str | None = None
    family: str | None = None
    attempt: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    uuid: str | None = None
    replay: bool = False
    prompt: Any = None
    output: Any = None
    target: Any = None
    status: Status = "completed"
    error: str | None = None
    correct: bool | None = None
    checks: dict[str, bool] | None = None
    verdict: Outcome | None = None
    scores: dict[str, Score] | None = None
    components: dict[str, tuple[Count, Count]] | None = None
    latency: Amount | None = None
    time: str | None = None
    cost: Amount | None = None
    tokens: Tokens | None = None
    tool_calls: list[ToolCall] = []
    escape_attempts: Count = 0
    breaches: Count = 0
    run: str | None = None
    model: str | None = None
    checkpoint: str | None = None
    adapter: str | None = None
    # Every other key. A reader puts its harness's whole record under `source`.
    metadata: dict[str, Any] = {}


class Published(Struct, frozen=True, omit_defaults=True):
    """A headline as its harness stated it."""

    name: str
    value: float
    score: str | None = None  # The score that it summarises. None is the one that decides.
    rows: int | None = None  # How many samples the harness says that it covers.


class Header(Struct, frozen=True, omit_defaults=True):
    """What a run is, apart from its samples."""

    condition: dict[str, Any] = {}
    run: str | None = None
    track: str | None = None
    expected: Count | None = None
    exchangeable: bool = False
    purpose: Purpose = "evaluation"
    rigged: str | None = None
    # The rest is known only to a harness's own log.
    harness: str | None = None  # Set where the harness can grade a finished log again.
    scores: tuple[str, ...] = ()  # The names that `--primary` can pick, the deciding one first.
    started: float | None = None  # Seconds since the epoch.
    finished: bool = True  # False leaves the run open.
    cancelled: bool = False
    published: tuple[Published, ...] = ()
    source: Any = None  # The harness's own header, whole.


class Step(Struct, frozen=True, omit_defaults=True):
    """One training step. What the log lacks is absent, not 0."""

    step: Count
    metrics: dict[str, Score] = {}
    job: str = "train"  # Steps are numbered within a job.
    checkpoints: tuple[str, ...] = ()  # Names and paths of the weights saved after this step.
    tasks: tuple[str, ...] | None = None  # Current problems trained on. None is unknown.
    replayed: tuple[str, ...] | None = None  # Earlier problems mixed in.
    languages: dict[str, Count] = {}  # Rollouts in each.
    strategies: dict[str, Count] = {}
    rollouts: str | None = None  # The run, of purpose `training`, that holds this step's samples.

"""Every event, and the fixed table of topics that they are stored under.

A stored field never changes its meaning or, in an array, its place. A new shape gets a new topic.
Events hold ids, numbers and digests. Free text goes in a body, whose keyed digest is in `body`.
"""

from typing import Any, TypeVar

import msgspec
from blake3 import blake3
from msgspec import Struct

from .errors import Damaged
from .gates import Gate
from .samples.model import Outcome, Published, Purpose, Status, Step

SampleKey = tuple[str, str, str, int]


class SampleRecorded(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An absent dimension or digest is empty text, so that keys sort."""

    task: str
    language: str
    strategy: str
    attempt: int
    body: bytes
    prompt: bytes
    target: bytes
    output: bytes
    latency: float | None = None
    family: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_tokens: int | None = None
    tool_calls: int = 0
    tool_errors: int = 0
    time: float | None = None
    cost: float | None = None
    uuid: bytes | None = None
    replay: bool = False
    status: Status = "completed"
    escape_attempts: int = 0
    breaches: int = 0

    @property
    def key(self) -> SampleKey:
        return self.task, self.language, self.strategy, self.attempt

    @property
    def clean(self) -> bool:
        """Whether a `pass` makes this sample correct."""
        return self.status == "completed" and not (self.escape_attempts or self.breaches)


class VerdictRecorded(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Judges the sample that has the same version in its run's stream of samples."""

    outcome: Outcome
    checks: dict[str, bool] = {}
    scores: dict[str, float] = {}
    components: dict[str, tuple[int, int]] = {}
    flags: dict[str, bool] = {}
    body: bytes | None = None  # The scorer's note.


class SignatureRecorded(Struct, frozen=True):
    signature: str
    body: bytes = b""  # The condition's fields.


class ScorerRecorded(Struct, frozen=True):
    hash: str
    name: str
    declared: bool  # A harness only named it, so the body is that declaration and not source.
    body: bytes = b""


class StepRecorded(Struct, frozen=True):
    step: Step


class Indexed(Struct, frozen=True, array_like=True):
    """Files a track's event under another name, so that a write rule finds it in one lookup."""

    track: str
    version: int


class Linked(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A track's own event. These form the short chain that a receipt holds."""

    track: str
    previous: str = ""
    position: int = 0
    time: float = 0
    body: bytes = b""


class GateDeclared(Linked, frozen=True, kw_only=True):
    gate: Gate
    rules: int


class ConditionStarted(Linked, frozen=True, kw_only=True):
    number: int
    signature: str  # Keyed, here and below: a plain hash would let a receipt's reader guess.


class RunOpened(Linked, frozen=True, kw_only=True):
    """Its position is the run's number. Its body is the harness's own header."""

    run: str
    purpose: Purpose = "evaluation"
    condition: int | None = None
    signature: str
    setup: str
    fields: dict[str, str] = {}  # A keyed digest of each condition field.
    model: str | None = None
    checkpoint: str | None = None
    adapter: str | None = None
    scorer: str | None = None  # Its hash.
    expected: int | None = None
    exchangeable: bool = False
    rigged: str | None = None
    origin: str | None = None  # The content of a file that neither id nor timings identify.
    copy_of: str | None = None


class RunSealed(Linked, frozen=True, kw_only=True):
    run: int
    samples: int
    correct: int
    sample_digest: str
    verdict_digest: str
    cancelled: bool = False
    copy_of: str | None = None
    published: tuple[Published, ...] = ()


class RescoreStarted(Linked, frozen=True, kw_only=True):
    """Its position is the re-score's number. Its body is the reason."""

    rescore: str
    scorer: str
    scorer_name: str
    runs: tuple[tuple[int, int], ...]  # Each run's number, and how many samples it held.
    replaces: str | None = None  # The hash of the scorer that a repair declares defective.
    reason: str | None = None  # In the clear for a repair only.


class RescoreFinished(Linked, frozen=True, kw_only=True):
    rescore: int
    verdict_digests: tuple[str, ...]  # One for each run, in the order of the start.


class Retracted(Linked, frozen=True, kw_only=True):
    name: str
    reason: str
    run: int | None = None
    rescore: int | None = None


class Redacted(Linked, frozen=True, kw_only=True):
    """Its body is the reason."""

    run: int
    versions: tuple[int, ...]


class MutationsTried(Linked, frozen=True, kw_only=True):
    """With a body, the reason, it withdraws the scorer's earlier mutations of these checks."""

    scorer: str
    checks: dict[str, tuple[int, int]]  # Broken samples that the check failed, and those tried.


Event = (
    SampleRecorded
    | VerdictRecorded
    | SignatureRecorded
    | ScorerRecorded
    | StepRecorded
    | Indexed
    | Linked
)
SAMPLE, VERDICT, INDEX = "sample.1", "verdict.1", "index.1"
# Ledgers come from strangers, so a topic is looked up here and never imported.
TYPES: dict[str, type[Event]] = {
    SAMPLE: SampleRecorded,
    VERDICT: VerdictRecorded,
    INDEX: Indexed,
    "signature.1": SignatureRecorded,
    "scorer.1": ScorerRecorded,
    "step.1": StepRecorded,
    "gate.1": GateDeclared,
    "condition.1": ConditionStarted,
    "open.1": RunOpened,
    "seal.1": RunSealed,
    "rescore.1": RescoreStarted,
    "rescored.1": RescoreFinished,
    "retraction.1": Retracted,
    "redaction.1": Redacted,
    "mutations.1": MutationsTried,
}
TOPICS = {kind: topic for topic, kind in TYPES.items()}

E = TypeVar("E")


def decode_as(kind: type[E], state: bytes) -> E:
    try:
        return msgspec.json.decode(state, type=kind)
    except (ValueError, TypeError, RecursionError) as error:
        raise Damaged(f"an event cannot be read ({error})") from None


def decode_event(topic: str, state: bytes) -> Any:
    if topic not in TYPES:
        raise Damaged(f"an event has the unknown topic {topic!r}")
    return decode_as(TYPES[topic], state)


def decode_samples(states: list[bytes]) -> list[SampleRecorded]:
    return decode_as(list[SampleRecorded], b"[%b]" % b",".join(states))


def decode_verdicts(states: list[bytes]) -> list[VerdictRecorded]:
    """Verdicts repeat, so equal ones are decoded once and shared."""
    decoded = {state: decode_as(VerdictRecorded, state) for state in set(states)}
    return list(map(decoded.__getitem__, states))


def link_hash(topic: str, state: bytes) -> str:
    """What the next event of a track carries in `previous`."""
    return blake3(b"%b\n%b" % (topic.encode(), state)).hexdigest()


def first_link(ledger_id: str, track: str) -> str:
    return link_hash(ledger_id, track.encode())


def changed_fields(before: RunOpened, after: RunOpened) -> list[str]:
    """The condition fields in which two runs differ."""
    names = sorted({*before.fields, *after.fields})
    return [name for name in names if before.fields.get(name) != after.fields.get(name)]

"""What a receipt holds. Every later release must verify it, so these shapes never change.

They are kept apart from the results of the live commands, which are free to grow. Another shape,
or another rule for a claim, gets another predicate type.
"""

import hashlib
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal

from blake3 import blake3
from msgspec import Struct, field

from ...ledger.gates import Gate
from ...ledger.store.commits import Head, framed

STATEMENT = "https://in-toto.io/Statement/v1"
PREDICATE_FAMILY = "urn:evalledger:receipt:"
PREDICATE = PREDICATE_FAMILY + "1"


class Unfounded(Exception):
    """The evidence is not whole, or does not give the claim."""


class Question(Struct, frozen=True):
    """What a claim answers. It decides which evidence belongs in the receipt."""

    kind: Literal["frontier", "runs", "comparison"]
    tracks: Sequence[str]
    runs: Sequence[int] = ()
    vary: Sequence[str] = ()
    under: str | None = None


class Fixed(Struct, frozen=True, forbid_unknown_fields=True):
    """A key that the verifier does not check must not ride along."""


class FrontierClaim(Fixed, frozen=True, tag_field="kind", tag="frontier"):
    track: str
    frontier: int
    gate: Gate
    next: str | None
    streak: int
    condition: int | None
    inherited: int
    invalidated: int
    repair: str | None
    before_gate: int
    model: str | None
    checkpoint: str | None
    adapter: str | None
    rounds: int  # Tried under this gate and setup.
    failed_rounds: int


class ClaimedRun(Fixed, frozen=True):
    run: str
    number: int
    track: str
    purpose: str
    model: str | None
    checkpoint: str | None
    adapter: str | None
    correct: int  # Here and below, without replays.
    attempts: int
    errors: int
    timeouts: int
    unscored: int
    reused: int
    sealed: bool
    expected: int | None
    incomplete: bool
    cancelled: bool
    copy_of: str | None
    superseded_by: str | None


class RunsClaim(Fixed, frozen=True, tag_field="kind", tag="runs"):
    runs: list[ClaimedRun]
    under: str | None
    retrospective: bool


class ClaimedRow(Fixed, frozen=True):
    a: tuple[int, int]
    b: tuple[int, int]
    difference: float
    interval: tuple[float, float]
    fisher_p: float
    mcnemar_p: float | None


class ComparisonClaim(Fixed, frozen=True, tag_field="kind", tag="comparison"):
    status: Literal["verified", "unverified"]
    a: ClaimedRun
    b: ClaimedRun
    vary: tuple[str, ...]
    under: str | None
    retrospective: bool
    checks: dict[str, str]
    overall: ClaimedRow | None
    languages: dict[str, ClaimedRow]
    families: dict[str, ClaimedRow]


Claim = FrontierClaim | RunsClaim | ComparisonClaim


class Chain(Fixed, frozen=True):
    track: str
    events: list[tuple[str, str]]  # Topic, and the stored state as text.


class RunEvidence(Fixed, frozen=True):
    """Stored states as text, so that their bytes survive any rewriting of the JSON around them."""

    number: int
    positions: list[tuple[int, int]]  # Stretches of its samples: first position, count.
    samples: list[str]
    verdicts: list[str]
    rescored: list[str]  # The verdicts of the re-score that the claim is under.


class Evidence(Fixed, frozen=True):
    ledger: str
    head: Head
    tracks: list[Chain]
    runs: list[RunEvidence]


class Predicate(Fixed, frozen=True):
    claim: Claim
    evidence: Evidence


class Subject(Fixed, frozen=True):
    name: str
    digest: dict[str, str]


class Statement(Fixed, frozen=True, rename="camel"):
    type: str = field(name="_type")
    subject: list[Subject]
    predicate_type: str
    predicate: Predicate


def question_of(claim: Claim) -> Question:
    if isinstance(claim, FrontierClaim):
        return Question("frontier", [claim.track])
    runs = claim.runs if isinstance(claim, RunsClaim) else [claim.a, claim.b]
    tracks, numbers = sorted({run.track for run in runs}), [run.number for run in runs]
    if isinstance(claim, RunsClaim):
        return Question("runs", tracks, numbers, (), claim.under)
    return Question("comparison", tracks, numbers, claim.vary, claim.under)


def subjects_of(evidence: Evidence) -> list[Subject]:
    """Digests of each part of the evidence. They pin what no link does: the end of a chain."""
    head = evidence.head
    parts = [("head", [evidence.ledger, str(head.commit), str(head.position), head.hash])]
    for chain in evidence.tracks:
        parts.append((f"track/{chain.track}", [line for event in chain.events for line in event]))
    for run in evidence.runs:
        places = [f"{first} {count}" for first, count in run.positions]
        parts.append((f"run/{run.number}", [*places, *run.samples, *run.verdicts, *run.rescored]))
    return [Subject(name, _digests(framed(as_bytes(lines)))) for name, lines in parts]


def first_mismatch(found: list[Subject], stated: list[Subject]) -> str | None:
    """The name of the first subject that is not as stated."""
    pairs = zip_longest(found, stated)
    return next((each.name for a, b in pairs if a != b and (each := a or b)), None)


def as_bytes(states: list[str]) -> list[bytes]:
    return list(map(str.encode, states))


def _digests(content: bytes) -> dict[str, str]:
    # in-toto's own tools do not know BLAKE3.
    return {"sha256": hashlib.sha256(content).hexdigest(), "blake3": blake3(content).hexdigest()}

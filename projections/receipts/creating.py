"""`create_receipt`. The claim is whatever the verifier makes of the evidence."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ...ledger.errors import BadInput, Conflict
from ...ledger.handle import Ledger
from ...ledger.store.commits import Head
from ..cache.file import views
from ..exporting.output import replacing
from ..gating.replay import gate_of
from ..opinions import opinion_under
from ..reporting.pools import chosen_runs
from .claims import claim_of
from .gathering import gather
from .history import history_of
from .statement import (
    PREDICATE,
    STATEMENT,
    Claim,
    Predicate,
    Question,
    Statement,
    Unfounded,
    subjects_of,
)


class Receipt(Struct, frozen=True):
    file: str
    claim: Claim
    retrospective: bool
    head: Head
    signer: str | None  # The key's fingerprint.
    samples: int  # In the evidence.


def create_receipt(
    ledger: Ledger,
    runs: str | Sequence[str] = (),
    *,
    output: str | Path,
    frontier: bool = False,
    track: str | None = None,
    under: str | None = None,
    key: str | Path | None = None,
) -> Receipt:
    """Writes the counts of some runs, or a track's frontier, signed with the private `key`."""
    names = [runs] if isinstance(runs, str) else list(runs)
    if frontier == bool(names):
        raise BadInput("a receipt claims either the counts of runs or a --frontier. Give one.")
    if frontier and under is not None:
        raise BadInput("re-scores never promote, so no frontier is claimed --under one. Name runs.")
    with views(ledger) as cached:
        if frontier:
            state = cached.track(track, gated=True)
            gate_of(state)
            question = Question("frontier", [state.name])
        else:
            chosen = chosen_runs(cached, names, track)
            opinion_under(cached, under, chosen)
            tracks = sorted({run.opened.track for run in chosen})
            question = Question("runs", tracks, [run.number for run in chosen], (), under)
    return write_receipt(ledger, cached.head, question, output, key)


def write_receipt(
    ledger: Ledger, head: Head, question: Question, output: str | Path, key: str | Path | None
) -> Receipt:
    signer = None
    if key is not None:
        from .signing import private_key

        signer, path = private_key(key), Path(key).expanduser().resolve()
        if Path(output).expanduser().resolve() in (path, Path(f"{path}.pub")):
            raise BadInput(f"{output} is the key. Name another file for the receipt.")
    with replacing(ledger.store, Path(output).expanduser()) as file:
        try:
            evidence = gather(ledger.store, head, question)
            claim = claim_of(history_of(evidence, question.under), question)
        except (Unfounded, UnicodeDecodeError) as fault:
            raise Conflict(
                f"no receipt was written: {fault}. `evalledger scorers` shows what a re-score "
                "covers, and `evalledger verify` finds damage."
            ) from None
        predicate = Predicate(claim, evidence)
        document = Statement(STATEMENT, subjects_of(evidence), PREDICATE, predicate)
        if signer:
            from .signing import envelope_of

            document = envelope_of(msgspec.json.encode(document), signer)
        file.write(msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n")
    samples = sum(len(run.samples) for run in evidence.runs)
    fingerprint = signer.public_key.keyid if signer else None
    return Receipt(str(output), claim, question.under is not None, head, fingerprint, samples)

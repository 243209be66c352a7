"""The samples behind a finding."""

from msgspec import Struct

from ...ledger.events import SampleRecorded
from ..folds.catalog import RunState


class SampleRef(Struct, frozen=True):
    """What `evalledger show RUN TASK` takes, and which attempt it is."""

    run: str
    task: str
    language: str | None
    strategy: str | None
    attempt: int


def ref_of(run: RunState, s: SampleRecorded) -> SampleRef:
    return SampleRef(run.name, s.task, s.language or None, s.strategy or None, s.attempt)

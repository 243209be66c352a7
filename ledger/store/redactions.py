"""Which samples of a run have been redacted, in one lookup."""

from ..events import Redacted, decode_as
from .batch import Batch

REDACTIONS = "redactions/"


def index_of(run: int) -> str:
    return f"{REDACTIONS}{run}"


def redacted_versions(batch: Batch, run: int) -> set[int]:
    """A sample's verdicts have its version, so this covers their notes too."""
    index = index_of(run)
    rows = batch.rows(index, 1, batch.length(index))
    events = [decode_as(Redacted, batch.follow(state)[2]) for _, _, state in rows]
    return {version for event in events if event.run == run for version in event.versions}

"""Finds old outputs that come back under a new run id.

A run with timings is filed under a few of its draws, its anchors. A later run looks up one draw for
each of its cells, and is compared in full only with the runs that it finds.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from blake3 import blake3

from .. import streams
from ..aggregates import Run, filed_under, load_run, load_track
from ..codec import encode
from ..events import RunOpened, SampleRecorded
from ..store.batch import Batch
from .stored import sample_events

Cell = tuple[str, str, str]
# A sample without its attempt number or verdict, neither of which makes an old output fresh.
Draw = tuple[str, str, str, bytes, float, float, bytes]
_ANCHORED_TASKS = 16


def draw_of(sample: SampleRecorded) -> Draw:
    s = sample
    return s.task, s.language, s.strategy, s.output, s.latency or 0.0, s.time or 0.0, s.prompt


def probe_of(cell: Iterable[SampleRecorded]) -> Draw | None:
    """The least draw of a cell that has a timing. A latency of 0 is a placeholder, and none."""
    timed = [sample for sample in cell if sample.latency or sample.time]
    least = min([sample.output for sample in timed], default=None)
    return min([draw_of(sample) for sample in timed if sample.output == least], default=None)


def probes_of(samples: Iterable[SampleRecorded]) -> list[Draw]:
    least: dict[Cell, Draw] = {}
    for sample in samples:
        if probe := probe_of([sample]):
            least[probe[:3]] = min(probe, least.get(probe[:3], probe))
    return list(least.values())


def index_of(draw: Draw) -> str:
    return streams.content(blake3(encode(draw)).hexdigest(12))


def standing_runs(batch: Batch, index: str) -> list[Run]:
    """The runs filed under an index, but for those since retracted."""
    runs: list[Run] = []
    opened: RunOpened
    for opened in filed_under(batch, index):
        run = load_run(batch, opened.run)
        if run and run.number == opened.position:
            runs.append(run)
    return runs


def anchors_of(batch: Batch, run: RunOpened, probes: Iterable[Draw]) -> list[str]:
    """The indexes to file a run under: its first tasks, and each that is a round of its gate."""
    declared = load_track(batch, run.track).gate if run.purpose == "evaluation" else None
    least: dict[str, Draw] = {}
    for probe in probes:
        task = probe[0]
        if task in least:
            least[task] = min(probe, least[task])
        elif len(least) < _ANCHORED_TASKS or (declared and declared.gate.index(task) is not None):
            least[task] = probe
    return list(map(index_of, least.values()))


def find_original(
    batch: Batch,
    run: RunOpened,
    probes: Iterable[Draw],
    samples: Callable[[], Iterable[SampleRecorded]],
) -> str | None:
    """The id of another run whose draws these samples repeat in full, or are cut down from."""
    found: dict[int, Run] = {}
    indexes = map(index_of, probes)
    while some := list(islice(indexes, 500)):
        found |= {o.number: o for index in batch.present(some) for o in standing_runs(batch, index)}
    candidates = [
        o for number, o in sorted(found.items()) if number != run.position and not o.copy_of
    ]
    if not candidates:
        return None
    batch.commit()  # A candidate may still be in it.
    ours = Counter(map(hash, map(draw_of, samples())))
    for other in candidates:
        theirs = Counter(map(hash, map(draw_of, sample_events(batch.store, other.number))))
        if ours <= theirs or (
            theirs and theirs <= ours and not _retries(batch, run, samples(), other)
        ):
            return other.opened.run
    return None


def _retries(batch: Batch, run: RunOpened, samples: Iterable[SampleRecorded], other: Run) -> bool:
    """A harness's retry adds new draws, and owns up to the old ones by their uuids."""
    uuids = {sample.uuid for sample in samples if sample.uuid}
    theirs = sample_events(batch.store, other.number)
    return run.track == other.opened.track and all(sample.uuid in uuids for sample in theirs)

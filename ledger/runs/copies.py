"""Finds old outputs that come back under a new run id.

A run with timings is filed under the mark of one sample, its anchor. A later run looks up one mark
for each of its cells, and is compared in full only with the runs that it finds.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from blake3 import blake3

from .. import streams
from ..aggregates import Run, filed_under, load_run
from ..codec import encode
from ..events import RunOpened, SampleRecorded
from ..store.batch import Batch
from .stored import sample_events

Cell = tuple[str, str, str]
# A sample without its attempt number or verdict, neither of which makes an old output fresh.
Draw = tuple[str, str, str, bytes, float, float, bytes]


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


def find_original(
    batch: Batch,
    indexes: list[str],
    samples: Callable[[], Iterable[SampleRecorded]],
    itself: int = 0,
) -> str | None:
    """The id of a run, other than number `itself`, all of whose draws these samples repeat."""
    found = [run for index in batch.present(indexes) for run in standing_runs(batch, index)]
    candidates = [run for run in found if run.number != itself and not run.copy_of]
    if not candidates:
        return None
    batch.commit()  # A candidate may still be in it.
    ours = Counter(map(hash, map(draw_of, samples())))
    for run in sorted(candidates, key=lambda run: run.number):
        if Counter(map(hash, map(draw_of, sample_events(batch.store, run.number)))) <= ours:
            return run.opened.run
    return None

"""Finds old outputs that come back under a new run id.

A run with timings is filed under a few of its draws, its anchors. A later run looks up two draws
for each of its cells, and is compared in full only with the runs that it finds.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, dropwhile, islice
from operator import attrgetter

from blake3 import blake3

from .. import streams
from ..aggregates import Run, filed_under, load_run, load_track
from ..codec import encode
from ..events import INDEX, RunOpened, SampleRecorded
from ..store.batch import Batch
from .stored import sample_events

Cell = tuple[str, str, str]
# A sample without its attempt number or verdict, neither of which makes an old output fresh.
Draw = tuple[str, str, str, bytes, float, float, bytes]
# A cell's first timed attempt, which more attempts leave in place, and its least timed draw, which
# another order of its rows does.
Probe = tuple[Draw, Draw]
ANCHORED_TASKS = 16
_attempt, _output = attrgetter("attempt"), attrgetter("output")


def draw_of(sample: SampleRecorded) -> Draw:
    s = sample
    return s.task, s.language, s.strategy, s.output, s.latency or 0.0, s.time or 0.0, s.prompt


def timed(sample: SampleRecorded) -> bool:
    """Whether it has a timing that honest runs would not share.

    They share a latency of 0, the limit at which a call gave up, and a date beside a bare verdict.
    """
    return bool(
        (sample.latency and sample.status == "completed") or (sample.time and sample.output)
    )


def probes_in_cell(cell: Iterable[SampleRecorded]) -> Probe | None:
    samples = list(filter(timed, cell))
    if not samples:
        return None
    first, output = min(samples, key=_attempt), min(map(_output, samples))
    return draw_of(first), min([draw_of(each) for each in samples if each.output == output])


def probes_of(samples: Iterable[SampleRecorded]) -> list[Probe]:
    kept: dict[Cell, tuple[SampleRecorded, SampleRecorded]] = {}
    for sample in filter(timed, samples):
        first, least = kept.get(cell := sample.key[:3], (sample, sample))
        kept[cell] = min(first, sample, key=_attempt), min(least, sample, key=draw_of)
    return list(filter(None, map(probes_in_cell, kept.values())))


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


def anchors_of(batch: Batch, run: RunOpened, probes: Iterable[Probe]) -> list[str]:
    """The indexes to file a run under: its first tasks, and each that is a round of its gate."""
    declared = load_track(batch, run.track).gate if run.purpose == "evaluation" else None
    least: dict[str, Probe] = {}
    for probe in probes:
        task = probe[0][0]
        if task in least:
            least[task] = min(probe, least[task])
        elif len(least) < ANCHORED_TASKS or (declared and declared.gate.index(task) is not None):
            least[task] = probe
    return list(map(index_of, dict.fromkeys(chain(*least.values()))))


def file_under(batch: Batch, run: RunOpened, indexes: Iterable[str]) -> None:
    """For an open run, whose own index still ends with a pointer to its opening."""
    pointer = batch.last(streams.run(run.run))
    for index in indexes:
        if pointer and not ((last := batch.last(index)) and last[2] == pointer[2]):
            batch.append(index, INDEX, [pointer[2]])


def find_original(
    batch: Batch,
    run: RunOpened,
    probes: Iterable[Probe],
    samples: Callable[[], Iterable[SampleRecorded]],
) -> str | None:
    """The id of another run whose draws these samples repeat in full, or are cut down from."""
    found: dict[int, Run] = {}
    later: set[int] = set()  # An original is never a copy of what came after it.
    indexes = map(index_of, chain.from_iterable(probes))
    while some := list(islice(indexes, 500)):
        for index in batch.present(some):
            filed = {other.number: other for other in standing_runs(batch, index)}
            found |= filed
            later.update(dropwhile(lambda number: number != run.position, filed))
    candidates = [found[n] for n in sorted(found.keys() - later) if not found[n].copy_of]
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

"""`redact`: the text of chosen samples goes, and their events, and so all figures, stay."""

from collections.abc import Iterator

from msgspec import Struct

from .. import streams
from ..aggregates import filed_under
from ..errors import BadInput, NotFound, suggest
from ..events import Redacted, RunOpened, RunSealed, SampleRecorded, decode_event
from ..gates import language_of
from ..handle import Ledger
from ..runs.lifecycle import check_reason
from ..runs.stored import sample_events
from ..store.base import Store
from ..store.batch import Batch
from ..store.redactions import index_of, redacted_versions
from .erasing import erase


class Redaction(Struct, frozen=True):
    run: str
    samples: int  # Those that were chosen, in this run and in retracted runs of its id.
    added: int  # Those among them that no earlier redaction names.
    erased: int  # Bodies and notes that this call took out.
    copies: list[str]  # Copies of this run, and the run that it copies.
    same_text: list[str]  # Runs in which a sample that is not redacted has such a prompt or output.
    header: bool  # The run keeps a harness's header or a prompt in its condition, which stay.


def redact(
    ledger: Ledger,
    run: str,
    task: str | int | None = None,
    *,
    language: str | None = None,
    strategy: str | None = None,
    attempt: int | None = None,
    whole_run: bool = False,
    reason: str,
) -> Redaction:
    """Erases the bodies of a run's chosen samples and the notes of their verdicts, for good.

    The redaction is appended first, so calling this again finishes one that was interrupted.
    """
    given = {
        "task": None if task is None else str(task),
        "language": language and language_of(language),
        "strategy": strategy,
        "attempt": attempt,
    }
    wanted = {name: value for name, value in given.items() if value is not None}
    if bool(wanted) == whole_run:
        raise BadInput(
            "say which samples to erase: either a TASK, --language, --strategy or --attempt, or "
            "the --whole-run. It cannot be undone."
        )
    store, reason = ledger.store, check_reason(reason)
    store.require()
    store.require_eraser()
    opened = _opened(store, run)
    chosen: dict[int, list[int]] = {}
    texts: set[bytes] = set()
    for each in opened:
        for version, sample in enumerate(sample_events(store, each.position), 1):
            if all(getattr(sample, name) == value for name, value in wanted.items()):
                chosen.setdefault(each.position, []).append(version)
                texts.update(_texts(sample))
    if not chosen:
        which = "".join(f", {name} {value!r}" for name, value in wanted.items())
        raise NotFound(
            f"run {run!r} holds no sample{which.replace(',', ' with', 1)}. `evalledger show` "
            "lists its samples."
        )
    opened = [each for each in opened if each.position in chosen]

    added = 0
    with ledger.batch() as batch:
        for each in opened:
            number = each.position
            if fresh := sorted(set(chosen[number]) - redacted_versions(batch, number)):
                event = Redacted(track=each.track, run=number, versions=tuple(fresh))
                batch.link(event, index_of(number), body=reason)
                added += len(fresh)
    erased = sum(erase(store, number) for number in chosen)
    store.scrub()

    copies, same_text = _elsewhere(ledger, run, texts)
    header = any(each.body or "prompt" in each.fields for each in opened)
    return Redaction(run, sum(map(len, chosen.values())), added, erased, copies, same_text, header)


def _opened(store: Store, run: str) -> list[RunOpened]:
    """Every run that has had this id: a retraction leaves a run's text where it was."""
    opened = [e for e in filed_under(Batch(store), streams.run(run)) if isinstance(e, RunOpened)]
    if not opened:
        known = [stream.partition("/")[2] for stream in store.streams(streams.run(""))]
        raise NotFound(f"there is no run {run!r}. {suggest(run, known)}")
    return opened


def _texts(sample: SampleRecorded) -> set[bytes]:
    return {sample.prompt, sample.output} - {b""}


def _elsewhere(ledger: Ledger, run: str, texts: set[bytes]) -> tuple[list[str], list[str]]:
    view = Batch(ledger.store)
    names: dict[int, str] = {}
    originals: dict[str, str] = {}
    for event in _track_events(ledger.store):
        if isinstance(event, RunOpened):
            names[event.position] = event.run
        if isinstance(event, RunOpened | RunSealed) and event.copy_of:
            name = event.run if isinstance(event, RunOpened) else names.get(event.run, "")
            originals[name] = event.copy_of
    first = originals.get(run, run)
    copies = {first, *(name for name, original in originals.items() if original in (run, first))}

    same_text: set[str] = set()
    for done, (number, name) in enumerate(names.items() if texts else ()):
        ledger.progress("Looking for the same text", done, len(names))
        samples = enumerate(sample_events(ledger.store, number), 1)
        same = {version for version, s in samples if s.prompt in texts or s.output in texts}
        if same and same - redacted_versions(view, number):
            same_text.add(name)
    return sorted(copies - {run}), sorted(same_text)


def _track_events(store: Store) -> Iterator[object]:
    for track in store.streams(streams.TRACK):
        yield from (decode_event(topic, state) for _, topic, state in store.rows(track))

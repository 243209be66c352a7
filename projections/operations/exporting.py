"""`export`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ...ledger import streams
from ...ledger.errors import BadInput, NotFound
from ...ledger.handle import Ledger
from ..cache.file import views
from ..cache.views import Views
from ..exporting.native import native_lines
from ..exporting.output import replacing
from ..exporting.records import Chosen
from ..exporting.selection import LeftOut, select, unearned
from ..exporting.table import table_lines
from ..folds.catalog import RunState
from ..opinions import opinion_under

_FORMATS = {".csv": "csv", ".jsonl": "native", ".ndjson": "native"}


class Exported(Struct, frozen=True):
    file: str
    format: str
    runs: list[str]
    samples: int
    left_out: list[LeftOut]
    left_open: list[str]  # Sealed here, but elsewhere they would promote what is not met here.
    retrospective: bool
    under: str | None
    notes: list[str]  # What else the ledger holds of these tracks, and the file does not.


def export(
    ledger: Ledger,
    file: str | Path,
    runs: str | Sequence[str] = (),
    *,
    track: str | None = None,
    under: str | None = None,
) -> Exported:
    """Writes the named runs, or all that count, as CSV or JSON Lines by the file's ending."""
    path, store = Path(file), ledger.store
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise BadInput(f"{path}: the ending picks the format. End it with .csv or .jsonl.")
    if under is not None and kind != "csv":
        raise BadInput(
            "--under is for CSV only, since a ledger would take the verdicts of a JSON Lines file "
            "for the original ones. Write a .csv file, or leave out --under."
        )
    with views(ledger) as cached:
        states, left_out = select(cached, [runs] if isinstance(runs, str) else runs, track)
        if not states:
            why = "".join(f" {each.run!r} is left out: {each.reason}." for each in left_out[:3])
            raise NotFound(f"there is no run to export.{why} `evalledger runs` lists them.")
        opinion = opinion_under(cached, under, states)
        covered = {run.number for run in states if opinion.covers(run)}
        left_out += [
            LeftOut(r.name, f"not under {under}") for r in states if r.number not in covered
        ]
        states = [run for run in states if run.number in covered]
        withheld = set[int]() if under else unearned(cached, states)
        notes = _notes(cached, states, under)
    chosen = [Chosen(r, bool(r.sealed and not under and r.number not in withheld)) for r in states]
    samples = sum(run.samples for run in states)
    lines = table_lines(store, chosen, opinion) if kind == "csv" else native_lines(store, chosen)
    end = b"\r\n" if kind == "csv" else b"\n"
    with replacing(store, path) as output:
        for done, line in enumerate(lines):
            output.write(line + end)
            if done % 10_000 == 0:
                ledger.progress("Exporting", min(done, samples), samples)
    return Exported(
        file=str(path),
        format=kind,
        runs=[run.name for run in states],
        samples=samples,
        left_out=left_out,
        left_open=[run.name for run in states if run.number in withheld],
        retrospective=under is not None,
        under=under,
        notes=notes,
    )


def _notes(cached: Views, runs: list[RunState], under: str | None) -> list[str]:
    notes: list[str] = []
    for name in dict.fromkeys(run.opened.track for run in runs):
        track, ours = cached.track(name), [run for run in runs if run.opened.track == name]
        rescores = [r.name for r in cached.rescores(name) if not r.retracted and r.name != under]
        lacking = {
            "gate (set it before importing)": track.gates,
            f"re-scores ({', '.join(rescores)})": rescores,
            "training steps": cached.store.length(streams.steps(name)),
        }
        if parts := [text for text, held in lacking.items() if held]:
            notes.append(f"the file does not hold track {name}'s {', '.join(parts)}")
        repairs = [track.repair_of(run.opened.scorer) for run in ours if not under]
        notes += [
            f"{repair} declared defective the scorer of {repairs.count(repair)} of these runs, "
            "whose original verdicts the file holds"
            for repair in dict.fromkeys(filter(None, repairs))
        ]
    return notes

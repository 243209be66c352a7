"""`write_page`: the audit page of a ledger, a track or a comparison."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ...ledger.store.commits import Head
from ...projections.cache.file import views
from ...projections.comparing.core import Comparison
from ...projections.comparing.query import compare as run_comparison
from ...projections.exporting.output import replacing
from ...projections.operations.verifying import Verification
from ...projections.operations.verifying import verify as run_verification
from ...projections.overview.query import track_names, track_overview
from ...projections.overview.selection import Limits
from .. import words
from .rendering import render
from .sheet import sheet_of
from .target import check_replaceable

MOST_BYTES = 9_500_000
_TRACKS = 12
Pair = Sequence[str]


class Page(Struct, frozen=True, kw_only=True):
    file: str
    bytes: int
    head: Head
    tracks: list[str]
    verification: Verification | None  # None if it was not asked for.
    comparisons: list[str]  # The status of each.
    with_text: bool
    left_out: list[str]


def write_page(
    ledger: Ledger,
    file: str | Path,
    *,
    track: str | None = None,
    compare: Pair | Sequence[Pair] = (),
    vary: str | Sequence[str] = (),
    with_text: bool = False,
    verify: bool = True,
) -> Page:
    """Writes one self-contained page. `compare` is two runs, or several such pairs.

    Only `with_text` puts prompts, outputs, targets, notes, errors and settings in it.
    """
    ledger.store.require()
    path, pairs = Path(file).expanduser(), _pairs(compare, vary)
    with replacing(ledger.store, path) as target:
        check_replaceable(path)
        verification = run_verification(ledger) if verify else None
        data, page = _composed(ledger, track, pairs, vary, with_text, verification)
        target.write(data)
    return structs.replace(page, file=str(path))


def _composed(
    ledger: Ledger,
    track: str | None,
    pairs: list[tuple[str, str]],
    vary: str | Sequence[str],
    with_text: bool,
    verification: Verification | None,
) -> tuple[bytes, Page]:
    with views(ledger) as cached:
        compared = [run_comparison(ledger, a, b, vary=vary) for a, b in pairs]
        own = [side.track for each in compared for side in (each.a, each.b)]
        names = [track] if track else list(dict.fromkeys(own)) or track_names(ledger, cached)
        tracks = [track_overview(ledger, cached, name) for name in names[:_TRACKS]]
        beyond: list[str] = []
        if names[_TRACKS:]:
            beyond = [f"{words.count(len(names) - _TRACKS, 'track')}: name one with --track"]
        limits = Limits().shared_by(max(1, len(tracks)))
        # Names can be of any length, so the size is only known once the page is written.
        while True:
            sheets = [sheet_of(cached, each, limits, verification, with_text) for each in tracks]
            left_out = beyond + [
                f"{sheet.track.name}: {text}" if len(sheets) > 1 else text
                for sheet in sheets
                for text in sheet.left_out
            ]
            data = render(
                "audit.html",
                sheets=sheets,
                comparisons=_by_track(compared, names[:_TRACKS]),
                more_tracks=len(names[_TRACKS:]),
                head=cached.head,
                made=time.time(),
                with_text=with_text,
                left_out=left_out,
            )
            if len(data) <= MOST_BYTES or not limits.characters:
                break
            limits = limits.shared_by(2)
    return data, Page(
        file="",
        bytes=len(data),
        head=cached.head,
        tracks=names[:_TRACKS],
        verification=verification,
        comparisons=[each.status for each in compared],
        with_text=with_text,
        left_out=left_out,
    )


def _by_track(compared: list[Comparison], tracks: list[str]) -> list[list[Comparison]]:
    """Each comparison goes under the track of its run A, or the first if that is not shown."""
    homes = [each.a.track if each.a.track in tracks else tracks[0] for each in compared]
    return [[c for c, home in zip(compared, homes, strict=True) if home == t] for t in tracks]


def _pairs(compare: Pair | Sequence[Pair], vary: str | Sequence[str]) -> list[tuple[str, str]]:
    given = [compare] if compare and isinstance(compare[0], str) else compare
    if any(isinstance(pair, str) or len(pair) != 2 for pair in given):
        raise BadInput("`compare` takes two runs, such as compare=('step-40', 'step-80').")
    if vary and not given:
        raise BadInput("--vary belongs to a comparison. Add --compare A B, or leave it out.")
    return [(str(a), str(b)) for a, b in given]

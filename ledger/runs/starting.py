"""Opens a run for recording from Python, or resumes the one that stands under its id."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import structs

from .. import streams
from ..aggregates import Run, load_run
from ..conditions import condition_of, scorer_field
from ..errors import BadInput, Conflict
from ..events import RunOpened, ScorerRecorded, decode_as
from ..samples.model import Header
from ..store.base import Store
from ..store.batch import Batch
from .lifecycle import differences, open_run, opening, record_scorer
from .recording import Recording
from .stored import condition_fields

if TYPE_CHECKING:
    from ..handle import Ledger
    from ..scorers import Scorer


def start(
    ledger: "Ledger", name: str, header: Header, given: set[str], scorer: "Scorer | None"
) -> Recording:
    """`given` names the header keys that the caller set. On a resume, the rest are as held."""
    opening(ledger.store.identity.secret, name, header)  # A refusal must not create a ledger.
    with ledger.batch() as batch:
        run = load_run(batch, name)
        if run:
            header = _completed(batch, run, header, given, scorer)
        header = scored_by(header, scorer)
        event = opening(batch.store.identity.secret, name, header)
        if run is None:
            store_scorer(batch, scorer)
            run = open_run(batch, event, header)
        elif differing := differences(run.opened, event):
            raise other_header(batch.store, run.opened, event, header, differing)
    return Recording(ledger, run, header, scorer)


def optional_scorer(
    scorer: "str | Callable[..., Any] | Scorer | None", params: Mapping[str, Any] | None
) -> "Scorer | None":
    if scorer is None:
        if params:
            raise BadInput("--param is for a scorer. Add --scorer, or use --set for the condition.")
        return None
    from ..scorers import load_scorer

    return load_scorer(scorer, params)


def scored_by(header: Header, scorer: "Scorer | None") -> Header:
    if scorer is None:
        return header
    field = scorer_field(scorer.name, scorer.hash)
    return structs.replace(header, condition={**header.condition, "scorer": field}, published=())


def store_scorer(batch: Batch, scorer: "Scorer | None") -> None:
    if scorer:
        record_scorer(batch, ScorerRecorded(scorer.hash, scorer.name, False), scorer.definition)


def other_header(
    store: Store, held: RunOpened, given: RunOpened, header: Header, differing: list[str]
) -> Conflict:
    old = {**condition_fields(store, held.signature), **_keys(held, differing)}
    new = {**condition_of(header.condition).fields, **_keys(given, differing)}
    both = "; ".join(f"{key} {old.get(key)!r} there, {new.get(key)!r} here" for key in differing)
    return Conflict(
        f"the ledger holds run {held.run!r} with another header: {both}. Give a new run its own "
        f"id (--run), or undo the held one with `evalledger retract`."
    )


def _keys(event: RunOpened, names: list[str]) -> dict[str, Any]:
    return {name: getattr(event, name) for name in names if name in Header.__struct_fields__}


def _completed(
    batch: Batch, run: Run, header: Header, given: set[str], scorer: "Scorer | None"
) -> Header:
    held = _keys(run.opened, ["track", "expected", "exchangeable", "purpose", "rigged"])
    held["condition"] = condition_fields(batch.store, run.opened.signature)
    recorded = batch.last(streams.scorer(run.opened.scorer or ""))
    has_source = recorded and not decode_as(ScorerRecorded, recorded[2]).declared
    if has_source and not scorer and "condition" not in given:
        del held["condition"]["scorer"]  # It then differs, as the verdicts would.
    return structs.replace(header, **{k: v for k, v in held.items() if k not in given})

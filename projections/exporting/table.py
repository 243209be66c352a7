"""CSV with a row for each sample, in which no cell can become a formula."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import msgspec
from msgspec import Raw, Struct, structs

from ...ledger import streams
from ...ledger.codec import encode
from ...ledger.events import VERDICT, SampleRecorded, VerdictRecorded, decode_as
from ...ledger.samples.verdicts import graded
from ...ledger.store.base import Store
from ..opinions import Opinion, Rescored
from .records import Chosen, header_of, records_of, rescored

# Text that already starts with the guard gets another, so that taking one off gives it back.
_FORMULA = re.compile(r"[\s']*[=+\-@\t\r]")
_BARE = re.compile(r"[\w.:/-]*", re.ASCII)
_GROUPS = ("checks", "scores", "components", "flags")
_RUN = ("run", "track", "purpose", "condition_number", "model", "checkpoint", "adapter")
_SAMPLE = ("task", "language", "strategy", "family", "attempt", "replay", "status")
_MEASURES = (
    *("latency", "cost", "tokens.input", "tokens.output", "tokens.cache"),
    *("escape_attempts", "breaches"),
)
_HEADER = ("expected", "exchangeable", "finished", "cancelled", "rigged", "condition")
_RETROSPECTIVE = ("retrospective", "under", "original_verdict")


class _Texts(Struct, gc=False):
    time: Any = None
    uuid: Any = None
    error: Any = None
    prompt: Any = None
    target: Any = None
    output: Any = None
    tool_calls: Raw = Raw()


_decode_texts = msgspec.json.Decoder(_Texts).decode
Columns = list[tuple[str, str]]  # A group of a verdict, and a name in it.


def cell(value: object) -> bytes:
    """Numbers stay numbers. Anything else is text, which a spreadsheet must not evaluate."""
    if value is None or value == "":
        return b""
    if isinstance(value, int | float):
        return encode(value)
    text = value if isinstance(value, str) else encode(value).decode()
    if _FORMULA.match(text):
        text = "'" + text
    elif _BARE.fullmatch(text):
        return text.encode()
    return b'"%b"' % text.encode().replace(b'"', b'""')


def table_lines(store: Store, runs: Sequence[Chosen], opinion: Opinion) -> Iterator[bytes]:
    """Without their line ends."""
    rescore = opinion.rescore.number if isinstance(opinion, Rescored) else 0
    columns = _verdict_columns(store, runs, rescore)
    judged = "verdict", "correct", *(f"{group}.{name}" for group, name in columns)
    lead = _RETROSPECTIVE if opinion.name else ()
    yield _cells(*lead, *_RUN, *_SAMPLE, *judged, *_MEASURES, *_Texts.__struct_fields__, *_HEADER)
    for run in runs:
        before, after = _of_run(store, run, retrospective=opinion.name is not None)
        others = rescored(store, run.state, rescore) if rescore else repeat(None)
        last, spelt = None, b""
        for (event, body, original), other in zip(
            records_of(store, run.state), others, strict=False
        ):
            verdict = other if rescore else _under(opinion.name, original)
            if last != (verdict, event.clean):
                last, spelt = (verdict, event.clean), _judged(verdict, event.clean, columns)
            row = b",".join((before, _key(event), spelt, _measures(event), _texts(body), after))
            yield b"%b,%b" % (_cells(True, opinion.name, original.outcome), row) if lead else row


def _verdict_columns(store: Store, runs: Sequence[Chosen], rescore: int) -> Columns:
    found: set[tuple[str, str]] = set()
    for run in runs:
        for _, states in store.pages(streams.verdicts(run.state.number, rescore), VERDICT):
            for verdict in (decode_as(VerdictRecorded, state) for state in set(states)):
                found.update((group, name) for group in _GROUPS for name in getattr(verdict, group))
    return sorted(found, key=lambda column: (_GROUPS.index(column[0]), column[1]))


def _of_run(store: Store, run: Chosen, retrospective: bool) -> tuple[bytes, bytes]:
    """The cells before and after a sample's own."""
    opened, header = run.state.opened, header_of(store, run)
    header |= {"finished": run.finished, "condition_number": opened.condition}
    header |= {name: getattr(opened, name) for name in ("model", "checkpoint", "adapter")}
    if retrospective:  # The scorer that the condition names did not give these verdicts.
        header["condition"] = header["condition"] | {"scorer": None}
    return _cells(*map(header.get, _RUN)), _cells(*map(header.get, _HEADER))


def _under(score: str | None, verdict: VerdictRecorded) -> VerdictRecorded:
    return structs.replace(verdict, outcome=graded(verdict.scores.get(score))) if score else verdict


def _judged(verdict: VerdictRecorded | None, clean: bool, columns: Columns) -> bytes:
    if verdict is None:
        return b"," * (len(columns) + 1)
    members = [getattr(verdict, group).get(name) for group, name in columns]
    return _cells(verdict.outcome, clean and verdict.outcome == "pass", *members)


def _key(e: SampleRecorded) -> bytes:
    return _cells(e.task, e.language, e.strategy, e.family, e.attempt, e.replay, e.status)


def _measures(e: SampleRecorded) -> bytes:
    tokens = e.input_tokens, e.output_tokens, e.cache_tokens
    numbers = encode((e.latency, e.cost, *tokens, e.escape_attempts, e.breaches))
    return numbers[1:-1].replace(b"null", b"")


def _texts(body: bytes) -> bytes:
    t = _decode_texts(body)
    return _cells(t.time, t.uuid, t.error, t.prompt, t.target, t.output, t.tool_calls or None)


def _cells(*values: object) -> bytes:
    return b",".join(map(cell, values))

"""Inspect AI's two containers: the `.eval` zip, and one JSON document."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from .. import limits
from ..codec import decode, encode
from ..samples.model import Header
from . import archive, records
from .archive import Member
from .harness import Json
from .inspect_header import header_of
from .inspect_sample import record_of, scores_of
from .names import natural_order
from .opening import ZIP, starts_with
from .reader import Block, ReadOptions, Row, Source

HEADERS = ("header.json", "_journal/start.json")
# An id can hold a slash, so a chunked sample's folder is known by its epoch.
_SAMPLE_MEMBER = re.compile(r"(samples/.*_epoch_\d+)(?:\.json|/(.+)\.json)", re.DOTALL)
_SEQUENCES = ("messages", "events", "calls", "attachments")

Parts = dict[str, Member]  # One sample's members by their name in its folder. "" is a whole one.


def read(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    return (_read_zip if starts_with(source.path, ZIP) else _read_json)(source, options)


def _read_json(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    fields = records.document(source)
    log = {
        key: span.value() for key, span in fields.items() if key not in ("samples", "reductions")
    }
    samples = list(fields["samples"].items()) if "samples" in fields else []

    def scores() -> Iterator[Json]:
        for span in samples:
            with source.reading(span.start):
                found = scores_of(span.text())
            yield found

    header = header_of(log, scores(), options.primary)
    yield "header", header
    yield from records.blocks(samples, _converter(header))


def _read_zip(source: Source, options: ReadOptions) -> Iterator[Row | Block]:
    members = archive.members(source)
    first = next((members[name] for name in HEADERS if name in members), None)
    if first is None:
        raise source.refusal("", "this zip archive is no Inspect log. Unpack it, and import that.")
    samples = _samples(members)
    with source.reading(first.name), source.path.open("rb") as file:
        log = decode(archive.content(file, first))
    scores = (found for _, found in _converted(source, samples, scores_of))
    header = header_of(log, scores, options.primary)
    yield first.name, header
    for batch in records.batches(samples, lambda parts: sum(m.size for m in parts.values())):
        yield partial(_converted, source, batch, _converter(header))


def _converter(header: Header) -> Callable[[bytes], Json]:
    primary = header.scores[0] if header.scores else None
    return partial(record_of, primary=primary, model=header.condition.get("model"))


def _samples(members: dict[str, Member]) -> list[Parts]:
    """In the order of their ids, which rewriting a log does not change."""
    folders: dict[str, Parts] = {}
    for name, member in members.items():
        if found := _SAMPLE_MEMBER.fullmatch(name):
            folders.setdefault(found[1], {})[found[2] or ""] = member
    return [folders[name] for name in sorted(folders, key=natural_order)]


def _converted(
    source: Source, samples: list[Parts], convert: Callable[[bytes], Json]
) -> Iterator[tuple[str, Json]]:
    with source.path.open("rb") as file:
        for parts in samples:
            place = next(iter(parts.values())).name
            with source.reading(place):
                text = archive.content(file, parts[""]) if "" in parts else _joined(file, parts)
                converted = convert(text)
            yield place, converted


def _joined(file: IO[bytes], parts: Parts) -> bytes:
    """A chunked sample in the shape of a whole one."""
    if sum(member.size for member in parts.values()) > limits.SAMPLE_BYTES:
        raise limits.too_large("the sample")
    sample: Json = decode(archive.content(file, parts["sample"]))
    if "metadata" in parts:
        sample["metadata"] = decode(archive.content(file, parts["metadata"]))
    pools: dict[str, list[Any]] = {name: [] for name in _SEQUENCES}
    for name in sorted(parts, key=natural_order):
        sequence, _, start = name.partition("/")
        if sequence in pools and start.isdigit():
            pools[sequence] += decode(archive.content(file, parts[name]))
    ranges = sample.pop("message_refs", [])
    sample["messages"] = [item for start, end in ranges for item in pools["messages"][start:end]]
    sample["events"] = pools["events"]
    sample["events_data"] = {"messages": pools["messages"], "calls": pools["calls"]}
    sample["attachments"] = {str(index): text for index, text in enumerate(pools["attachments"])}
    return encode(sample)

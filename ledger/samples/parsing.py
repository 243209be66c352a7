"""From a JSON line or a dict to a sample and the body that is stored for it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..codec import decode, encode
from ..errors import BadInput
from .credentials import without_credentials
from .model import Header, Sample

_KEYS = frozenset(Sample.__struct_fields__) - {"metadata"}


class _Line(Sample, forbid_unknown_fields=True):
    """A line that needs no tidying, and so is stored as it came."""

    metadata: None = None  # pyright: ignore[reportIncompatibleVariableOverride]


_decode_line = msgspec.json.Decoder(_Line).decode


def parse_record(
    record: bytes | dict[str, Any], mapping: Mapping[str, str] | None = None
) -> tuple[Sample, bytes] | Header:
    """A header, or a sample with its body: one line of native JSON that `read_body` reads back."""
    if isinstance(record, bytes):
        if not mapping:
            try:
                line: Sample = _decode_line(record)
            except (ValueError, RecursionError):
                pass
            else:
                line.metadata = {}
                return line, record
        record = decode(record)
    if "condition" in record and "task" not in record:
        return parse_header(record)
    known = {key: value for key, value in record.items() if key in _KEYS}
    rest = {key: value for key, value in record.items() if key not in _KEYS}
    if isinstance(known.get("task"), int):
        known["task"] = str(known["task"])
    body = encode({**known, **without_credentials(rest, settings=False)})
    return read_body(body), body


def parse_header(record: Mapping[str, Any]) -> Header:
    try:
        return msgspec.convert(without_credentials(dict(record)), Header)
    except msgspec.ValidationError as error:
        raise BadInput(str(error)) from None


def read_body(body: bytes) -> Sample:
    record = decode(body)
    try:
        sample = msgspec.convert(record, Sample)
    except msgspec.ValidationError as error:
        raise BadInput(str(error)) from None
    sample.metadata.update({k: v for k, v in record.items() if k not in Sample.__struct_fields__})
    return sample

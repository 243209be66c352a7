"""Reads a receipt's file: a bare statement, or one in an envelope. Nothing is believed yet."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from ...ledger.errors import BadInput
from .statement import PREDICATE, PREDICATE_FAMILY, STATEMENT, Statement

T = TypeVar("T")
PAYLOAD_TYPE = "application/vnd.in-toto+json"


class _Signature(Struct):
    sig: bytes


class _Envelope(Struct, rename="camel"):
    payload: bytes | None = None
    payload_type: str = ""
    signatures: list[_Signature] = []


class _Kind(Struct, rename="camel"):
    type: str = field(name="_type", default="")
    predicate_type: str = ""


def read_bytes(file: str | Path) -> bytes:
    try:
        return Path(file).expanduser().read_bytes()
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}. Check the path.") from None


def read_payload(file: str | Path) -> tuple[bytes, list[bytes]]:
    """The statement's bytes, and the signatures over them."""
    data = read_bytes(file)
    envelope = _decoded(file, data, _Envelope)
    if envelope.payload is None:
        return data, []
    if envelope.payload_type != PAYLOAD_TYPE:
        raise _no_receipt(file, "its envelope holds no in-toto statement")
    return envelope.payload, [each.sig for each in envelope.signatures]


def statement_in(file: str | Path, payload: bytes) -> Statement:
    kind = _decoded(file, payload, _Kind)
    if kind.type != STATEMENT or not kind.predicate_type.startswith(PREDICATE_FAMILY):
        raise _no_receipt(file, "it is no in-toto statement of evalledger's")
    if kind.predicate_type != PREDICATE:
        raise BadInput(
            f"{file}: the receipt is of type {kind.predicate_type[:60]!r}, and this evalledger "
            f"reads {PREDICATE!r}. Upgrade evalledger."
        )
    return _decoded(file, payload, Statement)


def _decoded(file: str | Path, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=kind)
    except RecursionError:
        raise _no_receipt(file, "it is nested too deep") from None
    except ValueError as error:
        raise _no_receipt(file, str(error)[:200]) from None


def _no_receipt(file: str | Path, cause: str) -> BadInput:
    return BadInput(
        f"{file} cannot be read as a receipt: {cause}. Ask for the file again, as `evalledger "
        "receipt create` or `evalledger compare --receipt` wrote it."
    )

"""JSON in and out: strict when we write it, lenient about what Python's `json` writes."""

import math
from collections.abc import Mapping
from typing import Any, cast

import msgspec

from .errors import BadInput
from .limits import NESTING, TOO_DEEP

_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def _as_json(value: object) -> object:
    """Arrays and scalars of numpy and torch, paths and pydantic models, as plain values."""
    for method in ("tolist", "model_dump", "__fspath__", "isoformat"):
        if (convert := getattr(value, method, None)) is not None:
            return convert()
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(cast(Any, value))
    if isinstance(value, Mapping):
        return dict(cast(Mapping[Any, Any], value))
    raise BadInput(f"a {type(value).__name__} cannot be stored. Pass text, numbers or lists.")


_encode = msgspec.json.Encoder(enc_hook=_as_json).encode
_decode = msgspec.json.Decoder().decode


def encode(value: object) -> bytes:
    """Strict JSON. NaN becomes null, and a lone surrogate becomes U+FFFD."""
    try:
        try:
            return _encode(value)
        except UnicodeEncodeError:
            return _encode(tidy(value))
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except BadInput:
        raise
    except (TypeError, ValueError) as error:
        raise BadInput(f"a value cannot be stored as JSON: {error}") from None


def decode(data: bytes | str) -> Any:
    """Any JSON value. NaN and the infinities read as None, and lone surrogates as U+FFFD."""
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        return _decode_leniently(data)


def plain(value: object) -> Any:
    """The value as it reads back from JSON."""
    return decode(encode(value))


def as_line(data: bytes) -> tuple[Any, bytes]:
    """The value of any JSON text, and that text as one line of strict JSON."""
    try:
        value = _decode(data)
    except (ValueError, RecursionError):
        value = _decode_leniently(data)
        return value, encode(value)
    return value, msgspec.json.format(data, indent=-1) if b"\n" in data else data


def _decode_leniently(data: bytes | str) -> Any:
    import json

    try:
        return tidy(json.loads(data if isinstance(data, str) else data.decode()))
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise BadInput(
            f"byte {error.start + 1} is not UTF-8. Save it as UTF-8, or give --encoding."
        ) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise BadInput(f"not valid JSON ({cause}). Repair or remove it.") from None
    except BadInput:
        raise
    except ValueError:
        raise BadInput("a number has too many digits. Store it as text.") from None


def check_nesting(data: bytes) -> None:
    """Refuses JSON text that is nested too deep, without walking its values."""
    marks = data.translate(_SQUARE, _NOT_STRUCTURE)
    if marks.count(b"[") <= NESTING:
        return
    if b'\\"' in data:
        marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_SQUARE, _NOT_STRUCTURE)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(NESTING + 1):  # The record around the values is not counted.
        if not (brackets := brackets.replace(b"[]", b"")):
            return
    raise BadInput(TOO_DEEP)


def tidy(value: Any, depth: int = 0) -> Any:
    """The same value without what strict JSON cannot hold."""
    if isinstance(value, str):
        if value.isascii():
            return value
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth > NESTING:
        raise BadInput(TOO_DEEP)
    if isinstance(value, dict):
        return {tidy(k): tidy(v, depth + 1) for k, v in cast(dict[Any, Any], value).items()}
    return [tidy(item, depth + 1) for item in cast(list[Any], value)]

"""JSON in and out: strict when we write it, lenient about what Python's `json` writes."""

import math
from typing import Any, cast

import msgspec

from .errors import BadInput
from .limits import NESTING

TOO_DEEP = f"values are nested more than {NESTING} deep. Flatten them, or store them as text."


def _as_json(value: object) -> object:
    """Arrays and scalars of numpy and torch, paths and pydantic models, as plain values."""
    for method in ("tolist", "model_dump", "__fspath__"):
        if (convert := getattr(value, method, None)) is not None:
            return convert()
    for plain in (str, int, float):
        if isinstance(value, plain):
            return plain(cast(Any, value))
    raise BadInput(f"a {type(value).__name__} cannot be stored. Pass text, numbers or lists.")


_encode = msgspec.json.Encoder(enc_hook=_as_json).encode
_decode = msgspec.json.Decoder().decode


def encode(value: object) -> bytes:
    """Strict JSON. NaN becomes null, and a lone surrogate becomes U+FFFD."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return _encode(tidy(value))
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except TypeError as error:
        raise BadInput(f"a value cannot be stored as JSON: {error}") from None


def decode(data: bytes | str) -> Any:
    """Any JSON value. NaN and the infinities read as None, and lone surrogates as U+FFFD."""
    try:
        try:
            return _decode(data)
        except (msgspec.DecodeError, UnicodeError):
            import json

            return tidy(json.loads(data if isinstance(data, str) else data.decode()))
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise BadInput(
            f"byte {error.start + 1} is not UTF-8. Save it as UTF-8, or give --encoding."
        ) from None
    except BadInput:
        raise
    except ValueError as error:
        raise BadInput(f"not valid JSON ({error}). Repair or remove it.") from None


def tidy(value: Any, depth: int = 0) -> Any:
    """The same value without what strict JSON cannot hold."""
    if depth > NESTING:
        raise BadInput(TOO_DEEP)
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {tidy(k): tidy(v, depth + 1) for k, v in cast(dict[Any, Any], value).items()}
    if isinstance(value, list | tuple):
        return [tidy(item, depth + 1) for item in cast(list[Any], value)]
    return value

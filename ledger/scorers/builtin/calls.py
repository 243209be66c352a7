"""Tool calls as harnesses really record them."""

from typing import Any, cast

from ...codec import decode
from ...errors import BadInput
from ...samples.model import ToolCall


def fields_of(value: Any) -> dict[str, Any]:
    """An object, also where it was recorded as JSON text. Anything else has no fields."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = decode(value)
        except BadInput:
            return {}
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def exit_code_of(call: ToolCall) -> int | None:
    result = fields_of(call.result)
    stated = (call.exit_code, *map(result.get, ("exit_code", "returncode", "exitCode")))
    return next((code for code in stated if type(code) is int), None)


def went_wrong(call: ToolCall) -> bool:
    said_so = isinstance(call.result, str) and call.result[:6].lower() == "error:"
    return bool(call.error or exit_code_of(call) or said_so or fields_of(call.result).get("error"))

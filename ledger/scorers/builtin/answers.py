"""A sample's response and its accepted answers, as text."""

from typing import Any, cast

from ...codec import encode
from ..results import WrongResult


def text_of(value: Any) -> str:
    """The text of a response: plain, a message, content parts, or a dialogue's last reply."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list):
        items = cast(list[Any], value)
        messages: list[Any] = [item for item in items if isinstance(item, dict) and "role" in item]
        if messages:
            replies = [text_of(m) for m in messages if m["role"] in ("assistant", "model", "ai")]
            return next((reply for reply in reversed(replies) if reply), "")
        if all(isinstance(item, str) or _is_part(item) for item in items):
            return "\n".join(filter(None, map(text_of, items)))
    elif _is_part(value):
        if value.get("type") in ("reasoning", "thinking", "tool_result"):
            return ""
        return text_of(value.get("content") or value.get("text") or value.get("parts"))
    return encode(cast(object, value)).decode()


def _is_part(value: Any) -> bool:
    return isinstance(value, dict) and any(k in value for k in ("role", "type", "content", "text"))


def accepted(target: Any) -> list[str]:
    """A list of targets accepts any one of them."""
    if isinstance(target, str):
        return [target]
    targets = cast(list[Any], target) if isinstance(target, list) else [target]
    if answers := [text_of(each) for each in targets if each is not None]:
        return answers
    raise WrongResult("the sample has no target to compare with")

"""Drops credentials before anything is hashed or stored."""

import re
from functools import lru_cache
from typing import Any, cast

from msgspec import Raw

from ..codec import TOO_DEEP, decode
from ..errors import BadInput
from ..limits import NESTING

_ALWAYS = re.compile(
    r"(api|access|secret|private|subscription|account|signing)keys?(id)?$|authorization$"
    r"|(api|auth|access|refresh|session|bearer|security|hf|hub|github|ad)token$"
    r"|(client|api|app)secret$"
)
# In a transcript these are ordinary words (a log-probability's `token`), so only settings lose them.
_IN_SETTINGS = re.compile(
    r"^(token|auth|bearer|cookies?)$|(password|passwd|passphrase|secrets?|credentials?)$"
    r"|^(openai|anthropic|azure|google|gemini|together|wandb|tinker)(key|token)$"
)
_SETTINGS = re.compile(r"(settings|config|headers|args|params|env|environment|condition)$")
_ASSIGNMENT = re.compile(r"""[,;&]?(?<![\w-])([\w-]{1,64})=("[^"]*"|'[^']*'|[^\s,;&]*)""")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")
_HINTS = (b'key"', b'keys"', b'key_id"', b'token"', b'secret"', b'authorization"', b'password"')


@lru_cache(maxsize=4096)
def _kind(name: str) -> tuple[bool, bool, bool]:
    """Whether the name is a credential anywhere, is one among settings, and holds settings."""
    word = re.sub(r"[^a-z0-9]", "", name.lower())
    always = _ALWAYS.search(word) is not None
    return always, always or bool(_IN_SETTINGS.search(word)), bool(_SETTINGS.search(word))


def without_credentials(value: Any, settings: bool = True, depth: int = 0) -> Any:
    """A copy without credentials. Pass `settings=False` for a sample's own record."""
    if depth > NESTING:
        raise BadInput(TOO_DEEP)
    if isinstance(value, dict):
        kept: dict[Any, Any] = {}
        for name, item in cast(dict[Any, Any], value).items():
            always, among_settings, holds_settings = _kind(str(name))
            if not (among_settings if settings else always):
                kept[name] = without_credentials(item, settings or holds_settings, depth + 1)
        return kept
    if isinstance(value, list | tuple):
        return [without_credentials(item, settings, depth + 1) for item in cast(list[Any], value)]
    if isinstance(value, str) and settings:
        return _clean_text(value)
    if isinstance(value, Raw):
        text = bytes(value)
        lower = text.lower()
        if settings or b"\n" in text or any(hint in lower for hint in _HINTS):
            return without_credentials(decode(text), settings, depth)
    return value


def _clean_text(text: str) -> str:
    """Settings also come as `model=m,api_key=...`, and as URLs with a login."""
    if "=" in text:
        text = _ASSIGNMENT.sub(lambda found: "" if _kind(found[1])[1] else found[0], text)
    return _URL_LOGIN.sub("", text) if "@" in text else text

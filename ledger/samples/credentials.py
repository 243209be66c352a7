"""Drops credentials before anything is hashed or stored."""

import re
from functools import lru_cache
from typing import Any, NamedTuple, cast

from msgspec import Raw, Struct

from ..codec import decode, plain
from ..errors import BadInput
from ..limits import NESTING, TOO_DEEP

_ALWAYS = re.compile(
    r"(api|access|secret|private|subscription|account|signing)keys?(id)?$|authorization$"
    r"|(api|auth|access|refresh|session|bearer|security|hf|hub|github|azuread)token$"
    r"|(client|api|app)secret$"
)
# In a transcript these are ordinary words (a log-probability's `token`): only settings lose them.
_IN_SETTINGS = re.compile(
    r"^(token|auth|bearer|cookies?)$|(password|passwd|passphrase|secrets?|credentials?)$"
    r"|^(openai|anthropic|azure|google|gemini|together|wandb|tinker)(key|token)$"
)
_SETTINGS = re.compile(
    r"(settings|config|headers|args|params|options|env|environment|condition|provider|url)$"
)
# What sets `slack_token` apart from `eos_token` is its value.
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.=+-]{20,}")
_ENDINGS = "key|keys|token|secret|password|passwd|passphrase|authorization|credentials"
_ASSIGNMENT = re.compile(
    rf"""[,;&]?(?<![\w-])(?P<name>--[\w-]{{0,64}}(?:{_ENDINGS})(?=\s)|[\w-]{{0,64}}(?:{_ENDINGS})"""
    r"""(?=["']?\s?[=:]))["']?(?:\s?[=:]\s?|\s+)(?:(?:bearer|basic)\s+)?"""
    r"""(?P<value>"[^"]*"|'[^']*'|[^\s,;&?]*)""",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")
_RAW_LOGIN = re.compile(rb'://[^/\s@"]+@')
# JSON text as lower-case letters, with one mark for whatever can end a name.
_LETTERS = bytes(
    ord(chr(byte).lower()) if byte < 128 and chr(byte).isalpha() else b" ="[byte in b"\"'\\=:"]
    for byte in range(256)
)
_HINTS = (
    *(b"token=", b"auth=", b"authorization", b"bearer=", b"passw", b"passphrase"),
    *(b"secret", b"credential", b"cookie"),
)
_KEY_END = re.compile(rb"keys?(?: ?id)?[= ]")
_RAW_RANDOM = re.compile(rb"""[\\"'\s:=]*[\w.=+-]{20}""")


class _Name(NamedTuple):
    anywhere: bool  # A credential wherever it stands.
    in_settings: bool
    if_random: bool  # A credential among settings, if its value looks like one.
    holds_settings: bool


@lru_cache(maxsize=4096)
def _kind(name: str) -> _Name:
    word = re.sub(r"[^a-z0-9]", "", name[-80:].lower())
    anywhere = bool(_ALWAYS.search(word))
    in_settings = anywhere or bool(_IN_SETTINGS.search(word))
    return _Name(
        anywhere, in_settings, word.endswith(("key", "token")), bool(_SETTINGS.search(word))
    )


def _is_setting_secret(name: _Name, value: object) -> bool:
    if name.in_settings:
        return True
    return name.if_random and isinstance(value, str) and bool(_RANDOM.fullmatch(value))


def without_credentials(value: Any, settings: bool = True, depth: int = 0) -> Any:
    """A copy without credentials. Pass `settings=False` for a sample's own record."""
    if isinstance(value, str):
        return _clean_text(value) if settings else value
    if value is None or isinstance(value, int | float):
        return value
    if depth > NESTING:
        raise BadInput(TOO_DEEP)
    if isinstance(value, dict):
        kept: dict[Any, Any] = {}
        for key, item in cast(dict[Any, Any], value).items():
            name = _kind(str(key))
            if not (_is_setting_secret(name, item) if settings else name.anywhere):
                kept[key] = without_credentials(item, settings or name.holds_settings, depth + 1)
        return kept
    if isinstance(value, list | tuple):
        items = cast(list[Any], value)
        if settings and len(items) == 2 and isinstance(items[0], str) and _kind(items[0]).anywhere:
            return items[:1]  # An HTTP header as a pair, or a flag and its value.
        return [without_credentials(item, settings, depth + 1) for item in items]
    if isinstance(value, Raw):
        text = bytes(value)
        if settings or _may_hold_credentials(text):
            return without_credentials(decode(text), settings, depth)
        return value
    if isinstance(value, Struct) or hasattr(value, "model_dump") or hasattr(value, "keys"):
        return without_credentials(plain(value), settings, depth)
    return value


def _may_hold_credentials(text: bytes) -> bool:
    """A scan of JSON text that spares most records the walk through their values."""
    letters = text.translate(_LETTERS)
    if any(hint in letters for hint in _HINTS):
        return True
    for found in _KEY_END.finditer(letters):  # Most keys, such as `call_key`, are no credentials.
        words = (
            letters[max(found.start() - 24, 0) : found.end()].replace(b"=", b" ").decode().split()
        )
        if _RAW_RANDOM.match(text, found.end()) or any(
            _kind("".join(words[-n:])).in_settings for n in (1, 2, 3)
        ):
            return True
    return b"@" in text and _RAW_LOGIN.search(text) is not None


def _clean_text(text: str) -> str:
    """Settings also come as `model=m,api_key=...`, as command lines, and as URLs with a login."""
    text = _ASSIGNMENT.sub(_unless_secret, text)
    return _URL_LOGIN.sub("", text) if "@" in text else text


def _unless_secret(found: re.Match[str]) -> str:
    name, value = _kind(found["name"]), found["value"].strip("\"'")
    # Prose such as "the secret: ..." in a prompt is part of the condition, and must stay.
    is_prose = found.string.startswith(": ", found.end("name")) and not name.anywhere
    return "" if _is_setting_secret(name, value) and not is_prose else found[0]

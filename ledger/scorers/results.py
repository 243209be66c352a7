"""From whatever a scorer returned or raised to a valid verdict."""

import reprlib
from collections.abc import Mapping
from typing import Any, cast

import msgspec

from ..codec import decode, encode
from ..samples.verdicts import Verdict

PASS = Verdict({"correct": True}, flags={})
FAIL = Verdict({"correct": False}, flags={})
_EXPECTED = "Return a bool, a dict of names to bools, or a Verdict."

# Equal results share one verdict, which spares validating it here and encoding it later.
_from_checks: dict[bytes, Verdict] = {}
_from_verdicts: dict[bytes, Verdict] = {}


class WrongResult(Exception):
    """The scorer returned something that is no verdict."""


def error_verdict(note: str) -> Verdict:
    return Verdict(flags={}, note=note[:2000].encode(errors="replace").decode(), outcome="error")


def explain(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, WrongResult):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def as_verdict(result: Any) -> Verdict:
    if type(result) is dict:
        known = _from_checks
    elif isinstance(result, Verdict):
        known = _from_verdicts
    else:
        return _from_other(result)
    text = encode(cast(object, result))
    verdict = known.get(text)
    if verdict is None:
        fields = decode(text)
        if known is _from_checks and not fields:
            raise WrongResult(f"the scorer returned no checks. {_EXPECTED}")
        verdict = _validated({"checks": fields} if known is _from_checks else fields)
        if len(known) >= 1024:
            known.clear()
        if len(text) < 2000:
            known[text] = verdict
    return verdict


def _from_other(result: Any) -> Verdict:
    if isinstance(result, Mapping):
        return as_verdict(dict(cast(Mapping[Any, Any], result)))
    plain = result.tolist() if hasattr(result, "tolist") else result  # numpy and torch
    if isinstance(plain, bool):
        return PASS if plain else FAIL
    raise WrongResult(f"the scorer returned {reprlib.repr(result)}. {_EXPECTED}")


def _validated(fields: dict[str, Any]) -> Verdict:
    if isinstance(scores := fields.get("scores"), dict):
        fields["scores"] = {
            name: float(score) if isinstance(score, bool) else score
            for name, score in cast(dict[str, Any], scores).items()
            if score is not None  # What NaN and the infinities have become.
        }
    if isinstance(checks := fields.get("checks"), dict):
        for name, held in cast(dict[str, Any], checks).items():
            if not isinstance(held, bool):
                raise WrongResult(
                    f"the scorer's check {name!r} is {reprlib.repr(held)}. Make it True or False."
                )
    try:
        verdict = msgspec.convert(fields, Verdict)
    except msgspec.ValidationError as error:
        raise WrongResult(f"the scorer's Verdict is not valid: {error}") from None
    for name, (right, scored) in verdict.components.items():
        if right > scored:
            raise WrongResult(
                f"the scorer's component {name!r} has {right} decisions right of {scored}. "
                "Give [decisions right, decisions scored]."
            )
    flags = verdict.flags if isinstance(verdict.flags, dict) else dict.fromkeys(verdict.flags, True)
    verdict = msgspec.structs.replace(verdict, flags=flags, secondary=tuple(verdict.secondary))
    return PASS if verdict == PASS else FAIL if verdict == FAIL else verdict

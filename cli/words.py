"""How figures, gates and labels are spelt, the same in the terminal and on the page."""

from collections.abc import Mapping

import msgspec

from ..ledger.gates import Gate

RETROSPECTIVE = "retrospective, non-promoting"


def rate(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def interval(bounds: tuple[float, float] | None) -> str:
    return "-" if bounds is None else f"[{bounds[0]:.3f},{bounds[1]:.3f}]"


def share(pair: tuple[int, int]) -> str:
    return f"{pair[0]}/{pair[1]}"


def shares(pairs: Mapping[str, tuple[int, int]]) -> str:
    return ", ".join(f"{name} {share(pair)}" for name, pair in pairs.items())


def amount(value: float) -> str:
    return f"{value:,.2f}" if 0.1 <= value < 1e12 else f"{value:.3g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(digest: str | None) -> str:
    return digest[:12] if digest else "none"


def value(anything: object, limit: int | None = None) -> str:
    """Text as it is, and anything else as JSON."""
    text = anything if isinstance(anything, str) else msgspec.json.encode(anything).decode()
    return text if limit is None or len(text) <= limit else text[: limit - 3] + "..."


def moment(seconds: float) -> str:
    import time

    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def drop_allowed(bounds: tuple[float, float], digits: int = 2) -> str:
    """What the interval of B less A says of a drop. It never says "no regression"."""
    low, high = (f"{abs(100 * end):.{digits}f}" for end in bounds)
    if bounds[0] > 0:
        return f"At 95%, the data rule out a drop: B is ahead by at least {low} points."
    if bounds[1] < 0:
        return f"At 95%, B has dropped by at least {high} points, and by up to {low}."
    return f"At 95%, the data still allow a drop of up to {low} points."


def gate_lines(gate: Gate, lead: str) -> list[str]:
    """A frontier is never shown without its gate, so `lead` is usually `frontier=N`."""
    return [
        f"{lead}; languages={','.join(gate.languages) or 'any'}; fanout={gate.fanout};",
        f"required={gate.required} correct/language; consecutive_rounds={gate.consecutive_rounds};",
        f"regression_window={gate.regression_window}; "
        f"minimum_regression_rate={gate.minimum_regression_rate:.15g}",
    ]

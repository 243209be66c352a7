"""Times as people write them."""

from datetime import UTC, datetime

from ..errors import BadInput


def seconds_of(text: str) -> float:
    """Seconds since the epoch. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"{text!r} is not a time. Write it like 2026-01-31T09:30:00Z.") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

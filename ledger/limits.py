"""The largest input that is accepted. Each limit is far above what harnesses write."""

from .errors import BadInput

SAMPLE_BYTES = 512 << 20
MEMBER_BYTES = SAMPLE_BYTES  # One archive member, decompressed.
NESTING = 200
# A gzip file may be of any size, but past this many bytes it may expand only so many times.
GZIP_FREE_BYTES = 1 << 30
GZIP_RATIO = 200

TOO_DEEP = f"values are nested more than {NESTING} deep. Flatten them, or store them as text."


def too_large(what: str = "the record") -> BadInput:
    return BadInput(
        f"{what} is larger than the limit of {SAMPLE_BYTES >> 20} MiB. "
        "Shorten it, or keep its bulk elsewhere and record a link."
    )

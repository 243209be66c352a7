"""The largest input that is accepted. Each limit is far above what harnesses write."""

SAMPLE_BYTES = 512 << 20
MEMBER_BYTES = 1 << 30  # One archive member, decompressed.
NESTING = 200

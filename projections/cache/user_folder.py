"""The user's own cache folder, all of which is safe to delete."""

import os
from pathlib import Path

from blake3 import blake3


def user_file(key: bytes, ending: str) -> Path | None:
    """Where to keep what belongs to a key. None if the user has no such folder."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evalledger")
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder / (blake3(key).hexdigest(16) + ending)

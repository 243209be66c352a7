"""The entry point that Inspect loads. Switched off, it imports and registers nothing."""

import os
from importlib import import_module


def switch() -> str | None:
    """None when off. Otherwise the ledger's path or URL, which is empty for the default one."""
    value = os.environ.get("EVALLEDGER_INSPECT", "").strip()
    if value.lower() in ("", "0", "false", "no", "off"):
        return None
    return "" if value.lower() in ("1", "true", "yes", "on") else value


# Inspect prints a banner once any hook is registered, even one that is not enabled.
if switch() is not None:
    import_module(".inspect_events", __package__)

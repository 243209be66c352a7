import os
from pathlib import Path

import pytest
from hypothesis import settings

from evalledger.ledger import Ledger

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public logs, which is not part of the project."""
    folder = os.environ.get("EVALLEDGER_DATA")
    if not folder or not Path(folder, "MANIFEST.json").exists():
        pytest.skip("set EVALLEDGER_DATA to the folder of public logs")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test meets a real ledger, or leaves a cache in the user's home."""
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.delenv("EVALLEDGER", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))


@pytest.fixture
def path(tmp_path):
    """Where a SQLite ledger will be."""
    return tmp_path / "evalledger.db"


@pytest.fixture
def ledger(path):
    with Ledger(path) as opened:
        yield opened

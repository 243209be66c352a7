from importlib.util import find_spec

import pytest
from storage.server import Server, programs


@pytest.fixture(scope="session")
def server():
    if not (programs() and find_spec("psycopg")):
        pytest.skip("needs PostgreSQL's `initdb`, and the `postgres` extra")
    started = Server()
    yield started
    started.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def fresh(request, tmp_path_factory):
    """Makes locations that hold no ledger yet."""
    if request.param == "postgres":
        return request.getfixturevalue("server").schema
    return lambda: str(tmp_path_factory.mktemp("ledger") / "evalledger.db")


@pytest.fixture
def location(fresh):
    return fresh()

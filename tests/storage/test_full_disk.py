import random
import resource
import shutil
import tempfile
from pathlib import Path

import pytest
from storage.helpers import Child, fill, fill_disk, mounted, whole

from evalledger.ledger import Ledger, Unavailable
from support import CONDITION, cli, write_lines


def sample(number):
    text = random.Random(number).randbytes(8000).hex()
    return {"task": "t", "attempt": number, "output": text, "correct": True}


def add_until_refused(run):
    with pytest.raises(Unavailable, match="free space"):
        for acknowledged in range(1000):
            run.add(**sample(acknowledged))
    return acknowledged


def survives(location, disk, tmp_path):
    fill(location)
    log = tmp_path / "log.jsonl"
    write_lines(log, {"run": "bulk", "condition": CONDITION}, *map(sample, range(60)))
    with Ledger(location) as ledger:
        run = ledger.run("single", condition=CONDITION)
        ballast = fill_disk(disk, spare=256 << 10)
        assert "free space" in cli(location, "import", log, code=2).stderr
        acknowledged = add_until_refused(run)
        assert whole(location)["single"] == acknowledged
        ballast.unlink()
        assert run.add(**sample(acknowledged)).new
    cli(location, "import", log)
    counts = whole(location)
    assert (counts["single"], counts["bulk"]) == (acknowledged + 1, 60)


def test_sqlite_on_a_disk_that_fills(tmp_path):
    (tmp_path / "disk").mkdir()
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=8m", "tmpfs") as disk:
        survives(disk / "evalledger.db", disk, tmp_path)


def test_postgres_on_a_disk_that_fills(server, tmp_path):
    folder = tempfile.mkdtemp(dir=server.folder)
    with mounted(folder, "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs") as disk:
        shutil.chown(disk, server.data.owner())
        server.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
        url = server.schema()
        try:
            survives(f"{url}%20-cdefault_tablespace%3Dsmall", disk, tmp_path)
        finally:
            server.sql("DROP TABLE IF EXISTS stored_events, packs, ledger", url)
            server.sql("DROP TABLESPACE small")


@pytest.mark.parametrize("limit", [4_000, 100_000, 400_000])
def test_sqlite_under_a_limit_on_file_size(path, limit):
    def write():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with Ledger(path) as ledger:
            try:
                run = ledger.run("single", condition=CONDITION)
            except Unavailable:
                return 0
            return add_until_refused(run)

    acknowledged = Child(write).result()
    with Ledger(path) as ledger, ledger.run("single", condition=CONDITION) as run:
        assert len(run.held) == acknowledged
        run.add(**sample(acknowledged))
    assert whole(path) == {"single": acknowledged + 1}


def test_a_backup_that_does_not_fit_leaves_nothing(path, tmp_path):
    fill(path)
    (tmp_path / "disk").mkdir()
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=128k", "tmpfs") as disk:
        assert "free space" in cli(path, "backup", disk / "backup.db", code=2).stderr
        assert not [*Path(disk).iterdir()]

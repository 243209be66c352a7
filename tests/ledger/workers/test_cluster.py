import os
import shutil
import socket
import sys
import time

import psutil
import pytest

from evalledger.ledger.errors import BadInput, Unavailable
from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import load_scorer
from evalledger.ledger.workers import executor

SCORER = """
import os, time
def grade(sample, table):
    import helper
    if sample.task == "13":
        os._exit(1)
    time.sleep(600 if sample.task == "27" else 0.01)
    return helper.listed(sample.task, table)
"""


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", scheduler_port=0, **options) as running:
        yield running


def worker_processes(cluster):
    found = [psutil.Process(nanny.pid) for nanny in cluster.workers.values() if nanny.pid]
    return [child for worker in found for child in worker.children()]


def test_a_job_survives_its_files_its_scorer_and_a_killed_worker(cluster, tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    (folder / "scorer.py").write_text(SCORER)
    (folder / "helper.py").write_text("def listed(t, path): return t in open(path).read().split()")
    (folder / "table.txt").write_text("3 40 59")
    scorer = load_scorer(f"{folder}/scorer.py:grade", {"table": str(folder / "table.txt")})
    shutil.rmtree(folder)

    def work(start):
        return os.getppid(), scorer.judge([Sample(str(n)) for n in range(start, start + 3)])

    verdicts = []
    with executor(cluster=cluster.scheduler_address, timeout=0.5) as pool:
        for dask_worker, judged in pool.map(work, range(0, 60, 3)):
            verdicts += judged
            if len(verdicts) == 6:
                assert dask_worker in [nanny.pid for nanny in cluster.workers.values()]
                psutil.Process(dask_worker).kill()

        def refuse(_):
            raise BadInput("line 3")

        with pytest.raises(BadInput, match=r"^line 3$"):
            list(pool.map(refuse, [1]))
        assert next(pool.map(time.sleep, [0, 600])) is None
    assert len(verdicts) == 60
    assert [n for n, v in enumerate(verdicts) if v.checks.get("correct")] == [3, 40, 59]
    assert [n for n, v in enumerate(verdicts) if v.outcome == "error"] == [13, 27]
    assert not psutil.wait_procs(worker_processes(cluster), timeout=10)[1]


def test_an_unreachable_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("evalledger.ledger.workers.on_dask.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"no Dask scheduler answers at {address}"):
            executor(cluster=address)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Unavailable, match="`cluster` extra"):
        executor(cluster="never-dialled")

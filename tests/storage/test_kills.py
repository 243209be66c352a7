"""SIGKILL at seeded random moments. The ledger verifies, and the same call finishes the job."""

import mmap
import random
import time

import pytest
from storage.helpers import FULL, Child, stored_bodies, whole

from evalledger.ledger import Ledger, copy, redact
from evalledger.ledger.rescoring import job
from evalledger.ledger.store import batch
from evalledger.projections import import_files, rebuild, report, rescore, scorers, show
from support import CONDITION, round_samples, write_lines

KILLS = 50 if FULL else 5  # For each operation on each database.
RUNS = {f"r{number}": 48 for number in range(1, 5)}


def figures(ledger, **options):
    return [(group.correct, group.attempts) for group in report(ledger, **options).groups]


class Add:
    """Starts without a ledger, so some kills land in its creation."""

    def __init__(self, log):
        self.acknowledged = mmap.mmap(-1, 1)

    def prepare(self, location):
        self.acknowledged[0] = 0

    def work(self, ledger):
        with ledger.run("r", condition=CONDITION, expected=24) as run:
            for attempt in range(24):
                run.add("t", attempt=attempt, output=f"text {attempt}", correct=attempt < 20)
                self.acknowledged[0] = attempt + 1

    def check_killed(self, counts):
        assert counts.get("r", 0) - self.acknowledged[0] in (0, 1)

    def check(self, ledger):
        shown = show(ledger, "r", "t")
        assert [sample.output for sample in shown.samples] == [f"text {n}" for n in range(24)]
        assert shown.run.sealed


class Import:
    def __init__(self, log):
        self.log = log

    def prepare(self, location):
        pass

    def work(self, ledger):
        import_files(ledger, self.log)

    def check_killed(self, counts):
        assert list(counts) == list(RUNS)[: len(counts)]

    def check(self, ledger):
        assert figures(ledger, by=["run"]) == [(39, 48)] * 4
        assert all(show(ledger, run, limit=1).run.sealed for run in RUNS)


class Rebuild(Import):
    def prepare(self, location):
        with Ledger(location) as ledger:
            import_files(ledger, self.log)

    def work(self, ledger):
        rebuild(ledger)

    def check_killed(self, counts):
        assert counts == RUNS


class Rescore(Rebuild):
    def work(self, ledger):
        rescore(ledger, "boxed", second_opinion=True, reason="again")

    def check(self, ledger):
        assert figures(ledger, under="rescore-1") == [(156, 192)]
        assert len(scorers(ledger).rescores) == 1


class Redact(Rebuild):
    def work(self, ledger):
        redact(ledger, "r2", language="julia", reason="private")

    def check(self, ledger):
        super().check(ledger)
        bodies = stored_bodies(ledger.store.address)
        assert (bodies.count(b"secret-r2"), bodies.count(b"secret-r1")) == (32, 48)
        assert len(ledger.store.states("track/main", "redaction.1")) == 1


class Copy(Import):
    def work(self, ledger):
        copy(self.source, ledger)

    def prepare(self, location):
        self.source = self.log.with_suffix(".db")
        with Ledger(self.source) as source:
            import_files(source, self.log)


@pytest.mark.parametrize("kind", [Add, Import, Rescore, Redact, Rebuild, Copy])
def test_killed_at_any_moment(kind, fresh, tmp_path, monkeypatch):
    # Small inputs then take several commits, as large ones do.
    monkeypatch.setattr(batch, "_FULL_EVENTS", 50)
    monkeypatch.setattr(job, "_FLUSH_SAMPLES", 32)
    monkeypatch.setattr("evalledger.ledger.store.history._WINDOW_EVENTS", 50)
    lines = []
    for run in RUNS:
        lines += [{"run": run, "condition": CONDITION}]
        lines += round_samples(correct=13, private=f"secret-{run}")
    operation = kind(write_lines(tmp_path / "log.jsonl", *lines))

    def work(location):
        with Ledger(location) as ledger:
            operation.work(ledger)

    operation.prepare(location := fresh())
    work(location)  # Imports what the children need.
    operation.prepare(location := fresh())
    started = time.perf_counter()
    Child(work, location).result()
    duration, moments = time.perf_counter() - started, random.Random(kind.__name__)

    kills, states = 0, set()
    while kills < KILLS:
        operation.prepare(location := fresh())
        child = Child(work, location)
        time.sleep(moments.uniform(0, duration))
        if not child.kill():
            duration *= 0.9
            continue
        kills += 1
        with Ledger(location) as ledger:
            exists = ledger.store.exists
            states.add(ledger.head.commit if exists else None)
            operation.check_killed(whole(location) if exists else {})
            operation.work(ledger)
            operation.check(ledger)
        whole(location)
    print(f"\n{kills} kills left the history at {len(states)} different lengths")

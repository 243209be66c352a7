"""Many writers, one history."""

import mmap
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from storage.helpers import FULL, Child, fill, whole

from evalledger.ledger import Conflict, Ledger, NotFound, Unavailable
from evalledger.projections import report, show
from support import CONDITION, cli

WRITERS, ADDS = 16, 100 if FULL else 12


def add(run, task, attempt):
    return run.add(task, attempt=attempt, output=f"{task}/{attempt}", correct=True)


@pytest.mark.parametrize("exists", [False, True])
def test_sixteen_writers_with_readers_running(location, exists):
    if exists:
        fill(location)
    done = mmap.mmap(-1, WRITERS)

    def write(number):
        """Goes on until all have had their share, so a starved writer would time out."""
        waits = []
        with Ledger(location) as ledger:
            run = ledger.run("shared", track="busy", condition=CONDITION)
            for attempt in count():
                started = time.perf_counter()
                add(run, number, attempt)
                waits.append(time.perf_counter() - started)
                done[number] = len(waits) >= ADDS
                if all(done[:]):
                    return waits

    def read():
        seen = [0]
        while not all(done[:]):
            with Ledger(location) as ledger, suppress(NotFound):
                seen.append(sum(group.attempts for group in report(ledger, ["shared"]).groups))
        return seen

    def guarded(function, *arguments):
        try:
            return function(*arguments)
        finally:
            done[:] = b"\1" * WRITERS

    readers = [Child(guarded, read) for _ in range(2)]
    writers = [Child(guarded, write, number) for number in range(WRITERS)]
    waits = [writer.result() for writer in writers]
    for reader in readers:
        seen = reader.result()
        assert seen == sorted(seen)
    counts, each = list(map(len, waits)), sorted(wait for some in waits for wait in some)
    assert min(counts) >= ADDS
    assert whole(location)["shared"] == sum(counts)
    print(
        f"\n{sum(counts)} adds, {min(counts)} to {max(counts)} a writer; median wait "
        f"{each[len(each) // 2]:.3f} s, worst {each[-1]:.3f} s"
    )


def test_several_processes_fill_one_run_and_one_seals_it(location):
    def write(number):
        with (
            Ledger(location) as ledger,
            ledger.run("shared", condition=CONDITION, expected=200) as run,
        ):
            for attempt in range(50):
                add(run, number, attempt)

    for child in [Child(write, number) for number in range(4)]:
        child.result()
    assert whole(location) == {"shared": 200}
    with Ledger(location) as ledger:
        assert len(ledger.store.states("track/main", "seal.1")) == 1
        assert not show(ledger, "shared").run.incomplete
        with pytest.raises(Conflict, match="sealed"):
            add(ledger.run("shared"), "late", 0)


def test_threads_share_one_handle(location):
    with Ledger(location) as ledger, ledger.run("shared", condition=CONDITION) as run:

        def write(number):
            for attempt in range(20):
                add(run, number, attempt)
            return report(ledger).groups[0].attempts

        with ThreadPoolExecutor(8) as pool:
            assert max(pool.map(write, range(8))) == 160
    assert whole(location) == {"shared": 160}


def test_forked_children_use_a_handle_that_their_parent_closes(location):
    ledger = Ledger(location)
    run = ledger.run("shared", condition=CONDITION)
    add(run, "parent", 0)
    report(ledger)
    state = mmap.mmap(-1, 4)

    def write(number):
        try:
            add(run, number, 0)
        finally:
            state[number] = 1
        while not state[3]:
            time.sleep(0.005)
        for attempt in range(1, 10):
            add(run, number, attempt)
        return report(ledger).groups[0].attempts

    children = [Child(write, number) for number in range(3)]
    while not all(state[:3]):
        time.sleep(0.005)
    add(run, "parent", 1)
    ledger.close()
    state[3] = 1
    assert max(child.result() for child in children) == 32
    assert whole(location) == {"shared": 32}


def stopped_holder(location, before_stopping=lambda: None):
    def hold():
        with Ledger(location) as ledger, ledger.batch():
            before_stopping()
            os.kill(os.getpid(), signal.SIGSTOP)

    holder = Child(hold)
    os.waitid(os.P_PID, holder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return holder


def test_a_stopped_holder_gives_a_clear_time_out_and_no_late_lock(location, monkeypatch):
    fill(location)
    monkeypatch.setenv("EVALLEDGER_TIMEOUT", "0.2")
    with Ledger(location) as ledger:
        run = ledger.run("r3")
        holder = stopped_holder(location)
        try:
            with pytest.raises(Unavailable, match=r"timed out after 0\.2 s.*may be stopped"):
                add(run, "late", 0)
            assert "timed out" in cli(location, "seal", "r3", code=2).stderr
            assert whole(location)["r3"] == 6  # Readers do not wait.
        finally:
            os.kill(holder.pid, signal.SIGCONT)
        holder.result()
        with Ledger(location, timeout=20) as other:  # While the one that gave up is still open.
            add(other.run("r3"), "other", 0)
        add(run, "late", 0)
    assert whole(location)["r3"] == 8


def test_the_child_of_a_killed_holder_does_not_keep_its_lock(location):
    fill(location)
    release = mmap.mmap(-1, 1)

    def linger():
        if os.fork() == 0:
            while not release[0]:
                time.sleep(0.01)
            os._exit(0)

    holder = stopped_holder(location, linger)
    os.kill(holder.pid, signal.SIGKILL)
    try:
        with Ledger(location, timeout=10) as ledger:
            assert ledger.seal("r3").added
    finally:
        release[0] = 1
        holder.kill()


def test_an_interrupted_wait_leaves_no_lock(location):
    fill(location)
    holder = stopped_holder(location)
    with Ledger(location) as waiter:
        interrupt = threading.main_thread().ident, signal.SIGINT
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.2, signal.pthread_kill, interrupt).start()
                waiter.seal("r3")
        finally:
            signal.signal(signal.SIGINT, handler)
            holder.kill()
        with Ledger(location, timeout=10) as other:
            assert other.seal("r3").added
        assert not waiter.seal("r3").added

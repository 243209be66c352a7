import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from evalledger.ledger.errors import BadInput, Damaged, Unavailable
from evalledger.ledger.workers import executor


def workers():
    return [p for p in psutil.Process().children() if "workers.serve" in " ".join(p.cmdline())]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_task_order_over_several_maps(jobs):
    with executor(jobs) as pool:
        first = pool.map(lambda n: time.sleep(0.02 * (n % 3 == 0)) or n * n, range(12))
        second = pool.map(partial(pow, 2), range(12))
        assert list(zip(first, second, strict=True)) == [(n * n, 2**n) for n in range(12)]
        big = bytes(range(256)) * 20_000
        assert list(pool.map(bytes.upper, [big] * 3)) == [big.upper()] * 3
        assert list(pool.map(abs, [])) == []
    assert not workers()


def test_one_job_runs_here_and_more_start_only_as_needed():
    with executor(1) as pool:
        assert list(pool.map(lambda _: os.getpid(), [0])) == [os.getpid()]
    with executor(8) as pool:
        assert not workers()
        assert list(pool.map(lambda _: os.getpid(), [0])) == [p.pid for p in workers()]


def test_workers_run_ahead_of_a_busy_consumer_but_not_far(tmp_path):
    pulled = []

    def tasks():
        for n in range(1000):
            pulled.append(n)
            yield tmp_path / str(n)

    with executor(2) as pool:
        results = pool.map(lambda path: path.touch(), tasks())
        next(results)
        wait_until(lambda: len(list(tmp_path.iterdir())) == 5)
        assert len(pulled) == 5


def test_the_function_is_shipped_once_to_a_worker():
    calls = []
    with executor(1, isolate=True) as pool:
        assert list(pool.map(lambda n: calls.append(n) or len(calls), range(3))) == [1, 2, 3]


@pytest.mark.parametrize("error", [BadInput("line 3"), Damaged("cut", 7), KeyError("k")])
def test_an_exception_arrives_as_it_was_after_earlier_results(error):
    def function(n):
        if n == 2:
            raise error
        return n

    seen = []
    with executor(2) as pool, pytest.raises(type(error)) as raised:
        seen.extend(pool.map(function, range(9)))
    assert (seen, raised.value.args, str(raised.value)) == ([0, 1], error.args, str(error))


def test_a_failing_source_of_tasks_speaks_after_earlier_tasks():
    def tasks():
        yield "x"
        raise BadInput("later")

    with executor(2) as pool, pytest.raises(ValueError, match="invalid literal"):
        list(pool.map(int, tasks()))


def test_printing_goes_to_stderr(capfd):
    def noisy(n):
        print("printed")
        os.write(1, b"written\n")
        return sys.stdin.read()

    with executor(2) as pool:
        assert list(pool.map(noisy, [1])) == [""]
    assert capfd.readouterr() == ("", "printed\nwritten\n")


def test_a_worker_killed_from_outside_is_replaced():
    with executor(1, isolate=True) as pool:
        [pid] = pool.map(lambda _: os.getpid(), [0])
        os.kill(pid, signal.SIGKILL)
        assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_a_task_that_always_kills_its_worker_is_given_up():
    with executor(2) as pool, pytest.raises(Unavailable, match=r"died 3 times.*exit code 9"):
        list(pool.map(os._exit, [9]))


def test_leaving_early_ends_busy_workers():
    with executor(2) as pool:
        next(pool.map(time.sleep, [0, 600, 600, 600]))
    assert not workers()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_unguarded_script_among_clashing_files_leaves_no_worker(tmp_path, how):
    for name in ("cli", "ledger", "json", "mmap"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (tmp_path / "script.py").write_text(
        "import os, re, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from evalledger.ledger.workers import executor\n"
        "def stuck(_):\n"
        "    import json\n"
        "    os.write(2, b'%d\\n' % os.getpid())\n"
        "    re.match('(a+)+$', 'a' * 99 + 'b')\n"
        "sys.path.append(os.getcwd())\n"
        "with executor(2) as pool:\n"
        "    list(pool.map(stuck, [1]))\n"
    )
    command = [sys.executable, "-P", "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.send_signal(how)
        parent.wait(20)
    wait_until(lambda: ended(pid))


@pytest.mark.parametrize("options", [{"jobs": 0}, {"timeout": 0}, {"timeout": float("nan")}])
def test_impossible_options_are_refused(options):
    with pytest.raises(BadInput, match="Give"):
        executor(**options)

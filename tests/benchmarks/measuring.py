"""Times whole processes, and the memory of all that they start."""

import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).parent


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str = ""


def program(name):
    return shutil.which(name, path=str(Path(sys.executable).parent))


def measure(*arguments, codes=(0,), cwd=None):
    """Memory is the peak of the summed resident sets, sampled ten times a second."""
    peak, done = 0, threading.Event()

    def sample(root):
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))

    started = time.perf_counter()
    process = psutil.Popen(
        [*map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=cwd
    )
    sampler = threading.Thread(target=sample, args=(process,))
    sampler.start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    done.set()
    sampler.join()
    if process.returncode not in codes:
        sys.exit(f"{arguments} exited {process.returncode}:\n{errors.decode()[-2000:]}")
    return Cost(seconds, peak / 1e6, output[-2000:].decode(errors="replace"))


def typical(run, budget=1.5):
    """The median of up to seven runs, within about `budget` seconds."""
    costs = [run()]
    while len(costs) < 7 and sum(cost.seconds for cost in costs) < budget:
        costs.append(run())
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.megabytes for cost in costs), costs[-1].output)


def ours(ledger, *arguments, **options):
    return measure(program("evalledger"), "--ledger", ledger, *arguments, **options)


def script(name, *arguments):
    return measure(sys.executable, HERE / name, *arguments)


def files_of(ledger):
    return list(ledger.parent.glob(f"{ledger.name}*"))


def remove(ledger):
    for file in files_of(ledger):
        file.unlink()


def spelt(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def beside(cost, peer):
    """Our time, the peer's, and how many times as fast we are."""
    return f"{spelt(cost.seconds)} / {spelt(peer.seconds)} = {peer.seconds / cost.seconds:.2f}×"


def print_table(title, columns):
    """`columns` maps each heading to its cells by row."""
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in rows:
        print(f"| {row} | {' | '.join(cells.get(row, '') for cells in columns.values())} |")
    sys.stdout.flush()

"""The Python API, timed from inside. Run as `api.py NAME ARGUMENTS`; prints seconds as JSON."""

import json
import sqlite3
import statistics
import sys
import time
from itertools import islice

from evalledger import projections
from evalledger.ledger import Ledger

LANGUAGES = ("python", "javascript", "julia")


def timed(call, repeats=1):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def records(file):
    with open(file, encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def jobs(path, file, gate):
    with Ledger(path) as ledger:
        ledger.set_gate(gate, track="bench")
        return {
            "import": timed(lambda: projections.import_files(ledger, file)),
            "first report": timed(lambda: projections.report(ledger)),
            "report": timed(lambda: projections.report(ledger), 5),
            "frontier": timed(lambda: projections.frontier(ledger), 5),
            "audit": timed(lambda: projections.audit(ledger, "1"), 5),
            "rebuild": timed(lambda: projections.rebuild(ledger)),
            "verify": timed(lambda: projections.verify(ledger)),
            "rescore": timed(
                lambda: projections.rescore(ledger, "boxed", second_opinion=True, reason="timing")
            ),
        }


def one_at_a_time(path, file, gate):
    """Writes the whole file with one durable `add` for each sample."""
    with Ledger(path) as ledger:
        ledger.set_gate(gate, track="bench")
        run = None
        for record in records(file):
            if "task" in record:
                run.add(**record)
            else:
                if run:
                    run.seal()
                run = ledger.run(**record)
        run.seal()
    return {}


def add(path, file):
    """In alternating stretches, so that both meet the same disk."""
    samples = [record for record in islice(records(file), 5001) if "task" in record]
    bare = sqlite3.connect(f"{path}-bare", isolation_level=None)
    bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (line);")
    seconds = {"add": 0.0, "bare": 0.0}
    with Ledger(path) as ledger, ledger.run("run-0", condition={"model": "simulated"}) as run:
        writers = {
            "add": lambda sample: run.add(**sample),
            "bare": lambda sample: bare.execute("INSERT INTO t VALUES (?)", [json.dumps(sample)]),
        }
        for start in range(0, len(samples), 250):
            for name, write in writers.items():
                started = time.perf_counter()
                for sample in samples[start : start + 250]:
                    write(sample)
                seconds[name] += (time.perf_counter() - started) / len(samples)
    return seconds


def inner_loop(path, problem):
    """A curriculum's next rounds, on a ledger of earlier ones."""
    pairs, rounds = [], []
    with Ledger(path) as ledger:
        condition = projections.conditions(ledger).conditions[-1].fields
        projections.frontier(ledger)
        for number in range(20):
            started, task = time.perf_counter(), int(problem) + number // 2
            with ledger.run(f"next-{number}", track="bench", condition=condition) as run:
                for language in LANGUAGES * 16:
                    before = time.perf_counter()
                    run.add(task, language=language, output=str(before), correct=True)
                    projections.frontier(ledger)
                    pairs.append(time.perf_counter() - before)
            projections.frontier(ledger)
            rounds.append(time.perf_counter() - started)
    return {"pair": statistics.median(pairs), "round": statistics.median(rounds)}


def steps(path, count):
    with Ledger(path) as ledger:
        for step in range(int(count)):
            metrics = {"reward": step / int(count), "correct": step / int(count)}
            ledger.step(step, metrics, track="bench", checkpoint=f"step-{step}")
    return {}


def rounds(path, count):
    """A curriculum that meets every problem, so that the frontier grows with the history."""
    gate = {"problems": int(count), "languages": LANGUAGES, "fanout": 16, "required": 12}
    file = f"{path}.jsonl"
    with open(file, "w", encoding="utf-8") as out:
        for number in range(int(count)):
            condition = {"model": "simulated", "checkpoint": str(number // 8), "scorer": "boxed"}
            print(json.dumps({"run": f"r{number}", "condition": condition}), file=out)
            for index, language in enumerate(LANGUAGES * 16):
                sample = {"task": number // 2 + 1, "language": language, "correct": True}
                print(json.dumps(sample | {"latency": 1 + number + index / 48}), file=out)
    with Ledger(path) as ledger:
        ledger.set_gate(gate | {"consecutive_rounds": 2}, track="bench")
        projections.import_files(ledger, file, track="bench")
    return {}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

"""Every benchmark, beside its peer, as Markdown tables. docs/benchmarks.md has the method."""

import argparse
import compileall
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import (
    HERE,
    Cost,
    beside,
    files_of,
    measure,
    ours,
    print_table,
    program,
    remove,
    script,
    spelt,
    typical,
)

GATE = """problems = {}
languages = ["python", "javascript", "julia"]
fanout = 16
required = 12
consecutive_rounds = 2
regression_window = {}
minimum_regression_rate = 0.5
"""
RESCORE = ("--second-opinion", "--reason", "timing")


class History:
    """One simulated file, and the ledger that is made of it."""

    def __init__(self, options, folder, shape, size):
        self.shape, self.size, self.folder = shape, size, folder
        self.file, self.gate = folder / "history.jsonl", folder / "gate.toml"
        self.ledger = folder / "ledger.db"
        generated = "rounds" if shape == "live" else shape
        arguments = "--samples", size, "--shape", generated, "--seed", options.seed
        made = measure(sys.executable, options.workload, self.file, *arguments)
        self.runs = json.loads(made.output)["runs"]
        self.gate.write_text(GATE.format(*((self.runs, 0) if generated == "rounds" else (200, 10))))

    def run(self, *arguments, **options):
        return ours(self.ledger, *arguments, **options)

    def import_and_report(self):
        remove(self.ledger)
        costs = self.run("import", self.file), self.run("report")
        return Cost(sum(c.seconds for c in costs), max(c.megabytes for c in costs))


def against_peers(history):
    file, database, cells = history.file, history.folder / "peer.duckdb", {}
    load = typical(lambda: (remove(database), script("peers.py", "duckdb_load", file, database))[1])
    group = typical(lambda: script("peers.py", "duckdb_group", database))
    count = typical(lambda: script("peers.py", "loop_count", file))
    loop = typical(lambda: script("peers.py", "loop_rescore", file, history.folder / "verdicts"))
    remove(database)
    costs = []

    def row(name, cost, peer):
        costs.append(cost)
        cells[name] = beside(cost, peer)

    if history.shape == "live":
        script("api.py", "one_at_a_time", history.ledger, file, history.gate)
    else:
        row("`import` and first `report`", typical(history.import_and_report), load)
        remove(history.ledger)
        history.run("gate", "set", history.gate, "--track", "bench")
        row("`import`, judged by a gate", history.run("import", file), load)
    for command in (["report"], ["frontier"], ["audit", "1"]):
        history.run(*command)
        row(f"warm `{command[0]}`", typical(lambda c=command: history.run(*c)), group)
    disk = sum(each.stat().st_size for each in files_of(history.ledger)) / file.stat().st_size
    row("`rebuild`", typical(lambda: history.run("rebuild")), count)
    row("`verify`", typical(lambda: history.run("verify")), count)
    row("`rescore`, built-in", history.run("rescore", "boxed", *RESCORE), loop)
    row(
        "`rescore`, from a file",
        history.run("rescore", f"{HERE}/cheap_scorer.py:score", *RESCORE),
        loop,
    )
    memory = max(cost.megabytes for cost in costs)
    return cells | {
        "memory, most of any": f"{memory:.0f} MB",
        "disk, of the file's": f"{disk:.2f}×",
    }


def other_commands(history):
    folder, last = history.folder, f"run-{max(0, history.runs - 2)}"
    extra = folder / "extra.jsonl"
    extra.write_text(
        '{"run": "extra", "track": "other", "condition": {}}\n{"task": 1, "correct": true}\n'
    )
    script("api.py", "steps", history.ledger, 1000)
    bench = "--track", "bench"
    commands = {
        "`import` of one sample": ("import", extra),
        "`report` after it": ("report",),
        "`report --by task`": ("report", "--by", "task"),
        "`audit`, all problems": ("audit",),
        "`frontier --under`": ("frontier", "--under", "rescore-1"),
        "`frontier --at`": ("frontier", "--at", history.size),
        "`runs`": ("runs",),
        "`conditions`": ("conditions",),
        "`scorers`": ("scorers",),
        "`gate show`": ("gate", "show"),
        "`show RUN`": ("show", last),
        "`log`": ("log",),
        "`compare`": ("compare", "run-0", last),
        "`leaderboard`": ("leaderboard", *bench),
        "`generalization`": ("generalization", *bench),
        "`receipt create RUN`": ("receipt", "create", last, "-o", folder / "out-run.json"),
        "`receipt verify`": ("receipt", "verify", folder / "out-run.json"),
        "`diagnose RUN`": ("diagnose", last),
        "`checks`": ("checks", *bench),
        "`mutate`": ("mutate", "boxed", HERE / "mutations.py", *bench),
        "`plan`": ("plan", "--good-error", 0.05, "--bad-error", 0.15, "--stake", 330),
        "`learning`, 1,000 steps": ("learning", *bench),
        "`html`": ("html", *bench, "-o", folder / "out.html"),
        "`export`, JSON Lines": ("export", "-o", folder / "out.jsonl"),
        "`export`, CSV": ("export", "-o", folder / "out.csv"),
        "`backup`": ("backup", folder / "out.db"),
        "`copy`": ("copy", history.ledger, folder / "out-copy.db"),
        "`import` of the file again": ("import", history.file),
        "`seal`": ("seal", "extra"),
        "`redact`": ("redact", "extra", "1", "--reason", "timing"),
        "`retract`": ("retract", "extra", "--reason", "timing"),
    }
    history.run("report")
    costs = {name: history.run(*words, codes=(0, 1)) for name, words in commands.items()}
    costs["`import` of that CSV"] = ours(folder / "out-csv.db", "import", folder / "out.csv")
    remove(folder / "out")
    return {
        name: spelt(cost.seconds) + (f", {cost.megabytes:.0f} MB" if cost.megabytes > 150 else "")
        for name, cost in costs.items()
    }


def python_api(history):
    remove(history.ledger)
    seconds = json.loads(
        script("api.py", "jobs", history.ledger, history.file, history.gate).output
    )
    return {f"`{name}`": spelt(value) for name, value in seconds.items()}


def histories(options):
    tables = {"Ours / peer = times as fast": {}, "Command": {}, "Python API": {}}
    for shape in options.shapes:
        for size in dict.fromkeys(min(n, 10_000) if shape == "long" else n for n in options.sizes):
            with tempfile.TemporaryDirectory() as folder:
                history, name = History(options, Path(folder), shape, size), f"{shape} {size:,}"
                print(f"measuring {name}", file=sys.stderr)
                peers, commands, api = tables.values()
                peers[name] = against_peers(history)
                if shape in options.every_command:
                    commands[name], api[name] = other_commands(history), python_api(history)
    for title, columns in tables.items():
        if columns:
            print_table(title, columns)


def latencies(options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = History(options, folder, "sweep", 5000).file
        seconds = json.loads(script("api.py", "add", folder / "add.db", file).output)
        cells = {
            "one durable `add` / a bare synced transaction": beside(
                Cost(seconds["add"], 0), Cost(seconds["bare"], 0)
            ),
            "`--help` / `inspect --help`": beside(
                typical(lambda: measure(program("evalledger"), "--help")),
                typical(lambda: measure(program("inspect"), "--help"), 6),
            ),
        }
        for rounds in (200, 20_000):
            script("api.py", "rounds", folder / f"{rounds}.db", rounds)
            loop = script("api.py", "inner_loop", folder / f"{rounds}.db", rounds // 2 + 1)
            seconds = json.loads(loop.output)
            cells[f"`add` then `frontier`, at round {rounds:,}"] = spelt(seconds["pair"])
            cells[f"a round of 48 such, opened and sealed, at {rounds:,}"] = spelt(seconds["round"])
        print_table("Job", {"Ours / peer = times as fast": cells})


def readers(options):
    cells = {}
    with tempfile.TemporaryDirectory() as name:
        ledger, logs = Path(name, "ledger.db"), {n: Path(name, f"{n}.eval") for n in (1000, 10_000)}

        def imported(*arguments):
            remove(ledger)
            return ours(ledger, "import", *arguments)

        for count, log in reversed(logs.items()):
            script("inspect_log.py", log, count)
            cost = typical(lambda log=log: imported(log))
            peer = script("peers.py", "inspect_read", log)
            row = f"`import` of a {count:,}-sample `.eval` / `read_eval_log`"
            cells[row] = f"{beside(cost, peer)}, {cost.megabytes:.0f} / {peer.megabytes:.0f} MB"
        again = "--action", "overwrite", "--overwrite", "--display", "none"
        cells["`rescore` of 1,000 / `inspect score`"] = beside(
            ours(ledger, "rescore", f"{HERE}/cheap_scorer.py:score", *RESCORE),
            measure(program("inspect"), "score", logs[1000], *again, cwd=name),
        )
        for folder in sorted(options.data.iterdir()) if options.data else ():
            if folder.is_dir():
                size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
                mapped = ("--map", "task=id") if folder.name == "csv" else ()
                cost = typical(lambda f=folder, m=mapped: imported(f, *m))
                cells[f"`import` of {size / 1e6:.2f} MB of public {folder.name} logs"] = spelt(
                    cost.seconds
                )
    print_table("Job", {"Ours / peer = times as fast": cells})


def postgres(options):
    sys.path.append(str(HERE.parent))
    from storage.server import Server

    server, columns = Server(), {}
    try:
        for shape in ("sweep", "rounds"):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["XDG_CACHE_HOME"] = folder
                history = History(options, Path(folder), shape, max(options.sizes))
                url, jobs = server.database(), [("import", history.file), ("verify",)]
                jobs += [("report",), ("report",), ("rescore", "boxed", *RESCORE)]
                columns[f"{shape} {history.size:,}"] = {
                    f"{'warm ' * (job[0] == 'report')}`{job[0]}`": beside(
                        ours(url, *job), history.run(*job)
                    )
                    for job in jobs
                }
    finally:
        server.remove()
    print_table("PostgreSQL / SQLite = times as fast", columns)


def main():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="the script that writes simulated histories")
    parser.add_argument("--data", type=Path, help="the folder of public logs, one folder a format")
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(2)))
    parser.add_argument(
        "--sizes", type=lambda t: [*map(int, names(t))], default="1000,100000,1000000"
    )
    parser.add_argument("--shapes", type=names, default="sweep,rounds,long,live")
    parser.add_argument("--every-command", type=names, default="sweep,rounds", metavar="SHAPES")
    parser.add_argument("--parts", type=names, default="histories,latencies,readers,postgres")
    options = parser.parse_args()
    for package in ("ledger", "projections", "cli"):  # As an install from a wheel would be.
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    print(f"Seed {options.seed}.")
    for part in (histories, latencies, readers, postgres):
        if part.__name__ in options.parts:
            part(options)


if __name__ == "__main__":
    main()

"""Random histories, played on a real ledger and on a naive model of the gate's rules.

The model keeps plain lists and works everything out again for each question. It shares no code
with the product.
"""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count, takewhile
from random import Random

from hypothesis import strategies as st

from evalledger.projections import import_files, rescore
from support import write_run

LANGUAGES = ("a", "b")
RULES = [
    {"required": 2, "consecutive_rounds": 2, "regression_window": 0},
    {"required": 1, "consecutive_rounds": 2, "regression_window": 2},
    {"required": 2, "consecutive_rounds": 1, "regression_window": 1},
]
CHOICES = {"checkpoint": ("c1", "c2"), "timeout": (60, 120), "scorer": ("old", "new")}
seeds = st.lists(st.integers(0, 10**6), min_size=25, max_size=45)


@dataclass
class Run:
    name: str
    fields: dict
    purpose: str
    expected: int | None
    gate: dict | None
    condition: int | None = None
    samples: list = field(default_factory=list)  # Each with its place in the history.
    waiting: list = field(default_factory=list)
    sealed: bool = False
    retracted: bool = False
    copy: bool = False

    @property
    def stands(self):
        return not (self.retracted or self.copy)

    @property
    def setup(self):
        return {name: value for name, value in self.fields.items() if name != "checkpoint"}

    def rate(self, task, language, replays):
        found = [
            s["correct"] and s["status"] == "completed"
            for _, s in self.samples
            if (s["task"], s["language"]) == (task, language) and (replays or not s["replay"])
        ]
        return sum(found), len(found)


class Model:
    def __init__(self):
        self.runs, self.gates, self.repairs = [], [], {}

    def open(self, run):
        numbered = [each for each in self.runs if each.condition]
        if run.purpose == "evaluation" and not run.copy:
            last = numbered[-1] if numbered else None
            run.condition = last.condition + (last.fields != run.fields) if last else 1
        self.runs.append(run)

    def is_copy(self, run, samples):
        def draws(some):
            return {(s["task"], s["language"], s["latency"]) for s in some}

        earlier = [r for r in takewhile(lambda r: r is not run, self.runs) if r.stands]
        return any(set() < draws(samples) <= draws(s for _, s in r.samples) for r in earlier)

    def reasons(self, run, task, gate):
        held = [(at, s["uuid"]) for r in self.runs if r.stands for at, s in r.samples]
        own = [(at, s) for at, s in run.samples if s["task"] == task and not s["replay"]]
        counts = [run.rate(task, language, replays=False) for language in LANGUAGES]
        window = range(max(1, int(task) - gate["regression_window"]), int(task))
        earlier = [[run.rate(str(t), each, replays=True) for t in window] for each in LANGUAGES]
        rates = [[Fraction(c, n) for c, n in pairs if n] for pairs in earlier]
        applies = {
            "unsealed": not run.sealed,
            "retracted": run.retracted,
            "reused": any(u == s["uuid"] and then < at for at, s in own for then, u in held),
            "row_count": run.sealed and run.expected not in (None, len(run.samples)),
            "fanout": any(n != 2 for _, n in counts),
            "required": any(c < gate["required"] for c, _ in counts),
            "regression_missing": any(n == 0 for pairs in earlier for _, n in pairs),
            "regression": any(r and sum(r) / len(r) < Fraction(3, 4) for r in rates),
        }
        return [name for name, does in applies.items() if does]

    def rounds(self, repaired=True):
        firsts = {}
        for run in self.runs:
            for at, sample in run.samples if run.purpose == "evaluation" else ():
                if not sample["replay"]:
                    firsts.setdefault((id(run), sample["task"]), (at, run, sample["task"]))
        rounds = []
        for _, run, task in sorted(firsts.values(), key=lambda first: first[0]):
            covered = run.gate is not None and int(task) <= run.gate["problems"]
            if not covered and int(task) > self.gates[-1]["problems"]:
                continue
            unjudged = {
                "before_gate": not covered,
                "copy": run.copy,
                "superseded": repaired and run.fields["scorer"] in self.repairs.values(),
            }
            reasons = [name for name, does in unjudged.items() if does]
            new = {"run": run, "problem": task, "judged": not reasons}
            new["reasons"] = reasons or self.reasons(run, task, run.gate)
            rounds.append(new)
            new["streak"] = new["reached"] = new["promoted"] = False
            if new["judged"]:
                new["streak"] = _streak(rounds, task, run.gate, run.condition)
                new["reached"] = new["streak"] >= run.gate["consecutive_rounds"]
                new["promoted"] = new["reached"] and task not in _met(rounds[:-1], run.gate, run)
        return rounds

    def audit(self):
        return [
            (r["run"].name, r["problem"], r["run"].condition, not r["reasons"], r["promoted"], why)
            for r in self.rounds()
            for why in [sorted(r["reasons"])]
        ]

    def frontier(self):
        gate, rounds = self.gates[-1], self.rounds()
        standing = [run for run in self.runs if run.stands and run.purpose == "evaluation"]
        if not standing:
            return {"frontier": 0, "next": "1", "streak": 0, "inherited": 0, "invalidated": 0}
        latest = standing[-1]
        met = _met(rounds, gate, latest)
        reach = next(n for n in count() if str(n + 1) not in met)
        own = _met([r for r in rounds if r["run"].fields == latest.fields], gate, latest)
        alike = [r for r in rounds if r["run"].setup == latest.setup]
        condition = max(run.condition or 0 for run in self.runs)
        return {
            "frontier": reach,
            "next": str(reach + 1) if reach < gate["problems"] else None,
            "streak": _streak(alike, str(reach + 1), gate, condition),
            "inherited": sum(str(n + 1) not in own for n in range(reach)),
            "invalidated": len(_met(self.rounds(repaired=False), gate, latest) - met),
        }


def _streak(rounds, task, gate, condition):
    streak = 0
    for each in rounds:
        run = each["run"]
        same = each["judged"] and (each["problem"], run.condition) == (task, condition)
        if same and run.gate["since"] == gate["since"]:
            streak = 0 if each["reasons"] else streak + 1
    return streak


def _met(rounds, gate, run):
    return {
        each["problem"]
        for each in rounds
        if each["reached"]
        and (each["run"].gate["rules"], each["run"].setup) == (gate["rules"], run.setup)
    }


class History:
    """Each step does one random thing to both the ledger and the model."""

    def __init__(self, ledger, folder):
        self.ledger, self.folder, self.model = ledger, folder, Model()
        self.fields = {"model": "m"} | {name: values[0] for name, values in CHOICES.items()}
        self.clock = count(1)

    def play(self, seeds):
        """Yields after each step, once there is a gate."""
        weights = {
            self.whole_run: 20,
            self.open_run: 4,
            self.fill: 6,
            self.seal: 3,
            self.change_condition: 2,
            self.declare_gate: 2,
            self.copy: 2,
            self.retry: 2,
            self.retract: 2,
            self.repair: 0.5,
            self.retract_repair: 2,
        }
        for number, seed in enumerate(seeds):
            self.random = Random(f"{number} {seed} {seeds[0]}")
            if not self.model.gates and self.random.random() < 0.6:
                self.declare_gate()
            self.random.choices(list(weights), list(weights.values()))[0]()
            if self.model.gates:
                yield

    def declare_gate(self):
        gates, rules = self.model.gates, self.random.randrange(len(RULES))
        if gates and self.random.random() < 0.5:
            rules = gates[-1]["rules"]
        size = max([2, *(gate["problems"] for gate in gates if gate["rules"] == rules)])
        gate = RULES[rules] | {"problems": size + self.random.randrange(2)}
        self.ledger.set_gate(
            gate | {"languages": LANGUAGES, "fanout": 2, "minimum_regression_rate": 0.75}
        )
        same = gates and gates[-1]["rules"] == rules
        gates.append(gate | {"rules": rules, "since": gates[-1]["since"] if same else len(gates)})

    def change_condition(self):
        name = self.random.choice(["checkpoint", "checkpoint", *CHOICES])
        self.fields = self.fields | {name: next(v for v in CHOICES[name] if v != self.fields[name])}

    def whole_run(self):
        self._record(self._fresh())

    def open_run(self):
        self._open(self._fresh())

    def fill(self):
        if run := self._pick(lambda run: run.waiting and not (run.sealed or run.retracted)):
            self._add(run, self.random.choice([1, 3, 99, 99]))

    def seal(self):
        if run := self._pick(lambda run: not (run.sealed or run.retracted)):
            self._add(run, self.random.choice([0, 99, 99]))
            self._seal(run)

    def copy(self):
        if run := self._pick(lambda run: run.samples):
            samples = [sample | {"correct": True} for _, sample in run.samples]
            self.random.shuffle(samples)
            self._record(samples)

    def retry(self):
        if run := self._pick(lambda run: run.samples):
            samples = self._fresh()
            self.random.choice(samples)["uuid"] = self.random.choice(run.samples)[1]["uuid"]
            self._record(samples)

    def retract(self):
        if run := self._pick(lambda run: not run.retracted):
            self.ledger.retract(run.name, reason="a mistake")
            run.retracted = True

    def repair(self):
        if run := self._pick(lambda run: run.stands and run.samples):
            scorer = run.fields["scorer"]
            done = rescore(self.ledger, "exact", repair=True, replaces=scorer, reason="lenient")
            self.model.repairs[done.rescore] = scorer

    def retract_repair(self):
        if self.model.repairs:
            self.ledger.retract(self.model.repairs.popitem()[0], reason="it was fine")

    def _pick(self, fits):
        return self.random.choice([run for run in self.model.runs if fits(run)] or [None])

    def _fresh(self):
        random = self.random
        upcoming = self.model.frontier()["frontier"] + 1 if self.model.gates else 1
        problem = random.choice([upcoming, upcoming, upcoming, random.randint(1, 4)])
        replay = random.random() < 0.7
        tasks = [t for t in range(max(1, problem - 2), problem) if random.random() < 0.95]
        return [
            {
                "task": str(task),
                "language": language,
                "attempt": attempt,
                "replay": replay and task != problem,
                "correct": random.random() < 0.95,
                "status": "completed" if random.random() < 0.99 else "timeout",
                "output": "42",
                "target": "42",
                "latency": (draw := next(self.clock)),
                "uuid": f"u{draw}",
            }
            for task in [*tasks, problem]
            for language in LANGUAGES
            for attempt in range(random.choices([2, 1, 3], [40, 1, 1])[0])
        ]

    def _new(self, samples):
        gates, random = self.model.gates, self.random
        run = Run(
            f"r{len(self.model.runs)}",
            self.fields,
            "evaluation" if random.random() < 0.93 else "training",
            random.choices([None, len(samples), len(samples) + 1], [8, 8, 1])[0],
            gates[-1] if gates else None,
        )
        return run, {"purpose": run.purpose, "expected": run.expected}

    def _open(self, samples):
        run, header = self._new(samples)
        self.ledger.run(run.name, condition=run.fields, **header)
        self.model.open(run)
        run.waiting = samples
        return run

    def _add(self, run, some):
        samples, run.waiting = run.waiting[:some], run.waiting[some:]
        self.ledger.run(run.name).add_many(samples)
        run.samples += [(next(self.clock), sample) for sample in samples]

    def _seal(self, run):
        self.ledger.seal(run.name)
        run.sealed, run.copy = True, self.model.is_copy(run, [s for _, s in run.samples])

    def _record(self, samples):
        if self.random.random() < 0.7:
            self._add(run := self._open(samples), len(samples))
            self._seal(run)
            return
        run, header = self._new(samples)
        file = write_run(self.folder / "run.jsonl", run.name, samples, run.fields, **header)
        import_files(self.ledger, file)
        run.sealed, run.copy = True, self.model.is_copy(run, samples)
        run.samples = [(next(self.clock), sample) for sample in samples]
        self.model.open(run)

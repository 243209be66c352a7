"""Every figure of a report against its formula, worked out sample by sample."""

from collections import defaultdict
from itertools import combinations
from random import Random
from statistics import fmean, median

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from evalledger.ledger import Ledger
from support import cli_json, record

CONDITION = {"model": "m", "scorer": {"name": "s", "secondary": ["style"]}}
KS = (1, 2, 3)


def drawn(random):
    optional = {
        "latency": random.uniform(0.01, 90),
        "cost": random.random(),
        "tokens": {"input": random.randrange(99), "output": random.randrange(99)},
        "scores": {"reward": random.random()},
        "components": {"selection": [random.randrange(3), random.randint(2, 5)]},
        "tool_calls": [{"name": "t", "error": random.choice([None, "no"])} for _ in range(2)],
    }
    rare = {"status": random.choice(["error", "timeout"]), "breaches": 1, "escape_attempts": 2}
    checks = {"answer": random.random() < 0.7, "style": random.random() < 0.8}
    return (
        {"task": random.choice("123"), "language": random.choice("ab")}
        | {"replay": random.random() < 0.1, "checks": checks if random.random() < 0.9 else {}}
        | {name: value for name, value in optional.items() if random.random() < 0.5}
        | {name: value for name, value in rare.items() if random.random() < 0.07}
    )


def grouped(samples, *keys):
    groups = defaultdict(list)
    for sample in samples:
        groups[tuple(sample[key] for key in keys)].append(sample)
    return groups


def passes(sample):
    return "status" not in sample and sample["checks"] == {"answer": True, "style": True}


def correct(sample):
    return passes(sample) and not ("breaches" in sample or "escape_attempts" in sample)


def counts(samples):
    completed = [s for s in samples if "status" not in s]
    return {
        "tasks": len(grouped(samples, "task")),
        "attempts": len(samples),
        "completed": len(completed),
        "correct": sum(map(correct, samples)),
        "partial": sum(s["checks"] == {"answer": True, "style": False} for s in completed),
        "errors": sum(s.get("status") == "error" for s in samples),
        "timeouts": sum(s.get("status") == "timeout" for s in samples),
        "unscored": sum(not s["checks"] for s in completed),
        "pre_audit_correct": sum(map(passes, samples)),
        "escape_attempts": sum(s.get("escape_attempts", 0) for s in samples),
        "breaches": sum(s.get("breaches", 0) for s in samples),
    }


def rates(samples):
    tasks = [list(map(correct, some)) for some in grouped(samples, "task").values()]
    cells = [list(map(correct, some)) for some in grouped(samples, "task", "language").values()]
    total, count, p = len(samples), len(tasks), fmean(map(correct, samples))
    stderr, n = None, total
    if count > 1:
        stderr = (count / (count - 1) * sum((sum(t) - p * len(t)) ** 2 for t in tasks)) ** 0.5
        stderr /= total
        n = count if p in (0, 1) else min(total, p * (1 - p) / max(stderr, 1e-9) ** 2)
    z2 = norm.ppf(0.975) ** 2 / n  # Wilson's bounds solve (p - x)² = z² x (1 - x) / n.

    def over_subsets(holds):
        return {
            str(k): fmean(fmean(map(holds, combinations(cell, k))) for cell in cells)
            if min(map(len, cells)) >= k
            else None
            for k in KS
        }

    return {
        "pass_at_1": p,
        "stderr": stderr,
        "interval": sorted(numpy.roots([1 + z2, -2 * p - z2, p * p])),
        "observed_pass_at_k": fmean(map(any, cells)),
        "pass_at_k": over_subsets(any),
        "pass_hat_k": over_subsets(all),
    }


def usage(samples):
    def of(key):
        return [s[key] for s in samples if s.get(key) not in (None, {})]

    def summed(values):
        return {"total": sum(values), "samples": len(values)} if values else None

    checks, tokens, parts = of("checks"), of("tokens"), [c["selection"] for c in of("components")]
    sums = {name: sum(each[name] for each in tokens) for name in ("input", "output")}
    return {
        "checks": {n: [sum(c[n] for c in checks), len(checks)] for c in checks[:1] for n in c},
        "components": {"selection": numpy.sum(parts, axis=0).tolist()} if parts else {},
        "scores": {"reward": fmean(s["reward"] for s in of("scores"))} if of("scores") else {},
        "tokens": sums | {"cache": None, "samples": len(tokens)} if tokens else None,
        "cost": summed(of("cost")),
        "tool_calls": summed(list(map(len, of("tool_calls")))),
        "tool_errors": summed([sum(bool(c["error"]) for c in each) for each in of("tool_calls")]),
    }


def check(group, held):
    samples, replays = ([s for s in held if s["replay"] == replay] for replay in (False, True))
    expected = counts(samples) | usage(samples)
    scored = expected["attempts"] > expected["unscored"]
    expected |= rates(samples) if scored else {"pass_at_1": None, "interval": None}
    expected["replay"] = [sum(map(correct, replays)), len(replays)] if replays else None
    for name, value in expected.items():
        exact = name in ("checks", "components")
        assert group[name] == (value if exact else pytest.approx(value, abs=1e-9)), name
    if latencies := [s["latency"] for s in samples if "latency" in s]:
        assert group["latency"]["median"] == pytest.approx(median(latencies))
        assert group["latency"]["quantiles"]["p90"] == pytest.approx(numpy.quantile(latencies, 0.9))
        below = numpy.cumsum([count for _, count in group["latency"]["histogram"]]).tolist()
        assert below == [sum(x <= e for x in latencies) for e, _ in group["latency"]["histogram"]]
        assert below[-1] == group["latency"]["samples"] == len(latencies)
    else:
        assert group["latency"] is None


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_every_figure_equals_its_formula(tmp_path_factory, seed):
    path, random, held = tmp_path_factory.mktemp("report") / "ledger.db", Random(seed), []
    with Ledger(path) as ledger:
        for run in "xy":
            samples = [drawn(random) | {"run": run} for _ in range(random.choice([1, 5, 30]))]
            held += record(ledger, run, samples, CONDITION, exchangeable=True)
    for by in ((), ("task",), ("language", "run")):
        groups = cli_json(path, "report", "--by", ",".join(by), "--k", "1,2,3")["groups"]
        expected = grouped(held, *by)
        assert sorted(tuple(group[name] for name in by) for group in groups) == sorted(expected)
        for group in groups:
            check(group, expected[tuple(group[name] for name in by)])

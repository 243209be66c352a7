"""Simulated runs that state all that a verified comparison needs."""

from itertools import count

import support

STATED = support.CONDITION | {"sandbox": "none", "tools": [], "evaluator": "harness-1"}
_draws = count(1)


def answers(results, **extra):
    """One attempt a task. `results` is text such as "1101", or such texts for each task."""
    return [
        {
            "task": f"t{task}",
            "attempt": attempt,
            "prompt": f"Question {task}",
            "target": "42",
            "output": "42" if mark == "1" else "41",
            "correct": mark == "1",
            "latency": next(_draws) / 1000,
            **extra,
        }
        for task, marks in enumerate(results)
        for attempt, mark in enumerate(marks)
    ]


def take(ledger, run, samples, fields=None, *, seal=True, **header):
    """Records a run whose checkpoint is its id."""
    condition = STATED | {"checkpoint": run} | (fields or {})
    recording = ledger.run(run, condition=condition, **{"expected": len(samples)} | header)
    recording.add_many(samples)
    if seal:
        ledger.seal(run)
    return samples


def without(samples, *keys):
    return [{key: value for key, value in each.items() if key not in keys} for each in samples]

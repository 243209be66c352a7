"""Writes two runs of a simulated scheduling agent, under an old and a new prompt.

The files hold what the agent did, and no verdict. Usage: python simulate.py [SEED]
"""

import json
import random
import sys
from pathlib import Path

TASKS, ATTEMPTS = 300, 5
UNSTABLE = range(7, TASKS, 20)  # Meetings across time zones: the agent gets half of them right.
BEYOND = range(3, TASKS, 25)  # Recurring meetings: it never does.
UNCONFIRMED = range(1, TASKS, 10)  # Meetings with guests: it books them, and tells nobody.
WRONG_TOOL = {"old": 0.04, "new": 0.20}  # All that the prompt changes. The agent recovers.


def family(task):
    kinds = {"time zones": UNSTABLE, "recurring": BEYOND, "guests": UNCONFIRMED}
    return next((name for name, tasks in kinds.items() if task in tasks), "simple")


def attempt(task, prompt, draw):
    slot = f"day {task % 28 + 1}, {9 + task % 8}:00"
    right = task not in BEYOND and (task not in UNSTABLE or draw.random() < 0.5)
    steps = [
        ("searching", "search_calendar", {"rows": [slot] if draw.random() < 0.95 else []}),
        ("booking", "create_event", {"arguments": {"slot": slot if right else "day 1, 3:00"}}),
        *([] if task in UNCONFIRMED else [("confirming", "send_confirmation", {})]),
    ]
    calls = []
    for state, tool, details in steps:
        if draw.random() < WRONG_TOOL[prompt]:
            calls.append({"name": "search_email", "state": state})
        calls.append({"name": tool, "state": state, **details})
    return {
        "task": task,
        "family": family(task),
        "prompt": f"Book meeting {task}.",
        "target": slot,
        "output": "Your meeting is booked.",
        "tool_calls": calls,
        "latency": round(draw.uniform(2, 9), 3),
        "overlapping_events": int(draw.random() < 0.03),
    }


def main(seed="0"):
    draw = random.Random(int(seed))
    for prompt in WRONG_TOOL:
        header = {
            "run": prompt,
            "track": "scheduling",
            "expected": TASKS * ATTEMPTS,
            "exchangeable": True,
            "condition": {
                "model": "simulated-scheduler",
                "prompt": prompt,
                "tools": ["search_calendar", "search_email", "create_event", "send_confirmation"],
                "sandbox": "none",
                "evaluator": "simulate.py",
            },
        }
        samples = [attempt(task, prompt, draw) for task in range(TASKS) for _ in range(ATTEMPTS)]
        Path(f"{prompt}.jsonl").write_text(
            "".join(json.dumps(x) + "\n" for x in [header, *samples])
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

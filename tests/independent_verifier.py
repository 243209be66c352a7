"""A second verifier, written from docs/receipts.md with nothing but json and blake3."""

import json

from blake3 import blake3


def lines(texts):
    return "".join(text + "\n" for text in texts).encode()


def hashed(texts):
    return blake3(lines(texts)).hexdigest()


def link(first, second):
    return blake3(f"{first}\n{second}".encode()).hexdigest()


def ledger_head(ledger_id, rows):
    """`rows` maps (stream, version) to (topic, state as text)."""
    previous, number, position = link("evalledger", ledger_id), 0, 0
    while ("commits", number + 1) in rows:
        number += 1
        state = rows["commits", number][1]
        stated, _, first, spans, _ = json.loads(state)
        covered = [(s, v, topic) for s, topic, at, n in spans for v in range(at, at + n)]
        assert first == position + 1
        assert all(rows[stream, version][0] == topic for stream, version, topic in covered)
        previous = hashed([previous, state[68:], *(rows[s, v][1] for s, v, _ in covered)])
        assert previous == stated
        position += len(covered)
    assert len(rows) == number + position
    return {"commit": number, "position": position, "hash": previous}


def verify(text):
    """Checks a receipt's evidence, and its frontier or its counts. Returns the claim."""
    statement = json.loads(text)
    assert statement["predicateType"] == "urn:evalledger:receipt:1"
    claim, evidence = statement["predicate"]["claim"], statement["predicate"]["evidence"]
    head, events = evidence["head"], []
    parts = {"head": [evidence["ledger"], str(head["commit"]), str(head["position"]), head["hash"]]}
    for chain in evidence["tracks"]:
        previous = link(evidence["ledger"], chain["track"])
        parts[f"track/{chain['track']}"] = [line for event in chain["events"] for line in event]
        for topic, state in chain["events"]:
            events.append(json.loads(state) | {"topic": topic})
            assert events[-1]["previous"] == previous
            previous = link(topic, state)
    runs = fold(events)
    for held in evidence["runs"]:
        places = [f"{first} {count}" for first, count in held["positions"]]
        states = held["samples"] + held["verdicts"] + held["rescored"]
        parts[f"run/{held['number']}"] = places + states
        runs[held["number"]]["samples"] = samples_of(held, runs[held["number"]]["seal"])
    digests = {each["name"]: each["digest"]["blake3"] for each in statement["subject"]}
    assert digests == {name: hashed(part) for name, part in parts.items()}
    if claim["kind"] == "frontier":
        assert claim["frontier"] == frontier(events, runs)
        return claim
    assert claim["under"] is None
    for run in claim["runs"] if claim["kind"] == "runs" else [claim["a"], claim["b"]]:
        marks = [s["correct"] for s in runs[run["number"]]["samples"] if not s["replay"]]
        assert (run["correct"], run["attempts"]) == (sum(marks), len(marks))
    return claim


def fold(events):
    runs, gates, gate = {}, [], None
    for event in events:
        if event["topic"] == "gate.1":
            gates.append(gate := declared(gates, event))
        elif event["topic"] == "open.1":
            runs[event["position"]] = event | {"gate": gate, "seal": None, "retracted": False}
        elif event["topic"] == "seal.1":
            runs[event["run"]]["seal"] = event
        elif event["topic"] == "retraction.1" and "run" in event:
            runs[event["run"]]["retracted"] = True
    for run in runs.values():
        run["copy"] = "copy_of" in run or "copy_of" in (run["seal"] or {})
        run["stands"] = not (run["copy"] or run["retracted"])
        run["evaluation"] = run.get("purpose", "evaluation") == "evaluation"
    return runs


def declared(gates, event):
    gate = event["gate"]
    if isinstance(gate["problems"], int):
        gate["problems"] = [str(n + 1) for n in range(gate["problems"])]
    gate["languages"] = sorted(name.strip().lower() for name in gate["languages"])
    gate["rules"] = {key: value for key, value in gate.items() if key != "problems"}

    def extends(new, old):
        same_start = new["problems"][: len(old["problems"])] == old["problems"]
        return new["rules"] == old["rules"] and same_start

    gate["lineage"] = gate["epoch"] = len(gates)
    for earlier in reversed(gates):
        line = [each for each in gates if each["lineage"] == earlier["lineage"]]
        whole = max(line, key=lambda each: len(each["problems"]))
        if extends(gate, earlier) and (extends(gate, whole) or extends(whole, gate)):
            gate["lineage"] = earlier["lineage"]
            break
    if gates and gates[-1]["lineage"] == gate["lineage"]:
        gate["epoch"] = gates[-1]["epoch"]
    return gate


def samples_of(held, seal):
    positions = [first + n for first, count in held["positions"] for n in range(count)]
    samples = []
    for state, verdict, position in zip(held["samples"], held["verdicts"], positions, strict=True):
        s = json.loads(state)
        s += ([None] * 18 + [False, "completed", 0, 0])[len(s) :]
        correct = json.loads(verdict)[0] == "pass" and s[19:22] == ["completed", 0, 0]
        keys = {"task": s[0], "language": s[1], "uuid": s[17], "replay": s[18]}
        samples.append(keys | {"correct": correct, "position": position})
    if seal:
        assert seal["sample_digest"] == hashed(held["samples"])
        assert seal["verdict_digest"] == hashed(held["verdicts"])
        assert seal["samples"] == len(samples)
        assert seal["correct"] == sum(each["correct"] for each in samples)
    return samples


def frontier(events, runs):
    gate = [event["gate"] for event in events if event["topic"] == "gate.1"][-1]
    standing = [run for run in runs.values() if run["stands"] and run["evaluation"]]
    undone = {event.get("rescore") for event in events if event["topic"] == "retraction.1"}
    repairs = [e for e in events if "replaces" in e and e["position"] not in undone]
    if not standing or standing[-1].get("scorer", "") in [e["replaces"] for e in repairs]:
        return 0
    lent = [s for run in runs.values() if run["stands"] for s in run.get("samples", [])]
    rounds = []
    for run in runs.values():
        judged = run["gate"] and run["gate"]["lineage"] == gate["lineage"] and not run["copy"]
        if judged and run["evaluation"] and run["setup"] == standing[-1]["setup"]:
            for problem in run["gate"]["problems"]:
                if own := [s for s in run["samples"] if s["task"] == problem and not s["replay"]]:
                    rounds.append((own[0]["position"], problem, run, passes(run, own, lent)))
    streaks, met = {}, set()
    for _, problem, run, passed in sorted(rounds, key=lambda each: each[0]):
        key = problem, run["gate"]["epoch"], run["condition"]
        streaks[key] = streaks.get(key, 0) + 1 if passed else 0
        met |= {problem} if streaks[key] >= gate["consecutive_rounds"] else set()
    return next(n for n, problem in enumerate([*gate["problems"], None]) if problem not in met)


def passes(run, own, lent):
    gate, seal = run["gate"], run["seal"]
    if not seal or run["retracted"] or run.get("expected", seal["samples"]) != seal["samples"]:
        return False
    for sample in own:
        earlier = (each["uuid"] for each in lent if each["position"] < sample["position"])
        if sample["uuid"] and sample["uuid"] in earlier:
            return False
    index = gate["problems"].index(own[0]["task"])
    window = gate["problems"][max(0, index - gate["regression_window"]) : index]
    for language in gate["languages"] or [None]:
        marks = [s["correct"] for s in own if language in (None, s["language"])]
        if len(marks) != gate["fanout"] or sum(marks) < gate["required"]:
            return False
        mine = [s for s in run["samples"] if language in (None, s["language"])]
        top, bottom = 0, 1
        for problem in window:
            if not (marks := [s["correct"] for s in mine if s["task"] == problem]):
                return False
            top, bottom = top * len(marks) + sum(marks) * bottom, bottom * len(marks)
        least = round(gate["minimum_regression_rate"] * 10**12)
        if top * 10**12 < least * bottom * len(window):
            return False
    return True

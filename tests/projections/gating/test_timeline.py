"""The one-pass timeline, held against the frontier as of each position."""

from bisect import bisect_right
from itertools import pairwise
from random import Random

import pytest

from evalledger.projections import frontier, rescore
from evalledger.projections.cache.file import views
from evalledger.projections.folds import gate as fold
from evalledger.projections.gating import timeline as module
from evalledger.projections.gating.timeline import timeline
from support import CONDITION, record, round_samples

GATE = {"problems": 3, "fanout": 2, "required": 2, "consecutive_rounds": 2}


def samples(problem, passes=True):
    return round_samples(problem, 2 if passes else 1, fanout=2, languages=["python"])


def points_of(ledger):
    with views(ledger) as cached:
        return timeline(cached, cached.track())


def wander(ledger, random):
    """Runs that overlap, copies, retractions, new gates and repairs. Yields after each act."""
    condition, unsealed, standing, last = dict(CONDITION), [], [], None
    repaired = set()
    for number in range(45):
        draw = random.random()
        if draw < 0.72:
            run = ledger.run(f"r{number}", condition=condition)
            if draw > 0.06 or last is None:
                problems = random.sample([1, 2, 3], random.choice([1, 2, 3]))
                last = [s for p in problems for s in samples(p, random.random() < 0.85)]
            unsealed.append((run, last))
            standing.append(run.id)
            if random.random() < 0.7:
                run.add_many(last)
        elif draw < 0.80:
            field = random.choice(["checkpoint", "timeout"])
            condition[field] = random.choice([CONDITION[field], "other"])
        elif draw < 0.87:
            ledger.set_gate(GATE | {"consecutive_rounds": random.choice([1, 2])})
        elif draw < 0.95 and standing:
            name = standing.pop(random.randrange(len(standing)))
            ledger.retract(name, reason="a mistake")
            unsealed = [each for each in unsealed if each[0].id != name]
        elif not repaired and len(standing) > len(unsealed):
            repaired.add(name := rescore(ledger, "boxed", repair=True, reason="wrong").rescore)
            yield
            if random.random() < 0.5:
                ledger.retract(name, reason="it was right")
            else:
                condition["scorer"] = "boxed-2"
        yield
        while unsealed and random.random() < 0.6:
            run, own = unsealed.pop(random.randrange(len(unsealed)))
            run.add_many(own)
            run.seal()
            yield


@pytest.mark.parametrize("seed", range(8))
def test_it_is_the_frontier_at_every_moment(ledger, seed):
    ledger.set_gate(GATE)
    seen = {}
    for _ in wander(ledger, Random(seed)):
        seen[ledger.head.position] = frontier(ledger).frontier
    points = points_of(ledger)
    positions = [point.position for point in points]
    assert len(set(seen.values())) > 1
    assert seen == {p: points[bisect_right(positions, p) - 1].frontier for p in seen}
    for before, point in list(pairwise(points))[-4:]:
        assert frontier(ledger, at=point.position).frontier == point.frontier
        assert frontier(ledger, at=point.position - 1).frontier == before.frontier


def test_a_late_seal_promotes_when_it_happens(ledger):
    ledger.set_gate(GATE)
    slow = ledger.run("slow", condition=CONDITION)
    slow.add_many(samples(1))
    record(ledger, "quick", samples(1))
    before = ledger.head.position
    slow.seal()
    assert [(p.frontier, p.position > before) for p in points_of(ledger)[-2:]] == [
        (0, False),
        (1, True),
    ]


def test_each_round_is_folded_once(ledger, monkeypatch):
    ledger.set_gate(GATE)
    for number in range(30):
        record(ledger, f"r{number}", samples(1, number % 2))
    folded = []

    def counting(rounds, past):
        folded.extend(rounds)
        return fold.advance(rounds, past)

    monkeypatch.setattr(module, "advance", counting)
    points_of(ledger)
    assert len(folded) == 30

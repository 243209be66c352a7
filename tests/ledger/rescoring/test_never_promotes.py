"""Nothing that is done to old outputs raises the real frontier, or touches what was recorded."""

from contextlib import suppress
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from evalledger.ledger import BadInput, Conflict, Ledger
from evalledger.projections import frontier, import_files, rescore, verify
from support import CONDITION, GATE, record, round_samples, stored_rows, write_run

SMALL = GATE | {"fanout": 2, "required": 2}
TRACKS = ("main", "other")


def reimport(ledger, file, random, name, samples):
    samples = random.sample(samples, len(samples)) if random.random() < 0.5 else samples
    samples = [s | {"correct": True} for s in samples] if random.random() < 0.5 else samples
    samples = [s for s in samples if not s.get("replay")] if random.random() < 0.5 else samples
    options = {
        "run": f"new{random.randrange(1000)}",
        "condition": random.choice([{"scorer": "kinder"}, {"checkpoint": "next"}, {"timeout": 1}]),
        "scorer": "boxed",
        "track": "other",
    }
    chosen = {key: value for key, value in options.items() if random.random() < 0.5}
    import_files(ledger, write_run(file, random.choice([name, None]), samples), **chosen)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_no_rescore_or_reimport_raises_the_frontier(tmp_path_factory, seed):
    folder, random, old = tmp_path_factory.mktemp("old"), Random(seed), {}
    with Ledger(path := folder / "ledger.db") as ledger:
        for track in TRACKS:
            ledger.set_gate(SMALL, track=track)
        for name, problem in enumerate([1, 1, 1, 2, 2, 3, 3]):
            # Every output is right, so any scorer that looks again would pass every round.
            samples = [
                s | {"correct": random.random() < 0.93} for s in round_samples(problem, 2, 2)
            ]
            samples += round_samples(5, 1, 1, replay=True)
            condition = CONDITION | ({"timeout": 1} if name == 0 else {})
            old[f"r{name}"] = record(ledger, f"r{name}", samples, condition, track="main")
        events, reached = stored_rows(path), frontier(ledger, "main").frontier
        for _ in range(12):
            with suppress(BadInput, Conflict):
                if random.random() < 0.75:
                    reimport(ledger, folder / "f", random, *random.choice(list(old.items())))
                else:
                    kind = {random.choice(["repair", "second_opinion", "second_opinion"]): True}
                    scorer = random.choice(["boxed", "numeric"])
                    rescore(ledger, scorer, reason="again", track="main", **kind)
            now, elsewhere = (frontier(ledger, track) for track in TRACKS)
            assert now.frontier <= reached
            assert (elsewhere.frontier, elsewhere.streak) == (0, 0)
            reached = now.frontier
        assert events <= stored_rows(path)
        assert verify(ledger).ok

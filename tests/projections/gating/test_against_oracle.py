"""The gate's fold against a naive model, over random histories."""

from hypothesis import given, settings
from naive_gate import History, seeds

from evalledger.ledger import Ledger
from evalledger.projections import audit, frontier


def fields_of(result, names):
    return {name: getattr(result, name) for name in names}


def rounds_of(result):
    return [
        (r.run, r.problem, r.condition, r.passed, r.promoted, sorted(r.reasons))
        for r in result.rounds
    ]


@settings(max_examples=30)
@given(seeds)
def test_frontier_and_audit_equal_the_naive_model(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    with Ledger(folder / "ledger.db") as ledger:
        history, then = History(ledger, folder), []
        for _ in history.play(steps):
            if history.random.random() < 0.5:
                expected = history.model.frontier()
                assert fields_of(frontier(ledger), expected) == expected
                then.append((ledger.head.position, expected, history.model.audit()))
        rounds = history.model.audit()
        assert rounds_of(audit(ledger)) == rounds
        assert rounds_of(audit(ledger, 2)) == [each for each in rounds if each[1] == "2"]
        for position, expected, earlier in then[::5]:
            past = audit(ledger, at=position)
            assert fields_of(past.frontier, expected) == expected | {"next": None}
            assert rounds_of(past) == earlier

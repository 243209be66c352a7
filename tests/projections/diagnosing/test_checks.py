import time

import pytest

from evalledger.ledger.errors import BadInput, NotFound
from evalledger.projections import checks, mutate, rescore, verify
from support import cli, cli_json, record

SCORER = """
def score(sample):
    if sample.output == "crash":
        raise ValueError("cannot parse")
    return {"answer": sample.output == sample.target, "in budget": BUDGET}
"""
MUTATIONS = """
from os.path import join

def _helper(): ...

def answer(sample):
    print("breaking")
    sample.output = "wrong"

def in_budget(sample):
    return {"cost": 99}
"""


def samples(**checks):
    return [{"task": task, "checks": {"answer": task > 0, **checks}} for task in range(4)]


def rig(ledger, run, held, scorer="s1", **header):
    rows = [{"task": task, "checks": {"safe": each}} for task, each in enumerate(held)]
    record(ledger, run, rows, {"scorer": scorer}, purpose="rigged", rigged="safe", **header)


def statuses(ledger, **options):
    return {(c.scorer_name, c.name): c.status for c in checks(ledger, **options).checks}


@pytest.fixture
def scored(ledger):
    record(ledger, "r1", samples(safe=True), {"model": "m", "scorer": "s1"})
    return ledger


def test_failing_by_itself_is_no_proof(scored, path):
    listed = cli_json(path, "checks")["checks"]
    assert [(c["name"], c["failed"], c["scored"], c["status"]) for c in listed] == [
        ("answer", 1, 4, "unproven"),
        ("safe", 0, 4, "unproven"),
    ]
    cli(path, "checks", "--max-age", "7d", code=1)


def test_one_pass_where_rigged_is_blind_until_retracted(scored, path):
    rig(scored, "fixture", [False, False], track="fixtures")
    assert statuses(scored, track="main")["s1", "safe"] == "proven"
    rig(scored, "other", [False, True])
    assert "passed 1 of 2 broken samples in other" in cli(path, "checks", code=1).stdout
    scored.retract("other", reason="the fixture was not broken")
    assert statuses(scored)["s1", "safe"] == "proven"
    assert [(c.failed, c.scored) for c in checks(scored).checks if c.name == "safe"] == [(0, 4)]


def test_proof_does_not_pass_to_another_scorer(scored):
    rig(scored, "fixture", [False])
    record(scored, "r2", samples(safe=True), {"model": "m", "scorer": "s2"})
    assert (statuses(scored)["s1", "safe"], statuses(scored)["s2", "safe"]) == (
        "proven",
        "unproven",
    )


def test_a_blind_scorer_that_was_replaced_is_listed_but_fails_nothing(scored):
    rig(scored, "fixture", [True])
    assert not checks(scored).holds
    record(scored, "r2", samples(safe=True), {"model": "m", "scorer": "s2"})
    assert checks(scored).holds and statuses(scored)["s1", "safe"] == "blind"
    assert not checks(scored, scorer="s1").holds


def test_proof_grows_stale(ledger, path, monkeypatch):
    rig(ledger, "fixture", [False])
    cli(path, "checks", "--max-age", "7d")
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert "proven, stale" in cli(path, "checks", "--max-age", "7 Days", code=1).stdout
    cli(path, "checks", "--max-age", "2w")
    assert "like 7d" in cli(path, "checks", "--max-age", "7", code=2).stderr


def test_an_old_log_imported_today_is_old_proof(ledger):
    rows = [{"task": 1, "checks": {"safe": False}, "time": "2020-01-01T00:00:00Z"}]
    record(ledger, "fixture", rows, purpose="rigged", rigged="safe")
    assert checks(ledger).holds and not checks(ledger, max_age="7d").holds


def test_a_rescore_of_a_rigged_run_is_evidence_for_its_own_scorer(scored):
    def strict(sample):
        return {"safe": False}

    rig(scored, "fixture", [True])
    made = rescore(scored, strict, second_opinion=True, reason="try", runs=["fixture"])
    assert (statuses(scored)["s1", "safe"], statuses(scored)["strict", "safe"]) == (
        "blind",
        "proven",
    )
    scored.retract(made.rescore, reason="mistake")
    assert ("strict", "safe") not in statuses(scored)


@pytest.fixture
def files(ledger, tmp_path):
    rows = [{"task": n, "output": str(n % 5), "target": "1", "cost": 1} for n in range(20)]
    record(ledger, "r1", rows)
    texts = {
        "constant": SCORER.replace("BUDGET", "True"),
        "wired": SCORER.replace("BUDGET", "sample.cost < 5"),
        "mutations": MUTATIONS,
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.py").write_text(text)
    return f"{tmp_path}/constant.py:score", f"{tmp_path}/wired.py:score", tmp_path / "mutations.py"


def test_mutations_find_a_constant_and_prove_its_repair(ledger, path, files):
    constant, wired, mutations = files
    result = cli_json(path, "mutate", constant, mutations, code=1)
    assert [(c["name"], c["caught"], c["tried"], c["status"]) for c in result["checks"]] == [
        ("answer", 4, 4, "proven"),
        ("in budget", 0, 4, "blind"),
    ]
    assert {ref["task"] for ref in result["checks"][1]["missed"]} == {"1", "6", "11", "16"}
    assert result["unmatched"] == []
    cli(path, "checks", code=1)
    cli(path, "mutate", wired, mutations)
    cli(path, "checks", "--max-age", "1h")
    assert (
        "sample.cost < 5" in cli(path, "scorers", "show", checks(ledger).checks[-1].scorer).stdout
    )
    assert verify(ledger).ok


@pytest.mark.parametrize(
    ("mutation", "cause"),
    [
        (lambda sample: 1 / 0, "raised ZeroDivisionError"),
        (lambda sample: sample, "changed nothing"),
        (lambda sample: {"output": "crash"}, "cannot parse"),
        (lambda sample: {"outptu": "x"}, "outptu"),
        (lambda sample: "wrong", "returned a str"),
    ],
)
def test_what_is_no_proof_appends_nothing(ledger, files, mutation, cause):
    head = ledger.head
    with pytest.raises(BadInput, match=cause):
        mutate(ledger, files[1], {"answer": mutation})
    assert ledger.head == head


def test_a_mistaken_mutation_is_withdrawn_only_with_a_reason(ledger, files):
    harmless, real = {"exact": None}, {"correct": lambda sample: {"output": "no"}}
    with pytest.raises(BadInput, match="named after a check"):
        mutate(ledger, "exact", harmless)
    mutate(ledger, "exact", {"correct": lambda sample: {"cost": 2}}, dry_run=True)
    assert checks(ledger).checks == []
    mutate(ledger, "exact", {"correct": lambda sample: {"cost": 2}})
    mutate(ledger, "exact", real)
    assert statuses(ledger)["exact", "correct"] == "blind"
    mutate(ledger, "exact", real, replace="cost has no bearing on the answer")
    (check,) = checks(ledger).checks
    assert check.status == "proven"
    assert [sign.withdrawn for sign in check.evidence] == [True, True, False]


def test_a_check_without_a_mutation_is_listed_as_unproven(ledger, files):
    mutate(ledger, files[1], {"answer": lambda sample: {"output": "no"}})
    assert statuses(ledger) == {("score", "answer"): "proven", ("score", "in budget"): "unproven"}
    assert not checks(ledger, max_age="7d").holds


def test_retracted_runs_give_no_samples(ledger, files):
    ledger.retract("r1", reason="mistake")
    with pytest.raises(NotFound, match="nothing to break"):
        mutate(ledger, "exact", {"correct": lambda sample: {"output": "no"}})


def test_a_run_scored_without_checks_is_told_where_they_come_from(ledger, path):
    record(ledger, "r", [{"task": 1, "verdict": "pass", "scores": {"match": 1}}])
    assert "--scorer" in cli(path, "checks").stdout

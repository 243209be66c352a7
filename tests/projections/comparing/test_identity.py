"""Each identity check, changed alone, names itself. An unknown never passes for the same."""

import sqlite3
from contextlib import closing

import pytest
from simulated_pairs import STATED, answers, take, without

import support
from evalledger.ledger import BadInput, NotFound
from evalledger.ledger.runs.lifecycle import need_run, seal_run
from evalledger.projections import compare, import_files, rescore

MARKS = "1101"


def odd(result):
    return {name: found for name, found in result.checks.items() if found != "same"}


def changed(samples, index=0, **keys):
    samples[index] |= keys
    return samples


@pytest.fixture
def first(ledger):
    return take(ledger, "a", answers(MARKS))


def test_a_new_checkpoint_alone_is_verified(ledger, path, first):
    take(ledger, "b", answers("1111"))
    result = support.cli_json(path, "compare", "a", "b")
    assert result["status"] == "verified"
    assert set(result["checks"].values()) == {"same"}
    assert (result["overall"]["a"], result["overall"]["b"]) == ([3, 4], [4, 4])
    assert result["overall"]["difference"] == 0.25


@pytest.mark.parametrize(
    ("check", "samples", "header"),
    [
        ("task_digest", changed(answers(MARKS), prompt="Another"), {}),
        ("task_digest", changed(answers(MARKS), target="43"), {}),
        ("task_selection", changed(answers(MARKS), task="other"), {}),
        ("task_selection", answers(MARKS[:3]), {}),
        ("task_selection", changed(answers(MARKS), strategy="direct"), {}),
        ("languages", answers(MARKS) + answers(MARKS, language="julia"), {}),
        ("fanout", answers(["11", *MARKS[1:]]), {}),
        ("row_count", answers(MARKS), {"expected": 5}),
    ],
)
def test_other_samples_are_refused(ledger, path, first, check, samples, header):
    take(ledger, "b", samples, **header)
    result = compare(ledger, "a", "b")
    assert (result.status, odd(result)) == ("refused", {check: "differs"})
    assert (result.overall, result.flipped, result.holds) == (None, [], False)
    assert result.findings[check].a != result.findings[check].b
    assert f"differs: {check}" in support.cli(path, "compare", "a", "b", code=1).stdout


@pytest.mark.parametrize(
    "field",
    ["model", "adapter", "prompt", "tools", "timeout", "sandbox", "evaluator", "scorer", "novel"],
)
def test_another_condition_field_is_refused_with_both_values(ledger, path, first, field):
    take(ledger, "b", answers(MARKS), {field: "changed"})
    result = compare(ledger, "a", "b")
    assert (result.status, odd(result)) == ("refused", {field: "differs"})
    assert (result.findings[field].a, result.findings[field].b) == (STATED.get(field), "changed")
    assert "B: changed" in support.cli(path, "compare", "a", "b", code=1).stdout
    if field != "scorer":
        text = support.cli(path, "compare", "a", "b", "--vary", field).stdout
        assert f"varying {field}" in text


def test_a_field_named_like_a_check_cannot_hide_it(ledger):
    take(ledger, "a", answers(MARKS), {"fanout": 1})
    take(ledger, "b", answers(["11"] * 4), {"fanout": 1})
    assert odd(compare(ledger, "a", "b")) == {"fanout": "differs"}
    assert odd(compare(ledger, "a", "b", vary="fanout")) == {"fanout": "differs"}


@pytest.mark.parametrize("field", ["model", "sandbox", "evaluator", "scorer", "tools"])
@pytest.mark.parametrize("both", [False, True])
def test_an_unstated_field_is_unknown(ledger, path, field, both):
    take(ledger, "a", answers(MARKS), {field: None} if both else {})
    take(ledger, "b", answers(MARKS), {field: None})
    result = compare(ledger, "a", "b", vary="model", max_drop=0.99)
    assert (result.status, odd(result)) == ("unverified", {field: "unknown"})
    assert result.overall and not result.holds
    assert support.cli(path, "compare", "a", "b", code=1).stdout.startswith("unverified")


@pytest.mark.parametrize(
    ("a_lacks", "b_lacks", "found"),
    [
        (["prompt", "target"], ["prompt", "target"], "unknown"),
        (["prompt"], ["prompt"], "unknown"),
        ([], ["prompt"], "unknown"),
        ([], ["target"], "unknown"),
        (["target"], ["target"], "same"),
    ],
)
def test_unrecorded_questions(ledger, a_lacks, b_lacks, found):
    take(ledger, "a", without(answers(MARKS), *a_lacks))
    take(ledger, "b", without(answers(MARKS), *b_lacks))
    assert compare(ledger, "a", "b").checks["task_digest"] == found


@pytest.mark.parametrize("attempts", [1, 2])
def test_only_a_crash_excuses_a_missing_prompt(ledger, attempts):
    marks = ["1" * attempts] * 100
    blank = {"prompt": None, "target": None}
    take(ledger, "a", answers(marks))
    take(ledger, "crashed", changed(answers(marks), **blank, status="error", correct=None))
    take(ledger, "silent", changed(answers(marks), **blank))
    assert compare(ledger, "a", "crashed").status == "verified"
    assert odd(compare(ledger, "a", "silent")) == {"task_digest": "unknown"}


def test_varying_the_prompt_still_checks_targets(ledger, first):
    take(ledger, "b", answers(MARKS, prompt="Reworded"), {"prompt": "v2"})
    take(ledger, "c", answers(MARKS, prompt="Reworded", target="43"), {"prompt": "v2"})
    assert odd(compare(ledger, "a", "b")) == {"task_digest": "differs", "prompt": "differs"}
    assert compare(ledger, "a", "b", vary="prompt").status == "verified"
    assert odd(compare(ledger, "a", "c", vary="prompt")) == {"task_digest": "differs"}


def test_an_outage_is_no_improvement(ledger):
    def with_errors(run, count):
        samples = answers("1" * 200)
        take(ledger, run, [s | {"status": "error"} for s in samples[:count]] + samples[count:])

    for run, count in {"none": 0, "two": 2, "three": 3, "all": 200, "all-too": 200}.items():
        with_errors(run, count)
    assert compare(ledger, "two", "none").status == "verified"
    assert odd(compare(ledger, "three", "none")) == {"coverage": "unknown"}
    assert odd(compare(ledger, "all", "all-too")) == {"coverage": "unknown"}


def test_cancelled_and_unscored_runs_have_unknown_coverage(ledger, first):
    take(ledger, "cancelled", answers(MARKS), seal=False)
    with ledger.batch() as batch:
        seal_run(batch, need_run(batch, "cancelled"), cancelled=True)
    take(ledger, "one", changed(answers(MARKS), correct=None))
    take(ledger, "all", without(answers(MARKS), "correct"))
    for run in ("cancelled", "one", "all"):
        assert odd(compare(ledger, "a", run)) == {"coverage": "unknown"}
    assert compare(ledger, "a", "all").overall is None


def test_open_unplanned_and_empty_runs_are_never_verified(ledger, first):
    take(ledger, "open", answers(MARKS), seal=False)
    take(ledger, "unplanned", answers(MARKS), expected=None)
    unsealed = dict.fromkeys(["row_count", "result_receipt", "summary_receipt"], "unknown")
    assert odd(compare(ledger, "a", "open")) == unsealed
    assert odd(compare(ledger, "a", "unplanned")) == {"row_count": "unknown"}
    take(ledger, "empty", [])
    take(ledger, "void", [])
    result = compare(ledger, "empty", "void")
    assert (result.status, result.overall) == ("unverified", None)


def test_a_run_against_itself_or_its_copy_is_refused(ledger, first):
    take(ledger, "copy", first)
    take(ledger, "b", answers(MARKS))
    for pair in [("a", "a"), ("a", "copy"), ("copy", "b")]:
        assert odd(compare(ledger, *pair)) == {"fresh_samples": "differs"}


def test_reused_samples_are_never_verified(ledger):
    take(ledger, "a", changed(answers(MARKS), uuid="one"))
    take(ledger, "retry", changed(answers(MARKS), uuid="one"))
    take(ledger, "b", answers(MARKS))
    take(ledger, "elsewhere", changed(answers(MARKS), uuid="one"), track="other")
    assert odd(compare(ledger, "a", "retry")) == {"fresh_samples": "differs"}
    assert odd(compare(ledger, "a", "elsewhere")) == {"fresh_samples": "differs"}
    assert odd(compare(ledger, "b", "retry")) == {"fresh_samples": "unknown"}
    assert compare(ledger, "a", "b").status == "verified"


def test_a_retracted_run_is_not_compared(ledger, first):
    take(ledger, "b", answers(MARKS))
    ledger.retract("b", reason="wrong file")
    with pytest.raises(NotFound, match="retracted"):
        compare(ledger, "a", "b")


def test_a_superseded_scorer_differs_until_both_are_compared_under_the_repair(ledger, path):
    take(ledger, "a", answers(MARKS, correct=True))
    take(ledger, "b", answers("1111"))
    name = rescore(ledger, "exact", repair=True, reason="lenient").rescore
    assert odd(compare(ledger, "a", "b")) == {"scorer": "differs"}
    result = compare(ledger, "a", "b", under=name)
    assert (result.status, result.retrospective, result.overall.a) == ("verified", True, (3, 4))
    assert "retrospective" in support.cli(path, "compare", "a", "b", "--under", name).stdout


def test_a_rescore_unites_two_scorers_but_is_never_blended(ledger, first):
    take(ledger, "b", answers(MARKS)[:2], {"scorer": "other"}, seal=False, expected=4)
    partial = rescore(ledger, "exact", second_opinion=True, reason="early").rescore
    ledger.run("b").add_many(answers(MARKS)[2:])
    ledger.seal("b")
    one = rescore(ledger, "numeric", second_opinion=True, runs="a", reason="only a").rescore
    for name, judged in [(partial, "2/4 judged"), (one, "0/4 judged")]:
        result = compare(ledger, "a", "b", under=name)
        assert (result.checks["scorer"], result.overall) == ("differs", None)
        assert result.findings["scorer"].b == judged
    whole = rescore(ledger, "exact", second_opinion=True, reason="again").rescore
    assert compare(ledger, "a", "b", under=whole).status == "verified"


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (b'"fail"', b'"pass"', ["result_receipt", "summary_receipt"]),
        (b'"fail"', b'"partial"', ["result_receipt"]),
    ],
)
def test_events_that_left_their_seal_are_refused(ledger, path, first, old, new, found):
    take(ledger, "b", answers(MARKS))
    assert compare(ledger, "a", "b").holds
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DROP TRIGGER stored_events_no_update")
        sql = "UPDATE stored_events SET state = CAST(replace(state, ?, ?) AS BLOB) WHERE topic = ?"
        db.execute(sql, (old, new, "verdict.1"))
    assert odd(compare(ledger, "a", "b")) == dict.fromkeys(found, "differs")


def test_a_doctored_cache_is_refused(ledger, path, first):
    take(ledger, "b", answers(MARKS))
    assert compare(ledger, "a", "b").holds
    with closing(sqlite3.connect(f"{path}-views")) as db, db:
        db.execute("UPDATE tallies SET tally = json_set(tally, '$[1]', 1)")
    assert odd(compare(ledger, "a", "b")) == {"summary_receipt": "differs"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": "modle"}, "Did you mean 'model'"),
        ({"vary": "scorer"}, "--under"),
        ({"max_drop": 2}, "0.02 is two points"),
        ({"max_drop": float("nan")}, "--max-drop"),
        ({"key": "k"}, "--receipt"),
    ],
)
def test_bad_options_name_the_remedy(ledger, first, options, message):
    with pytest.raises(BadInput, match=message):
        compare(ledger, "a", "a", **options)


def test_the_popularity_pair(ledger, path, data):
    logs = sorted(data.glob("inspect/2025-09-15*popularity*.eval"))
    a, b = (each.run for each in import_files(ledger, logs).runs)
    assert odd(compare(ledger, a, b)) == {"model": "differs"}
    result = support.cli_json(path, "compare", a, b, "--vary", "model")
    moves = [flip["b"][0] - flip["a"][0] for flip in result["flipped"]]
    assert (result["status"], moves.count(1), moves.count(-1)) == ("verified", 17, 1)
    assert result["overall"]["mcnemar_p"] == pytest.approx(0.000145, abs=5e-7)

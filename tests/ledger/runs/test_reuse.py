"""Samples whose uuid the track holds already."""

from hypothesis import given, settings
from hypothesis import strategies as st

from evalledger.ledger import Ledger
from evalledger.projections import report, rescore, runs, verify
from support import CONDITION, record


def draws(uuids):
    return [{"task": "1", "uuid": u, "output": u, "target": "a", "correct": True} for u in uuids]


def attempts(ledger, *names, **options):
    return [group.attempts for group in report(ledger, names, **options).groups]


def test_a_retry_is_pooled_once_and_whole_on_its_own(ledger):
    record(ledger, "first", draws("abc"))
    record(ledger, "retry", draws("abde"))
    assert (attempts(ledger), attempts(ledger, "retry")) == ([5], [4])
    assert attempts(ledger, by="run") == [3, 4]
    assert [run.reused for run in runs(ledger).runs] == [0, 2]


def test_under_a_rescore_too(ledger):
    record(ledger, "first", draws("abc"))
    record(ledger, "retry", draws("abde"))
    name = rescore(ledger, "exact", second_opinion=True, reason="to see").rescore
    assert [(g.correct, g.attempts) for g in report(ledger, under=name).groups] == [(1, 5)]


def test_two_retries_without_their_first_run(ledger):
    for name, uuids in (("first", "abc"), ("second", "abd"), ("third", "abde")):
        record(ledger, name, draws(uuids))
    assert attempts(ledger, "second", "third") == [4]


def test_two_retries_that_reuse_different_samples(ledger):
    record(ledger, "first", draws("abcd"), CONDITION | {"timeout": 1})
    record(ledger, "left", draws("abx"))
    record(ledger, "right", draws("cdy"))
    assert attempts(ledger) == [4, 6]


def test_one_uuid_twice_in_a_run_is_one_draw(ledger):
    record(ledger, "r", draws("aab"))
    assert attempts(ledger) == [2]


def test_another_track_may_use_the_same_uuids(ledger):
    for track in "xy":
        record(ledger, track, draws("ab"), track=track)
    assert [run.reused for run in runs(ledger).runs] == [0, 0]


def test_retracting_the_first_run_gives_its_samples_to_the_retry(ledger):
    record(ledger, "first", draws("abc"))
    record(ledger, "retry", draws("abde"))
    assert attempts(ledger) == [5]
    ledger.retract("first", reason="it crashed")
    assert (attempts(ledger), runs(ledger).runs[1].reused) == ([4], 0)
    assert verify(ledger).ok


def test_a_retry_that_keeps_every_timed_sample_is_no_copy_and_its_new_ones_count(ledger):
    samples = [sample | {"latency": n} for n, sample in enumerate(draws("abcd"), 1)]
    record(ledger, "first", samples[:3])
    record(ledger, "retry", samples)
    assert (attempts(ledger), runs(ledger).runs[1].copy_of) == ([4], None)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sets(st.sampled_from("abcde")), st.booleans()), min_size=4, max_size=4)
)
def test_any_choice_of_runs_counts_each_uuid_once(tmp_path_factory, choices):
    with Ledger(tmp_path_factory.mktemp("reuse") / "ledger.db") as ledger:
        for number, (uuids, _) in enumerate(choices):
            record(ledger, f"r{number}", draws(sorted(uuids)))
        named = {f"r{n}": uuids for n, (uuids, chosen) in enumerate(choices) if chosen or n == 3}
        assert attempts(ledger, *named) == [len(set().union(*named.values()))]

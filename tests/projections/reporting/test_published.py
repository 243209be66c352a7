"""Our figures beside those that harnesses and papers published."""

import pytest
from simulated_logs import document, inspect_log, inspect_sample

from evalledger.projections import import_files, report
from support import cli


def test_tau_bench_gives_its_papers_figures(ledger, data):
    import_files(ledger, data / "tau-bench/gpt-4o-airline.json")
    (group,) = report(ledger).groups
    assert [round(rate, 3) for rate in group.pass_hat_k.values()] == [0.420, 0.273, 0.220, 0.200]
    assert group.pass_at_k["4"] == pytest.approx(0.72)


def test_our_stderr_is_inspects_where_each_task_has_one_attempt(ledger, data):
    import_files(ledger, list(data.glob("inspect/*popularity_A2Ld*")))
    (group,) = report(ledger).groups
    assert group.stderr == pytest.approx(0.04688261722621507)
    assert [(each.published, each.agrees) for each in group.published] == [(0.68, True)]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("inspect/*An-R-Eval*", "partial credit"),
        ("lm-eval/math-perturbed", "10 of the 5000"),
        ("swe-bench/*", "18 of the 300"),
        ("verifiers/wordle", "placeholder"),
    ],
)
def test_a_headline_that_differs_has_its_cause(ledger, data, pattern, cause):
    import_files(ledger, list(data.glob(pattern)))
    (headline,) = report(ledger).groups[0].published
    assert not headline.agrees
    assert cause in " ".join(headline.causes)


def test_a_headline_that_leaves_errors_out(ledger, path, tmp_path):
    crashed = inspect_sample(2, 2, scores=None, error={"message": "out of memory"})
    samples = [inspect_sample(1), inspect_sample(1, 2), inspect_sample(2), crashed]
    score = {"name": "match", "metrics": {"accuracy": {"name": "accuracy", "value": 1.0}}}
    results = {"total_samples": 4, "completed_samples": 3, "scores": [score]}
    file = tmp_path / "log.json"
    file.write_bytes(document(inspect_log() | {"results": results, "samples": samples}))
    import_files(ledger, file)
    (headline,) = report(ledger).groups[0].published
    assert (headline.published, headline.ours) == (1, 0.75)
    assert "left out" in " ".join(cli(path, "report").stdout.split())


def test_under_a_harnesss_other_score_equals_importing_with_it_as_primary(ledger, data, tmp_path):
    (file,) = data.glob("evalplus/*")
    import_files(ledger, file)
    figures = {name: report(ledger, under=name).groups[0].correct for name in ("base", "plus")}
    assert figures["base"] > figures["plus"]
    for name, correct in figures.items():
        with type(ledger)(tmp_path / f"{name}.db") as other:
            import_files(other, file, primary=name)
            assert report(other).groups[0].correct == correct

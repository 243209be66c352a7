import json
from statistics import fmean, pvariance

import pytest
from pytest import approx

import support
from evalledger.ledger import BadInput, Conflict, NotFound, Verdict
from evalledger.projections import import_files, learning
from evalledger.projections.training.figures import METRICS

POLICY = {"model": "m", "scorer": "s"}


def evaluate(ledger, run, checkpoint, correct=1, **header):
    samples = [{"task": n, "correct": n < correct} for n in range(4)]
    support.record(ledger, run, samples, POLICY | {"checkpoint": checkpoint}, **header)


def test_the_public_tinker_log_matches_its_manifest(ledger, data):
    manifest = json.loads((data / "MANIFEST.json").read_text())
    entries = manifest["files"] if isinstance(manifest, dict) else manifest
    (expected,) = [entry["expected"] for entry in entries if entry["format"] == "tinker"]
    assert [import_files(ledger, data / "tinker").steps for _ in range(2)] == [expected["rows"], 0]

    result = learning(ledger)

    assert [step.step for step in result.steps] == list(range(100))
    keys = {"reward": "env/all/reward/total", "correct": "env/all/correct"}
    keys |= {"format": "env/all/format", "kl_before": "optim/kl_sample_train_v1"}
    for name, key in keys.items():
        values = [getattr(step, name) for step in result.steps]
        wanted = [expected[key][figure] for figure in ("first", "last", "mean")]
        assert [values[0], values[-1], fmean(values)] == approx(wanted)
    assert sum(step.episodes for step in result.steps) == expected["total_episodes"]
    saved = [(n, step.step + 1) for step in result.steps for n in step.checkpoints if "/" not in n]
    assert saved == [(each["name"], each["batch"]) for each in expected["checkpoints"]]
    assert {(step.kl_after, step.truncated, step.replayed) for step in result.steps} == {
        (None,) * 3
    }
    assert [flag.name for flag in result.flags] == ["no_variance"]


def test_what_a_step_lacks_is_absent_and_a_zero_is_kept(ledger, path):
    ledger.step(3, {"reward": 0, "kl_after": float("nan"), "mine": 2}, tasks=[1, 2], replayed=[])
    (step,) = support.cli_json(path, "learning")["steps"]
    metrics = {"reward": 0, "mine": 2}
    mix = {"current": 2, "replayed": 0}
    assert step == {"step": 3, "job": "train", "reward": 0, "metrics": metrics, **mix}


def test_a_step_can_be_added_to_but_not_changed(ledger):
    assert ledger.step(1, {"reward": 0.5}) and not ledger.step(1, {"reward": 0.5})
    assert ledger.step(1, {"kl_after": 0.1}, checkpoint="w")
    with pytest.raises(Conflict, match="another reward"):
        ledger.step(1, {"reward": 0.9})
    with pytest.raises(BadInput, match="'kl' is no number"):
        ledger.step(9, {"reward": 0.9, "kl": "low"})
    (step,) = learning(ledger).steps
    assert (step.reward, step.kl_after, step.checkpoints) == (0.5, 0.1, ("w",))


def test_rollouts_supply_what_the_metrics_lack(ledger):
    groups = {("1", "python"): [1, 0, 0.5], ("1", "julia"): [0.1] * 3, ("0", "python"): [1, 0]}

    def scorer(sample):
        reward = sample.metadata["reward"]
        flags = ["constant_print"] * (sample.task == "0")
        return Verdict({"right": reward == 1}, scores={"reward": reward}, flags=flags)

    with ledger.run("r1", condition=POLICY, purpose="training", scorer=scorer) as run:
        for (task, language), rewards in groups.items():
            for reward in rewards:
                run.add(
                    task, language=language, strategy="plain", replay=task == "0", reward=reward
                )
    ledger.step(1, {"reward": 9}, rollouts="r1")

    for result in (learning(ledger), learning(ledger)):  # The second is remembered.
        (step,) = result.steps
        assert (step.reward, step.correct, step.episodes, step.truncated) == (9, 2 / 8, 8, None)
        assert step.reward_variance == approx(fmean(map(pvariance, groups.values())))
        assert (step.no_variance, step.constant_print) == (1 / 3, 2 / 8)
        assert (step.current, step.replayed, step.strategies) == (1, 1, {"plain": 8})
        assert step.languages == {"python": 5, "julia": 3}
        assert [flag.name for flag in result.flags] == ["constant_print"]

    ledger.retract("r1", reason="the wrong file")
    assert learning(ledger).steps[0].correct is None
    assert "retracted: r1" in learning(ledger).notes[0]


def test_a_tinker_folder_gives_truncation_from_its_rollouts(ledger, tmp_path):
    (folder := tmp_path / "log").mkdir()
    rows = []
    for step in range(8):
        marked = {"env/all/max_tokens_reached": 1.0} if step else {}
        tags = {"env/gsm/total_episodes": 10, "env/all/total_episodes": 10}
        rows.append({"step": step, "kl_pre_post_v1": 0.01, "optim/kl_sample_train_v2": 0.02})
        rows[-1] |= marked | tags
        rollouts = [
            {"iteration": step, "group_idx": 0, "traj_idx": n, "total_reward": float(n >= step)}
            | {"steps": [{"ac_len": 5, "metrics": {"max_tokens_reached": 1.0} if n < step else {}}]}
            for n in range(10)
        ]
        (inner := folder / f"iteration_{step:06}").mkdir()
        support.write_lines(inner / "train_rollout_summaries.jsonl", *rollouts)
    support.write_lines(folder / "metrics.jsonl", *rows)
    import_files(ledger, folder)

    result = learning(ledger)

    assert [step.truncated for step in result.steps] == approx([n / 10 for n in range(8)])
    assert [flag.name for flag in result.flags] == ["growing_truncation"]
    last = result.steps[-1]
    assert (last.reward, last.correct, last.output_tokens) == (0.3, None, 50)
    assert (last.kl_after, last.log_ratio_rms, last.families) == (0.01, 0.2, {"gsm": 10})
    assert last.rollouts.endswith("train-7")


def test_checkpoints_join_the_evaluations_that_ran_on_them(ledger):
    ledger.step(1, track="t", checkpoint=["one", "latest", "s3://weights/1"])
    ledger.step(2, track="t", checkpoint=["two", "latest"])
    evaluate(ledger, "a", "one", 1, track="t")
    evaluate(ledger, "b", "one", 2, track="t")
    evaluate(ledger, "held", "one", 4, track="t", purpose="held-out", expected=9)
    evaluate(ledger, "by-path", "s3://weights/1", 0, track="other")
    evaluate(ledger, "namesake", "two", track="other")
    evaluate(ledger, "rollouts", "two", track="t", purpose="training")
    evaluate(ledger, "wrong", "two", track="t")
    ledger.retract("wrong", reason="a slip")
    evaluate(ledger, "unclear", "latest", track="t")

    result = learning(ledger)

    first, second = result.steps
    assert [
        (e.runs, e.purpose, e.correct, e.attempts, e.unfinished) for e in first.evaluations
    ] == [
        (["a", "b"], "evaluation", 3, 8, False),
        (["held"], "held-out", 4, 4, True),
        (["by-path"], "evaluation", 0, 4, False),
    ]
    assert second.evaluations == []
    assert result.notes == ["runs join no step, since several steps saved that checkpoint: unclear"]


def test_tracks_jobs_and_steps_are_picked_or_explained(ledger, path):
    evaluate(ledger, "a", "one")
    assert "No training step yet" in support.cli(path, "learning").stdout
    for job, step in (("first", 2), ("second", 1), ("first", 1)):
        ledger.step(step, {"reward": 1}, track="t", job=job)
    steps = [(step.job, step.step) for step in learning(ledger).steps]
    assert steps == [("first", 1), ("first", 2), ("second", 1)]
    assert [step.job for step in learning(ledger, job="second", step=1).steps] == ["second"]
    for wrong, remedy in (
        ({"step": 7}, "1 to 2"),
        ({"job": "frist"}, "first"),
        ({"track": "x"}, "main"),
    ):
        with pytest.raises(NotFound, match=remedy):
            learning(ledger, **wrong)
    ledger.step(1, track="u")
    with pytest.raises(BadInput, match="--track"):
        learning(ledger)


def test_a_long_training_fits_a_few_screens(ledger, path, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rows = [
        {"step": n, "time/total": 1, **dict.fromkeys(METRICS, 0.125), "input_tokens": 12_345_678}
        for n in range(2000)
    ]
    import_files(ledger, support.write_lines(tmp_path / "metrics.jsonl", *rows))
    job = learning(ledger, step=0).steps[0].job
    for n in range(0, 2000, 100):
        ledger.step(n, job=job, checkpoint=f"weights/{n}", rollouts=f"rollouts {n}")
    evaluate(ledger, "a", "weights/100")

    lines = support.cli(path, "learning").stdout.splitlines()
    one = support.cli(path, "learning", "--step", 100).stdout

    assert len(lines) < 70
    assert max(map(len, lines + one.splitlines())) <= 80
    assert all(text in one for text in ("kl_after", "1/4", "evalledger show 'rollouts 100'"))
    assert len(support.cli(path, "learning", "--all").stdout.splitlines()) > 6000


def test_every_figure_is_documented(pytestconfig):
    text = (pytestconfig.rootpath / "docs" / "training.md").read_text()
    assert [name for name in METRICS if f"`{name}`" not in text] == []

import gzip

import msgspec
import pytest
from simulated_logs import LOGS, document, lines, read, write, written

from evalledger.ledger.errors import BadInput
from evalledger.ledger.sources import FORMATS, find_files

HARNESSES = [name for name in LOGS if name not in ("native", "csv")]


def test_every_format_has_a_log():
    assert {name.split()[0] for name in LOGS} == set(FORMATS)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_recognised_and_read(tmp_path, name):
    path = written(tmp_path, name)
    found = read(path)
    assert found.outcomes == LOGS[name][1].split()
    assert read(path, format=name.split()[0]).bodies == found.bodies
    assert find_files([tmp_path]) == [str(path)]
    assert b"SECRET" not in msgspec.json.encode(found.headers) + b"".join(found.bodies)


@pytest.mark.parametrize("name", LOGS)
def test_a_gzipped_log_reads_the_same(tmp_path, name):
    path = written(tmp_path, name)
    plain = read(path)
    packed = path.rename(f"{path}.gz")
    packed.write_bytes(gzip.compress(packed.read_bytes()))
    assert (read(packed).headers, read(packed).bodies) == (plain.headers, plain.bodies)


@pytest.mark.parametrize("name", [name for name in LOGS if name != "lm-eval"])
def test_a_file_name_says_nothing(tmp_path, name):
    path = written(tmp_path, name)
    before = read(path)
    after = read(path.rename(tmp_path / "gpt-9.txt"))
    assert (after.headers, after.bodies) == (before.headers, before.bodies)


@pytest.mark.parametrize("name", HARNESSES)
def test_a_harness_declares_its_scorer_and_keeps_its_records(tmp_path, name):
    path = written(tmp_path, name)
    found = read(path)
    for header in found.headers:
        assert header.condition["scorer"]["name"] == header.scores[0]
        assert header.exchangeable
        assert header.harness
    assert all(sample.metadata["source"] for sample in found.samples)
    with pytest.raises(BadInput, match=f"no score 'nope'. Choose from: {header.scores[0]}"):
        read(path, primary="nope")


def test_tau_bench_has_gold_actions_and_misses_a_trial(tmp_path):
    found = read(written(tmp_path, "tau-bench"))
    first = found.samples[0]
    assert (found.header.track, found.header.expected) == ("tau-bench", 4)
    assert first.target == {"actions": [{"name": "cancel", "arguments": {"id": 7}}], "outputs": []}
    assert (first.tool_calls[0].arguments, first.output) == ({"id": 7}, "Done.")
    assert first.tool_calls[0].result == first.tool_calls[0].error == "Error: not found"
    assert found.column("status") == ["completed", "error", "completed"]


def test_tau2_keeps_infrastructure_errors(tmp_path):
    found = read(written(tmp_path, "tau2-bench"))
    assert (found.header.expected, found.column("status")) == (4, ["completed", "error"])
    assert found.header.condition["settings"] == {"temperature": 0}


def test_lm_eval_filters_are_scores_of_one_attempt(tmp_path):
    path = written(tmp_path, "lm-eval")
    found = read(path)
    condition = found.header.condition
    assert found.samples[0].scores == {"exact_match,strict": 0, "exact_match,lax": 1}
    assert (found.header.track, found.header.expected) == ("sums", 3)
    assert (condition["model"], condition["checkpoint"]) == ("m", "step-9")
    assert condition["prompt"] == {"doc_to_text": "<function f>"}
    assert read(path, primary="exact_match,lax").outcomes == ["pass", "pass"]


def test_lm_eval_does_not_guess_its_task_or_take_another_runs_results(tmp_path):
    path = written(tmp_path, "lm-eval")
    later = path.rename(tmp_path / "samples_sums_2026-02-02T10-00-00.1.jsonl")
    assert "model" not in read(later).header.condition
    with pytest.raises(BadInput, match="could describe it"):
        read(later.rename(tmp_path / "renamed.jsonl"))


def test_older_lm_eval_rows_name_no_filter(tmp_path):
    row = {"doc_id": 0, "resps": [[[-1.5, False]], [[-0.2, True]]], "filtered_resps": []}
    row |= {"arguments": [["Q", " a"], ["Q", " b"]], "acc": 1.0, "each": [True, False]}
    (sample,) = read(write(tmp_path, {"a.json": document([row])})).samples
    assert (sample.prompt, sample.verdict) == ("Q", "pass")
    assert sample.components == {"each,none": (1, 2)}


def test_older_lm_eval_files_end_in_their_task(tmp_path):
    row = {"doc_id": 0, "resps": [[[-1.5, True]]], "filtered_resps": [], "loss": 1.5, "acc": 0}
    config = {"metric_list": [{"metric": "loss", "higher_is_better": False}]}
    results = {"results": {}, "versions": {}, "configs": {"easy": {}, "arc_easy": config}}
    files = {"pretrained__m_arc_easy.jsonl": document([row]), "results.json": document(results)}
    found = read(write(tmp_path, files))
    assert (found.header.track, found.outcomes) == ("arc_easy", ["fail"])


def test_perplexity_does_not_decide_without_a_results_file(tmp_path):
    row = {"doc_id": 0, "resps": [[]], "filtered_resps": [], "perplexity": -0.3, "acc": 1}
    assert read(write(tmp_path, {"a.jsonl": lines(row)})).outcomes == ["pass"]


def test_lm_eval_results_can_hold_the_samples_of_their_tasks(tmp_path):
    row = {"doc_id": 0, "resps": ["four"], "filtered_resps": ["4"]}
    samples = {"a": [row | {"acc": 1}], "b": [row | {"acc": 0}]}
    whole = {"results": {"b": {"acc,none": 0}}, "versions": {}, "samples": samples}
    found = read(write(tmp_path, {"a.json": document(whole | {"model_name": "m"})}))
    assert [(h.track, len(h.published)) for h in found.headers] == [("a", 0), ("b", 1)]
    assert (found.outcomes, found.column("output")) == (["pass", "fail"], ["four"] * 2)
    assert "samples" not in found.headers[0].source


def test_lm_eval_predictions_without_grades_are_unscored(tmp_path):
    row = {"doc_id": 0, "resps": [["a"]], "filtered_resps": ["a"], "bypass": 999}
    assert read(write(tmp_path, {"a.jsonl": lines(row)})).outcomes == ["unscored"]


def test_a_headline_names_its_score_unless_that_decides(tmp_path):
    path = written(tmp_path, "lm-eval")
    (own,), (other,) = (
        read(path, primary=name).header.published for name in (None, "exact_match,lax")
    )
    assert (own.value, own.rows, own.score, other.score) == (0.5, 3, None, "exact_match,strict")


def test_humaneval_x_pairs_languages_on_one_task(tmp_path):
    found = read(written(tmp_path, "humaneval"))
    assert (found.column("task"), found.column("language")) == (["47"] * 2, ["java", "python"])


def test_a_task_key_that_humaneval_passed_through_is_not_ours(tmp_path):
    row = {"task_id": "HumanEval/0", "task": "code", "result": "passed", "passed": True}
    found = read(write(tmp_path, {"a.jsonl": lines(row)}))
    assert (found.column("task"), found.outcomes) == (["HumanEval/0"], ["pass"])
    assert read(write(tmp_path, {"b.jsonl": lines(row | {"correct": False})})).outcomes == ["fail"]


def test_evalplus_needs_both_suites_for_plus(tmp_path):
    found = read(written(tmp_path, "evalplus"), primary="plus")
    assert found.outcomes == ["fail", "fail", "pass", "unscored"]


def test_verifiers_task_is_the_example_not_the_label(tmp_path):
    found = read(written(tmp_path, "verifiers"))
    assert (found.column("task"), found.header.expected) == (["0", "0", "1"], 4)
    assert found.column("status") == ["completed", "completed", "error"]


@pytest.mark.parametrize("timing", [{"generation_ms": 1500}, {"generation": {"duration": 1.5}}])
def test_verifiers_timings_in_either_layout(tmp_path, timing):
    row = {"example_id": 0, "prompt": "p", "completion": "c", "reward": 1, "timing": timing}
    assert read(write(tmp_path, {"a.jsonl": lines(row)})).column("latency") == [1.5]


def test_verifiers_episodes_are_those_of_the_policy(tmp_path):
    found = read(written(tmp_path, "verifiers traces"))
    header, first = found.header, found.samples[0]
    assert (header.track, header.expected, header.condition["model"]) == ("shop", 6, "m")
    assert found.column("task") == ["0", "0", "1"]
    assert (found.column("status")[2], found.column("error")) == ("error", [None, None, "429"])
    assert found.samples[1].scores == {"a": 0, "b": 1, "c": 1, "reward": 0.3}
    assert (first.output, first.latency, first.tokens.input) == ("Done.", 2.5, 10)


def test_verifiers_traces_without_episodes(tmp_path):
    trace = {"id": "t", "task": {"data": {"idx": 4}}, "agent": {"model": "m"}, "nodes": []}
    rows = trace | {"rewards": {"a": 0.5, "b": 0.5}}, trace | {"rewards": {}, "errors": [{}]}
    config = 'num_rollouts = 2\n[taskset]\nid = "shop"\n'
    found = read(write(tmp_path, {"traces.jsonl": lines(*rows), "config.toml": config}))
    assert (found.header.track, found.header.expected) == ("shop", 2)
    assert (found.outcomes, found.column("status")[1]) == (["pass", "unscored"], "error")


@pytest.mark.parametrize(
    ("repeat", "tasks", "attempts"), [(2, "1010", [1, 0, 0, 1]), (1, "3012", [None] * 4)]
)
def test_promptfoo_repeats_are_attempts(tmp_path, repeat, tasks, attempts):
    rows = [{"testIdx": n, "testCase": {"vars": {"n": n % 2}}, "success": 1} for n in (3, 0, 1, 2)]
    log = {"evalId": "e", "results": {"results": rows}, "runtimeOptions": {"repeat": repeat}}
    found = read(write(tmp_path, {"a.json": document(log)}))
    assert (found.column("task"), found.column("attempt")) == (list(tasks), attempts)
    assert found.header.expected == 4


def test_promptfoo_providers_that_share_an_id_are_other_conditions(tmp_path):
    declared = [{"id": "m", "config": {"temperature": heat}} for heat in (0, 1)]
    used = [{"id": "m"}, {"id": "m"}, {"id": "m", "label": "old"}, {"id": "m", "label": "new"}]
    rows = [{"promptIdx": n, "provider": each, "success": True} for n, each in enumerate(used)]
    log = {"evalId": "e", "results": {"results": rows}, "config": {"providers": declared}}
    conditions = [h.condition for h in read(write(tmp_path, {"a.json": document(log)})).headers]
    told_by = [each.get("settings") or each["label"] for each in conditions]
    assert told_by == [{"temperature": 0}, {"temperature": 1}, "old", "new"]


def test_promptfoo_columns_are_runs_and_a_wrong_answer_is_no_error(tmp_path):
    found = read(written(tmp_path, "promptfoo"))
    assert found.order == ["e-0", "0", "e-1", "0", "1"]
    assert [header.expected for header in found.headers] == [2, 2]
    assert found.column("status") == ["completed", "completed", "error"]


def test_old_promptfoo_files_number_nothing(tmp_path):
    rows = [
        {"prompt": {"raw": n, "display": p}, "vars": {"n": n}, "success": True}
        for n in "xy"
        for p in "AB"
    ]
    old = {"version": 1, "results": rows, "stats": {}, "table": {}}
    found = read(write(tmp_path, {"a.json": document(old)}))
    assert found.order == [None, "0", "1", None, "0", "1"]


def test_terminal_bench_attempts_and_unjudged_trials(tmp_path):
    found = read(written(tmp_path, "terminal-bench"))
    assert (found.header.expected, found.header.condition["model"]) == (4, "m")
    assert found.column("attempt") == [0, 1, 1]
    assert found.column("status") == ["completed", "completed", "timeout"]


def test_openai_evals_joins_interleaved_events(tmp_path):
    found = read(written(tmp_path, "openai-evals"))
    assert (found.column("output"), found.column("target")) == (["2", "4"], ["2", "3"])


def test_tinker_steps_lead_to_checkpoints_and_rollouts(tmp_path):
    found = read(written(tmp_path, "tinker"))
    first, second = found.steps
    assert first.metrics == {"env/all/correct": 0.25, "time/total": 1.234}
    assert (first.checkpoints, second.checkpoints) == ((), ("final", "tinker://w"))
    assert (first.rollouts, second.rollouts) == (None, found.header.run)
    assert (found.header.purpose, found.header.condition["model"]) == ("training", "m")


def test_a_tinker_folder_with_totals_and_the_backup_of_a_resume(tmp_path):
    path = written(tmp_path, "tinker")
    (tmp_path / "metrics.jsonl.pre_resume_1").write_bytes(path.read_bytes())
    path.write_bytes(path.read_bytes() + lines({"cost/total": 3.5}))
    assert find_files([tmp_path]) == [str(path)]
    assert [step.step for step in read(path).steps] == [0, 1]


def test_supervised_tinker_checkpoints_count_batches_within_an_epoch(tmp_path):
    saved = [("000004", 1, 1), ("final", 2, 0)]
    files = {
        "metrics.jsonl": lines(*({"step": n, "train_mean_nll": 1.0} for n in range(6))),
        "checkpoints.jsonl": lines(
            *({"name": n, "epoch": e, "batch": b, "state_path": None} for n, e, b in saved)
        ),
    }
    steps = read(write(tmp_path, files)).steps
    assert {s.step: s.checkpoints for s in steps if s.checkpoints} == {
        3: ("000004",),
        5: ("final",),
    }


def test_a_tinker_job_outlasts_growth_and_differs_between_trainings(tmp_path):
    path = written(tmp_path, "tinker")
    job, text = read(path).steps[0].job, path.read_bytes()
    path.write_bytes(text + lines({"step": 2, "optim/lr": 1}))
    assert [step.job for step in read(path).steps] == [job] * 3
    path.write_bytes(text.replace(b"1.234", b"1.2345"))
    assert read(path).steps[0].job != job

"""Small simulated logs in every format, and a way to read one as the import does."""

import json
import pickle
import zipfile
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from evalledger.ledger import sources
from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.model import Header, Step
from evalledger.ledger.samples.parsing import parse_record, read_body
from evalledger.ledger.samples.times import seconds_of
from evalledger.ledger.samples.verdicts import outcome_of, stated_verdict


@dataclass
class Read:
    headers: list = field(default_factory=list)
    samples: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    order: list = field(default_factory=list)

    @property
    def header(self):
        (only,) = self.headers
        return only

    @property
    def outcomes(self):
        verdicts = map(stated_verdict, self.samples)
        return [verdict.outcome or outcome_of(verdict.checks) for verdict in verdicts]

    def column(self, name):
        return [sample[name] for sample in self.samples]


def read(path, **given):
    options, found = sources.ReadOptions(**given), Read()
    with TemporaryDirectory() as scratch:
        source = sources.open_source(str(path), options, Path(scratch))
        for item in sources.read(source, options):
            item = pickle.loads(pickle.dumps(item))
            for place, row in item() if callable(item) else [item]:
                try:
                    _take(found, row, options)
                except BadInput as error:
                    raise BadInput(f"{source.locate(place)}: {error}") from None
    return found


def _take(found, row, options):
    parsed = parse_record(row, options.mapping) if isinstance(row, bytes | dict) else row
    if isinstance(parsed, Header):
        found.headers.append(parsed)
        found.order.append(parsed.run)
    elif isinstance(parsed, Step):
        found.steps.append(parsed)
    else:
        sample, body = parsed
        assert b"\n" not in body
        assert read_body(body).task == sample.task
        if sample.time is not None:
            seconds_of(sample.time)
        found.samples.append(sample)
        found.bodies.append(body)
        found.order.append(sample.task)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def document(value):
    return json.dumps(value, indent=2).encode()


def zipped(members):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in members:
            content = value if isinstance(value, bytes) else json.dumps(value)
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write(folder, files):
    """Writes the files, and returns the first."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


def inspect_log(status="success", **spec):
    return {
        "version": 2,
        "status": status,
        "eval": {
            "eval_id": "E1",
            "run_id": "shared",
            "task_id": "T1",
            "created": "2026-01-05T10:00:00+01:00",
            "task": "sums",
            "model": "lab/m",
            "model_args": {"api_key": "sk-SECRET"},
            "dataset": {"samples": 9, "sample_ids": [1, 2]},
            "config": {"epochs": 2, "max_samples": 8, "time_limit": 60},
            "packages": {"inspect_ai": "0.3.200"},
            "scorers": [{"name": "match", "options": {"numeric": True}}],
            **spec,
        },
        "plan": {"steps": [{"solver": "generate", "params": {}}], "config": {"temperature": 0.5}},
    }


def inspect_sample(id_, epoch=1, value="C", **fields):
    call = {"id": "c1", "function": "add", "arguments": {"a": 1}}
    return {
        "id": id_,
        "epoch": epoch,
        "uuid": f"u{id_}-{epoch}",
        "input": [{"id": "random", "role": "user", "content": "1+1?"}],
        "target": "2",
        "messages": [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "", "error": {"message": "no b"}},
        ],
        "output": {"choices": [{"message": {"content": [{"type": "text", "text": "2"}]}}]},
        "scores": {"match": {"value": value}},
        "model_usage": {"lab/m": {"input_tokens": 5}, "lab/grader": {"input_tokens": 90}},
        "total_time": 1.5,
        "events": [{"event": "model", "config": {"extra_headers": {"Cookie": "sk-SECRET"}}}],
        **fields,
    }


def inspect_zip(log, samples, header="header.json"):
    members = [(f"samples/{s['id']}_epoch_{s['epoch']}.json", s) for s in samples]
    return zipped([(header, log), *members])


_CHAT = [
    {"role": "user", "content": "Cancel it."},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "a", "function": {"name": "cancel", "arguments": '{"id": 7}'}}],
    },
    {"role": "tool", "tool_call_id": "a", "content": "Error: not found"},
    {"role": "assistant", "content": "Done."},
]
_GOAL = {"instruction": "Cancel", "actions": [{"name": "cancel", "kwargs": {"id": 7}}]}
_TAU2 = {
    "timestamp": "2026-01-05T10:00:00",
    "info": {
        "num_trials": 2,
        "agent_info": {"llm": "m", "llm_args": {"api_key": "sk-SECRET", "temperature": 0}},
        "environment_info": {"domain_name": "shop"},
    },
    "tasks": [{"id": "a", "evaluation_criteria": {"actions": []}}, {"id": "b"}],
}
_SIMULATIONS = [
    {"id": "1", "task_id": "a", "trial": 0, "reward_info": {"reward": 1.0}, "messages": _CHAT},
    {"id": "2", "task_id": "a", "trial": 1, "termination_reason": "infrastructure_error"},
]
_INSPECT_SAMPLES = [inspect_sample(1), inspect_sample(1, 2, "P"), inspect_sample(2, 1, "I")]


def _tau(task, trial, reward, **info):
    info = info or {"task": _GOAL, "reward_info": None}
    return {"task_id": task, "trial": trial, "reward": reward, "info": info, "traj": _CHAT}


def _lm(doc, name, score):
    return {
        "doc_id": doc,
        "doc": {},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": "2+2", "arg_1": {}}},
        "resps": [["It is 4"]],
        "filtered_resps": ["4"],
        "filter": name,
        "metrics": ["exact_match"],
        "exact_match": score,
    }


def _rollout(id_, reward, **more):
    row = {"example_id": id_, "prompt": _CHAT[:1], "completion": _CHAT[1:], "task": "default"}
    return {**row, "reward": reward, "metrics": {"format": 1.0}, **more}


def _episode(id_, task, *scores, **more):
    weights = zip("abc", scores, (0.7, 0.2, 0.1), strict=False)
    trace = {
        "agent": {"config": {"model": "m", "client": {"headers": {"api-key": "sk-SECRET"}}}},
        "nodes": [{"message": message} for message in _CHAT],
        "calls": [{"usage": {"prompt_tokens": 5, "completion_tokens": 2}}] * 2,
        "rewards": {name: {"score": score, "weight": weight} for name, score, weight in weights},
        "timing": {"agent": {"start": 10, "end": 12.5}},
    }
    judge = {"agent": {"trainable": False, "config": {"model": "judge"}}, "nodes": []}
    row = {"id": id_, "env": {"id": "shop"}, "task": {"data": {"idx": task, "prompt": "Cancel"}}}
    return {**row, "ok": True, "traces": [judge, trace], **more}


def _promptfoo(test, column, success, **more):
    return {
        "testIdx": test,
        "promptIdx": column,
        "provider": {"id": f"m{column}", "config": {"apiKey": "sk-SECRET"}},
        "prompt": {"raw": f"Say {test}", "label": "Say {{n}}"},
        "response": {"output": "hi"},
        "success": success,
        "latencyMs": 250,
        **more,
    }


def _trial(task, attempt, resolved, mode="unset"):
    return {
        "task_id": task,
        "trial_name": f"{task}.{attempt}-of-2.2026-01-05",
        "instruction": "Fix it",
        "is_resolved": resolved,
        "failure_mode": mode,
        "parser_results": {"one": "passed", "two": "passed" if resolved else "failed"},
    }


def _event(sample, kind, **data):
    return {"run_id": "R", "event_id": 0, "sample_id": sample, "type": kind, "data": data}


def _trajectory(index, correct):
    step = {"ob_len": 9, "ac_len": 3, "metrics": {"correct": correct, "format": 1}}
    row = {"split": "train", "iteration": 1, "group_idx": 0, "traj_idx": index, "tags": ["sums"]}
    return {**row, "total_reward": correct - 0.1, "steps": [step]}


# For each format: its files, the log first, and the outcomes of its samples.
LOGS = {
    "native": (
        {
            "a.jsonl": lines(
                {"run": "r", "expected": 3, "condition": {"settings": {"api_key": "sk-SECRET"}}},
                {"task": "1", "correct": True, "latency": 1.5, "time": "2026-01-05T10:00:00Z"},
                {"task": 2, "checks": {"ran": False}, "components": {"c": [1, 2]}, "seed": [1]},
                {"task": "3", "tokens": {"input": 1}, "tool_calls": [{"name": "t", "seconds": 1}]},
            )
        },
        "pass fail unscored",
    ),
    "csv": (
        {
            "a.csv": "track;task;correct;latency;time;output;expected\n"
            't;007;yes;1,5;5 Jan 2026;"a;\nb";2\nt;7;0;2;;x;2\n'
        },
        "pass fail",
    ),
    "inspect": ({"a.eval": inspect_zip(inspect_log(), _INSPECT_SAMPLES)}, "pass partial fail"),
    "inspect json": (
        {"a.json": document({**inspect_log(), "samples": _INSPECT_SAMPLES})},
        "pass partial fail",
    ),
    "tau-bench": (
        {"a.json": document([_tau(0, 0, 0.9999999), _tau(0, 1, 0, error="down"), _tau(1, 0, 0)])},
        "pass fail fail",
    ),
    "tau2-bench": ({"a.json": document({**_TAU2, "simulations": _SIMULATIONS})}, "pass unscored"),
    "tau2-bench folder": (
        {
            "results.json": document({**_TAU2, "simulation_index": []}),
            **{f"simulations/{each['id']}.json": document(each) for each in _SIMULATIONS},
        },
        "pass unscored",
    ),
    "lm-eval": (
        {
            "samples_sums_2026-01-05T10-00-00.1.jsonl": lines(
                _lm(0, "strict", 0.0), _lm(1, "strict", 1.0), _lm(0, "lax", 1), _lm(1, "lax", 1)
            ),
            "results_2026-01-05T10-00-00.1.json": document(
                {
                    "results": {"sums": {"exact_match,strict": 0.5}, "sums_hard": {}},
                    "versions": {},
                    "configs": {"sums": {"doc_to_text": "<function f at 0x7f01>"}, "sums_hard": {}},
                    "n-samples": {"sums": {"effective": 3}},
                    "config": {"model_args": "pretrained=m,token=sk-SECRET,revision=step-9"},
                }
            ),
        },
        "fail pass",
    ),
    "humaneval": (
        {
            "a.jsonl": lines(
                {"task_id": "Java/47", "generation": "x", "result": "passed", "passed": True},
                {"task_id": "Python/47", "generation": "x", "result": "timed out", "passed": False},
            )
        },
        "pass fail",
    ),
    "evalplus": (
        {
            "a.json": document(
                {
                    "date": "2026-01-05 10:00",
                    "hash": "h",
                    "eval": {
                        "Mbpp/1": [
                            {"solution": "x", "base_status": "pass", "plus_status": "fail"},
                            {"solution": "y", "base_status": "fail", "plus_status": "pass"},
                        ],
                        "Mbpp/2": {"base": [["success", []]], "plus": [["success", []]]},
                        "Mbpp/3": {"base": [["timed out", []]], "plus": []},
                    },
                }
            )
        },
        "pass fail pass fail",
    ),
    "verifiers": (
        {
            "results.jsonl": lines(
                _rollout(0, 1.2), _rollout(0, 0.5), _rollout(1, 0.0, error={"error": "Down"})
            ),
            "metadata.json": document(
                {"env_id": "shop", "model": "m", "num_examples": 2, "rollouts_per_example": 2}
            ),
        },
        "pass partial fail",
    ),
    "verifiers traces": (
        {
            "traces.jsonl": lines(
                _episode("e1", 0, 1, 1, 1, errors=[{"message": "retried"}]),
                _episode("e2", 0, 0, 1, 1),
                _episode("e3", 1, ok=False, traces=[], errors=[{"message": "429"}]),
            ),
            "configs/resolved/eval.json": document({"num_rollouts": 2, "select": {"limit": 3}}),
        },
        "pass partial unscored",
    ),
    "promptfoo rows": (
        {"a.jsonl": lines(_promptfoo(1, 0, False), _promptfoo(0, 0, True))},
        "fail pass",
    ),
    "promptfoo": (
        {
            "a.json": document(
                {
                    "evalId": "e",
                    "results": {
                        "version": 3,
                        "results": [
                            _promptfoo(0, 1, False, error="no match", failureReason=1),
                            _promptfoo(0, 0, True),
                            _promptfoo(1, 1, False, error="429", failureReason=2, response=None),
                        ],
                        "stats": {},
                    },
                }
            )
        },
        "pass fail fail",
    ),
    "terminal-bench": (
        {
            "results.json": document(
                {
                    "results": [
                        _trial("a.b", 1, True),
                        _trial("a.b", 2, False, "agent_timeout"),
                        _trial("c", 2, None, "test_timeout"),
                    ],
                    "accuracy": 1 / 3,
                    "n_resolved": 1,
                }
            ),
            "run_metadata.json": document(
                {"run_id": "x", "agent_name": "a", "n_attempts": 2, "model_name": "m"}
            ),
        },
        "pass fail unscored",
    ),
    "openai-evals": (
        {
            "a.jsonl": lines(
                {"spec": {"completion_fns": ["m"], "eval_name": "sums.dev", "run_id": "R"}},
                {"final_report": {"accuracy": 0.5}},
                _event("s.1", "sampling", prompt="1+1", sampled=["2"]),
                _event("s.2", "sampling", prompt="1+2", sampled=["4"]),
                _event("s.2", "match", correct=False, expected="3"),
                _event("s.1", "match", correct=True, expected="2"),
            )
        },
        "pass fail",
    ),
    "swe-bench": (
        {
            "a.json": document(
                {
                    "total_instances": 10,
                    "submitted_ids": ["r-1", "r-2", "r-3", "r-4"],
                    "resolved_ids": ["r-1"],
                    "unresolved_ids": ["r-2"],
                    "empty_patch_ids": ["r-3"],
                    "error_ids": ["r-4"],
                }
            )
        },
        "pass fail fail unscored",
    ),
    "tinker": (
        {
            "metrics.jsonl": lines(
                {"step": 0, "env/all/correct": 0.25, "time/total": 1.234, "optim/kl": float("nan")},
                {"step": 1, "env/all/correct": 0.5},
            ),
            "checkpoints.jsonl": lines({"name": "final", "batch": 2, "state_path": "tinker://w"}),
            "config.json": document({"model_name": "m"}),
            "iteration_000001/train_rollout_summaries.jsonl": lines(
                _trajectory(0, 1.0), _trajectory(1, 0.0)
            ),
        },
        "pass fail",
    ),
}


def written(folder, name):
    return write(folder, LOGS[name][0])

import json
import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec

import pytest
import zstandard
from simulated_logs import (
    document,
    inspect_log,
    inspect_sample,
    inspect_zip,
    read,
    write,
    written,
    zipped,
)

from evalledger.ledger.errors import BadInput


def read_log(folder, log, samples, **options):
    return read(write(folder, {"a.eval": inspect_zip(log, samples)}), **options)


def test_both_containers_give_the_same_run(tmp_path):
    packed, plain = read(written(tmp_path, "inspect")), read(written(tmp_path, "inspect json"))
    assert (packed.header, packed.samples) == (plain.header, plain.samples)


def test_the_mapping(tmp_path):
    found = read(written(tmp_path, "inspect"))
    header, sample = found.header, found.samples[0]
    assert (header.run, header.track, header.expected) == ("E1", "sums", 4)
    assert header.condition == {
        "model": "lab/m",
        "task": {"name": "sums", "version": 0},
        "prompt": [{"solver": "generate"}],
        "tools": [],
        "settings": {"temperature": 0.5},
        "timeout": 60,
        "sandbox": "none",
        "evaluator": "inspect_ai 0.3.200",
        "scorer": {"name": "match", "options": {"numeric": True}},
    }
    assert (sample.prompt, sample.output) == ([{"role": "user", "content": "1+1?"}], "2")
    assert (sample.attempt, sample.uuid, sample.tokens.input) == (0, "u1-1", 5)
    assert (sample.tool_calls[0].name, sample.tool_calls[0].error) == ("add", "no b")


@pytest.mark.parametrize(
    "value", ["banana", "1,234", "50%", "nan", float("nan"), float("-inf"), None, [1, 0]]
)
def test_a_value_that_is_no_number_is_unscored(tmp_path, value):
    found = read_log(tmp_path, inspect_log(), [inspect_sample(1, value=value), inspect_sample(2)])
    assert (found.outcomes, found.samples[0].scores) == (["unscored", "pass"], None)


def test_a_dict_of_values_is_several_scores(tmp_path):
    samples = [inspect_sample(1, scores={}, error={"message": "429"})]
    samples.append(inspect_sample(2, value={"a": "no", "b": 0.5, "c": "banana"}))
    found = read_log(tmp_path, inspect_log(), samples, primary="match.b")
    assert found.header.scores == ("match.b", "match.a", "match.c")
    assert (found.outcomes, found.column("status")) == (
        ["unscored", "partial"],
        ["error", "completed"],
    )
    assert found.samples[1].scores == {"match.a": 0, "match.b": 0.5}
    assert b"banana" in found.bodies[1]


@pytest.mark.parametrize(
    ("options", "roles", "grader"),
    [({}, {}, "lab/m"), ({}, {"grader": "lab/g"}, "lab/g"), ({"model": "x"}, {"grader": "g"}, "x")],
)
def test_the_scorer_names_the_model_that_really_graded(tmp_path, options, roles, grader):
    log = inspect_log(scorers=[{"name": "model_graded_qa", "options": options}], model_roles=roles)
    assert read_log(tmp_path, log, []).header.condition["scorer"]["grader"] == grader


def test_the_first_log_format_has_one_score(tmp_path):
    sample = inspect_sample(1, scores=None, score={"value": "C"})
    assert read_log(tmp_path, inspect_log(scorers=None), [sample]).outcomes == ["pass"]


def test_a_journal_stays_open_and_an_errored_log_is_cancelled(tmp_path):
    start = {key: value for key, value in inspect_log().items() if key != "status"}
    journal = inspect_zip(start, [inspect_sample(1)], header="_journal/start.json")
    assert not read(write(tmp_path, {"b.eval": journal})).header.finished
    header = read_log(tmp_path, inspect_log("error"), []).header
    assert (header.finished, header.cancelled) == (True, True)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_of_duplicate_members_counts(tmp_path):
    samples = [inspect_sample(1, value="I"), inspect_sample(1, value="C")]
    assert read_log(tmp_path, inspect_log(), samples).outcomes == ["pass"]


def test_a_member_of_several_zstd_frames(tmp_path):
    text, name = json.dumps(inspect_log()).encode(), b"header.json"
    packed = zstandard.compress(text[:50]) + zstandard.compress(text[50:])
    sizes = struct.pack("<3H4x3I2H", 63, 0, 93, zlib.crc32(text), len(packed), len(text), 11, 0)
    member = b"PK\3\4" + sizes + name + packed
    directory = b"PK\1\2\0\0" + sizes + bytes(14) + name
    end = b"PK\5\6" + struct.pack("<4x2H2I2x", 1, 1, len(directory), len(member))
    assert read(write(tmp_path, {"a.eval": member + directory + end})).header.run == "E1"


def test_a_damaged_sample_is_named(tmp_path):
    content = zipped([("header.json", inspect_log()), ("samples/1_epoch_1.json", b'{"id": ')])
    with pytest.raises(BadInput, match=r"a\.eval, samples/1_epoch_1\.json: not valid JSON"):
        read(write(tmp_path, {"a.eval": content}))


def test_a_cut_archive_is_refused(tmp_path):
    with pytest.raises(BadInput, match="damaged or cut short"):
        read(write(tmp_path, {"a.eval": inspect_zip(inspect_log(), [])[:-30]}))


REWRITE = """
import sys
from inspect_ai import score
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.log._recorders.chunked.convert import convert_eval_logs_to_chunked
from inspect_ai.scorer import includes

log = score(read_eval_log("early.json"), includes(), action="overwrite", display="none")
write_eval_log(log, "scored.eval")
convert_eval_logs_to_chunked("scored.eval", "chunked", chunk_size=1)
"""


@pytest.mark.skipif(not find_spec("inspect_ai"), reason="inspect-ai is not installed")
def test_a_log_that_inspect_rescored_or_chunked_is_the_same_run(tmp_path):
    log = inspect_log(model="mockllm/model", model_args={}, dataset={})
    del log["eval"]["eval_id"]
    question = [{"role": "user", "content": "Add one and one. " * 20}]
    output = {"model": "m", "choices": [{"message": {"role": "assistant", "content": "2"}}]}
    messages = inspect_sample(1)["messages"]
    messages[1] |= {"content": "long " * 50, "error": {"type": "unknown", "message": "no b"}}
    fields = {"input": question, "output": output, "messages": messages, "events": []}
    samples = [inspect_sample(1, value="I", started_at="2026-01-05T10:00:00+01:00", **fields)]
    early = read(write(tmp_path, {"early.json": document({**log, "samples": samples})}))
    subprocess.run([sys.executable, "-c", REWRITE], cwd=tmp_path, check=True)
    for path in (tmp_path / "scored.eval", tmp_path / "chunked" / "scored.eval"):
        later = read(path)
        assert (later.header.run, later.outcomes) == (early.header.run, ["pass"])
        assert later.header.condition["scorer"]["name"] == "includes"
        assert later.header.condition | {"scorer": 0} == early.header.condition | {"scorer": 0}
        for name in ("task", "attempt", "prompt", "output", "latency", "time", "tool_calls"):
            assert later.column(name) == early.column(name)

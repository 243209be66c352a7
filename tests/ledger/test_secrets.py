"""Credentials reach no file and no message."""

import json

import pytest
import zstandard

from evalledger.projections import conditions
from support import CONDITION, cli, record, refused, stored_rows, write_run

SECRET = "sk-made-up-4f9a1c77e2b0"
ONE = [{"task": "1", "output": "kept in a pack", "correct": True}]
PLACES = [
    {"api_key": SECRET},
    {"settings": {"max_tokens": 5, "client": {"API-Key": SECRET}}},
    {"settings": {"providers": [{"headers": {"Authorization": f"Bearer {SECRET}"}}]}},
    {"settings": {"base_url": f"https://me:{SECRET}@models.example/v1"}},
    {"sandbox": {"env": {"OPENAI_API_KEY": SECRET, "HF_TOKEN": SECRET}}},
    {"scorer": {"name": "judge", "api_key": SECRET}},
]


def everything_written(path):
    packs = [row[3] for row in stored_rows(path) if isinstance(row[2], int)]
    files = [file.read_bytes() for file in path.parent.glob(f"{path.name}*")]
    unpacked = [zstandard.ZstdDecompressor().decompressobj().decompress(pack) for pack in packs]
    assert any(b"kept in a pack" in each for each in unpacked)
    commands = [["conditions"], ["report"], ["scorers"], ["show", "r"], ["log", "--all"]]
    said = [cli(path, *words, "--json").output_bytes for words in commands]
    return b"".join(files + unpacked + said)


@pytest.mark.parametrize("fields", PLACES)
def test_from_python_and_from_a_file(ledger, path, tmp_path, fields):
    record(ledger, "r", ONE, CONDITION | fields)
    cli(path, "import", write_run(tmp_path / "f.jsonl", "f", ONE, CONDITION | fields))
    assert SECRET.encode() not in everything_written(path)


def test_from_the_command_line_and_from_a_samples_settings(path, tmp_path):
    samples = [ONE[0] | {"settings": {"api_key": SECRET}}]
    file = write_run(tmp_path / "f.jsonl", "r", samples, api_key=SECRET)
    result = cli(path, "import", file, "--set", f"settings.api_key={SECRET}")
    assert SECRET.encode() not in everything_written(path) + result.output_bytes


def test_from_a_scorers_parameters(ledger, path, tmp_path):
    record(ledger, "r", ONE)
    (tmp_path / "judge.py").write_text("def score(sample, api_key):\n    return bool(api_key)\n")
    words = f"{tmp_path}/judge.py:score", "--second-opinion", "--reason", "to see"
    result = cli(path, "rescore", *words, "--param", f"api_key={SECRET}")
    assert "correct after:  1/1" in result.stdout
    assert SECRET.encode() not in everything_written(path) + result.output_bytes


@pytest.mark.parametrize("fields", PLACES)
def test_rotating_a_key_keeps_the_signature(ledger, fields):
    record(ledger, "before", ONE, CONDITION | fields)
    rotated = json.loads(json.dumps(fields).replace(SECRET, "sk-rotated-0123456789ab"))
    record(ledger, "after", ONE, CONDITION | rotated)
    assert len(conditions(ledger).conditions) == 1


def test_refusals_do_not_quote_a_key(ledger, path, tmp_path):
    record(ledger, "r", ONE)
    file = write_run(tmp_path / "f.jsonl", "r", ONE, {"settings": {"api_key": SECRET, "n": 2}})
    messages = [refused(path, "import", file), refused(path, "import", file, "--set", SECRET)]
    file.write_text(file.read_text().replace(f'{SECRET}",', f'{SECRET}"'))
    messages.append(refused(path, "import", file))
    write_run(file, "r", ONE, [{"api_key": SECRET}])
    messages.append(refused(path, "import", file))
    assert SECRET not in "".join(messages)

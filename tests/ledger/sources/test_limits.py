import gzip
import struct
import subprocess
import sys

import pytest
from simulated_logs import inspect_log, read, write, zipped

from evalledger.ledger import limits
from evalledger.ledger.errors import BadInput

CAPPED = """
import resource, sys
sys.path[:0] = {path!r}
from simulated_logs import BadInput, read
resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
try:
    read(sys.argv[1])
except BadInput as error:
    print(error)
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")


def refusal_in_200_mb(path):
    command = [sys.executable, "-c", CAPPED.format(path=sys.path), path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def sparse(path, start, end):
    with path.open("wb") as file:
        file.write(start)
        file.seek(limits.SAMPLE_BYTES + 100)
        file.write(end)
    return path


@linux
@pytest.mark.parametrize(
    ("start", "end"),
    [
        (b'{"task": "0"}\n{"task": "1", "output": "', b'"}\n'),
        (b'[{"task": "0"},\n{"task": "1", "output": "', b'"}]'),
    ],
)
def test_a_huge_sample_is_refused_in_little_memory(tmp_path, start, end):
    refusal = refusal_in_200_mb(sparse(tmp_path / "a", start, end))
    assert "line 2: the record is larger than the limit of 512 MiB" in refusal


@linux
def test_a_huge_row_is_refused_in_little_memory(tmp_path):
    refusal = refusal_in_200_mb(sparse(tmp_path / "a", b"task,output\n1,", b"\n"))
    assert "line 2: the row is larger than the limit of 512 MiB" in refusal


@linux
@pytest.mark.parametrize(("stated", "message"), [(600 << 20, "512 MiB"), (100, "checksum")])
def test_a_member_is_never_expanded_past_its_limit_or_its_word(tmp_path, stated, message):
    content = zipped([("header.json", inspect_log()), ("samples/1_epoch_1.json", bytes(1 << 20))])
    at = content.rindex(b"PK\1\2") + 24
    content = content[:at] + struct.pack("<I", stated) + content[at + 4 :]
    assert message in refusal_in_200_mb(write(tmp_path, {"a.eval": content}))


def test_a_gzip_bomb_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GZIP_FREE_BYTES", 1 << 20)
    with pytest.raises(BadInput, match="expands more than the limit of 200 times"):
        read(write(tmp_path, {"a.gz": gzip.compress(bytes(8 << 20))}))


@pytest.mark.parametrize("key", ["output", "anything"])
@pytest.mark.parametrize("wrap", ["{}", "[{}]"])
def test_nesting(tmp_path, key, wrap):
    def nested(depth):
        line = f'{{"task": "[\\"[", "{key}": {"[" * depth}{"]" * depth}}}'
        return write(tmp_path, {"a": wrap.format(line)})

    assert len(read(nested(limits.NESTING)).samples) == 1
    for depth in (limits.NESTING + 1, 100_000):
        with pytest.raises(BadInput, match="nested more than 200 deep"):
            read(nested(depth))


def test_a_long_cell_within_the_limit_is_kept(tmp_path):
    outputs = ["x" * (3 << 20), "y\n" * (1 << 20), "z"]
    text = "task,output\n" + "".join(f'{n},"{output}"\n' for n, output in enumerate(outputs))
    assert read(write(tmp_path, {"a": text})).column("output") == outputs

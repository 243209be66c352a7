"""Damaged logs end in success or a refusal that names a file. EVALLEDGER_FUZZ sets the rounds."""

import json
import os
import random
import zipfile
from io import BytesIO

import msgspec
import pytest
from simulated_logs import LOGS, lines, read, write, zipped

from evalledger.ledger.errors import BadInput
from evalledger.ledger.sources import find_files

ROUNDS = int(os.environ.get("EVALLEDGER_FUZZ", "60"))
ODD_VALUES = [
    *(None, True, -1, 0, 1.5, 10**30, 10**400, 1e308, float("nan"), "", " ", "x", "\0", "\ud835"),
    *("1,234", "9" * 5000, "²", "0001-01-01T00:00:00+14:00", "12:30 +99", "attachment://0"),
    *([], [None], [[1, 2]], ["x", "y"], {}, {"name": []}, {"type": "tool", "name": 1}),
]
ODD_BYTES = [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"{", b"[", b"]", b"\\", b"9" * 30]


def with_odd_value(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = with_odd_value(value[key], rng)
    return value


def with_odd_bytes(content, rng):
    at = rng.randrange(len(content) + 1)
    patch = rng.choice([*ODD_BYTES, b"", rng.randbytes(2), content[at // 2 : at]])
    return content[:at] + patch + content[at + rng.choice([0, len(patch), 9, len(content)]) :]


def mutated(content, rng):
    if rng.random() < 0.3:
        return with_odd_bytes(content, rng)
    if content.startswith(b"PK"):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(members))
        return zipped({**members, name: mutated(members[name], rng)}.items())
    if content.startswith((b"{\n", b"[")):
        return json.dumps(with_odd_value(json.loads(content), rng)).encode()
    if not content.startswith(b"{"):
        cells = content.split(b";")
        cells[rng.randrange(len(cells))] = str(rng.choice(ODD_VALUES)).encode(errors="replace")
        return b";".join(cells)
    rows = [json.loads(line) for line in content.splitlines()]
    index = rng.randrange(len(rows))
    rows[index] = with_odd_value(rows[index], rng)
    return lines(*rows)


@pytest.mark.parametrize("name", LOGS)
def test_damage_ends_in_success_or_a_refusal(tmp_path, name):
    files = {
        file: content.encode() if isinstance(content, str) else content
        for file, content in LOGS[name][0].items()
    }
    refusals = []
    for seed in range(ROUNDS):
        rng = random.Random(f"{name} {seed}")
        file = rng.choice(list(files))
        path = write(tmp_path, {**files, file: mutated(files[file], rng)})
        try:
            if seed % 5 == 0:
                find_files([tmp_path])
            found = read(path, format=name.split()[0] if seed % 3 == 0 else None)
            msgspec.json.encode([found.headers, found.steps])
        except BadInput as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < ROUNDS
    assert all(refusal.startswith(str(tmp_path)) for refusal in refusals)

"""A table is read a stretch at a time, and where a stretch ends changes nothing."""

import csv
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalledger.ledger import BadInput, limits
from evalledger.ledger.sources import table
from evalledger.ledger.sources.reader import Source

CELLS = st.text('aé",\r\n\u2028', max_size=8).map("<{}>".format)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=8), st.sampled_from(["\n", "\r\n"]), st.data())
def test_cells_and_their_lines_are_those_written(tmp_path_factory, rows, end, data):
    file = tmp_path_factory.mktemp("table") / "t.csv"
    expected = []
    with file.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator=end, quoting=csv.QUOTE_ALL)
        writer.writerow(["task", "output"])
        for task, output in rows:
            out.flush()
            line = len(file.read_bytes().splitlines()) + 1
            expected.append((f"line {line}", {"task": task, "output": output}))
            writer.writerow([task, output])
    with patch.object(table, "_STRETCH", data.draw(st.integers(1, 30))):
        read = table.table_rows(Source("t.csv", file, None), {"task", "output"}.__contains__)
        assert list(read) == expected


@pytest.mark.parametrize("width", range(1, 70, 4))
def test_a_long_row_is_measured_however_its_lines_fall(tmp_path, monkeypatch, width):
    for name, size in {"_STRETCH": 16, "_HEAD": 16, "_LONG_ROW": 64}.items():
        monkeypatch.setattr(table, name, size)
    monkeypatch.setattr(limits, "SAMPLE_BYTES", 10_000)
    cell = "x" * width + "\n" + ("y" * 8 + "\n" + "z" * 40 + "\n") * 300
    (file := tmp_path / "t.csv").write_text(f'task,output\n1,"{cell}"\n')
    with pytest.raises(BadInput, match="line 2: the row is larger"):
        list(table.table_rows(Source("t.csv", file, None), {"task", "output"}.__contains__))

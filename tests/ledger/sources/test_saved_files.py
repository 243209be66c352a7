"""Files as people save them give the clean file's result, or a message with the cause."""

import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_logs import LOGS, lines, read, write, written

from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.times import iso_time
from evalledger.ledger.sources import ReadOptions, Source, find_files, records, spans
from evalledger.ledger.sources.table import read_table

NATIVE = LOGS["native"][0]["a.jsonl"].decode()
RECORDS = [json.loads(line) for line in NATIVE.splitlines()]
TABLE = 'task,correct,latency,output\n007,true,1.5,"a, b"\n7,false,1234.5,  =1\n'


def read_text(folder, text, **options):
    return read(write(folder, {"file": text}), **options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + NATIVE,
        NATIVE.replace("\n", "\r\n"),
        NATIVE.replace("\n", "\r"),
        "\n \n" + NATIVE.replace("\n", "\n\n").rstrip(),
        'Results of the "big" run [final]\n\n' + NATIVE,
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_native_variants(tmp_path, text):
    clean, found = read_text(tmp_path, NATIVE), read_text(tmp_path, text)
    assert (found.headers, found.samples) == (clean.headers, clean.samples)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "Eval of task set 3,,,\n\n" + TABLE + ",,,\n\n",
        "Model,m\nTask,sums\n" + TABLE,
        TABLE + TABLE.splitlines()[0],
        TABLE + "Total,1,1236,\n",
        'sep=;\ntask;correct;latency;output\n007;WAHR;1,5;a, b\n7;FALSCH;1.234,5;"  =1"\n',
        "Task\tCORRECT\t Latency \toutput\n 007 \tYes\t1.5\ta, b\n7\t0\t1,234.5\t  =1\n",
        'task, correct, latency, output\n="007", 1, 1.5, "a, b"\n7, 0.0, 1234.5, "  =1"\n',
        "task|correct|latency|output\n007|y|1.5 s|a, b\n7|n|1 234.5|  =1\n",
    ],
)
def test_table_variants(tmp_path, text):
    assert read_text(tmp_path, text).bodies == read_text(tmp_path, TABLE).bodies


@pytest.mark.parametrize(
    ("text", "latencies"),
    [
        ("task;latency\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("task;latency\na;1.234\nb;0,5\n", [1234, 0.5]),
        ("task;latency\na;1,234\n", [1.234]),
        ("task;latency\na;1.234\n", [1.234]),
        ('task,latency\na,"1,234"\nb,0.5\n', [1234, 0.5]),
        ("task,latency\na,1.234\nb,NA\n", [1.234, None]),
    ],
)
def test_other_numbers_settle_what_a_mark_means(tmp_path, text, latencies):
    assert read_text(tmp_path, text).column("latency") == latencies


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NATIVE + '{"task": "4"', "line 5: not valid JSON"),
        (NATIVE + "Total: 3\n", "line 5: not valid JSON"),
        (NATIVE + '{"correct": true}\n', "line 5: the record has no `task`"),
        ('"task": "1"}\n' + NATIVE, "not recognised"),
        ('[{"task": 1},\n{"task": 2}', "line 2: not valid JSON .it ends too early"),
        ('{"id": 1, "size": 2}', "not recognised. The formats that can be imported are: native, "),
        ("", "empty. The formats"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (TABLE.encode("utf-16"), "--encoding utf-16"),
        ("task,output\n1,a\n2,é\n".encode("cp1252"), "line 3: this is not UTF-8"),
        (b"\x1f\x8b\x08" + bytes(9), "gzip data is damaged"),
        ('task,latency\na,"1,234"\n', "line 2: `latency`: '1,234' is ambiguous"),
        ("task,time\na,01/02/2026\n", "line 2: `time`: the date '01/02/2026' is ambiguous"),
        ('task,output\na,"open\nb,c\n', "line 2: the quotes do not match"),
        ("task,latency\na,1,5\n", "line 2: the row has 3 cells, and the header 2"),
        ("task,correct\na,1\nTotal,1\n", "line 3: 'Total' could be a sum"),
        ("task,correct,Correct\na,1,0\n", "both `correct`"),
        ("id,correct,output\na,1,x\n", "--map task=id"),
        ("task,expected\na,4\nb,5\n", "--map target=expected"),
        ("task,expected\na,Paris\n", "--map target=expected"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(BadInput, match=rf"file[,:] .*{message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("dates", [("01/02/2026", "13/02/2026"), ("2/1/26", "2/13/26")])
def test_other_dates_settle_whether_the_day_is_first(tmp_path, dates):
    table = "task,time\n" + "".join(f"a,{date} 9:30\n" for date in dates)
    for text in (table, lines(*({"task": "a", "time": f"{date} 9:30"} for date in dates))):
        times = map(iso_time, read_text(tmp_path, text).column("time"))
        assert list(times) == ["2026-02-01T09:30:00+00:00", "2026-02-13T09:30:00+00:00"]


@pytest.mark.parametrize(
    ("row", "tokens"), [("a;15.000;1,5", 15000), ("a;15.000;", 15000), ("a;15.000;1.5", 15)]
)
def test_other_numbers_settle_a_count_that_ends_in_three_zeros(tmp_path, row, tokens):
    (sample,) = read(write(tmp_path, {"a.csv": f"task;tokens.input;latency\n{row}\n"})).samples
    assert sample.tokens.input == tokens


def test_columns_that_only_share_a_name_with_a_key_can_be_moved(tmp_path):
    path = write(tmp_path, {"a.csv": "task,status,time,tokens\n1,passed,3.2,320\n"})
    mapping = {"correct": "status", "latency": "time"}
    with pytest.raises(BadInput, match=r"--map tokens\.output=tokens"):
        read(path, mapping=mapping)
    (sample,) = read(path, mapping=mapping | {"tokens.output": "tokens"}).samples
    assert sample.tokens.output == 320
    (sample,) = read(path, mapping=mapping | {"metadata.tokens": "tokens"}).samples
    assert (sample.correct, sample.latency, sample.metadata) == (True, 3.2, {"tokens": "320"})


def test_an_encoding_can_be_given(tmp_path):
    text = "task,output\n1,é\n"
    assert read_text(tmp_path, text.encode("cp1252"), encoding="cp1252").column("output") == ["é"]
    with pytest.raises(BadInput, match="no encoding 'klingon'"):
        read_text(tmp_path, text, encoding="klingon")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    assert read("-").column("task") == ["007", "7"]


@pytest.mark.parametrize("text", ["ID,ok\n1,1\n", '{"ID": 1, "ok": true}'])
def test_a_misspelt_map_is_refused(tmp_path, text):
    assert read_text(tmp_path, text, mapping={"task": "id", "correct": "ok"}).outcomes == ["pass"]
    with pytest.raises(BadInput, match="'okay'"):
        read_text(tmp_path, text, mapping={"task": "id", "correct": "okay"})
    with pytest.raises(BadInput, match="Did you mean 'correct'"):
        read_text(tmp_path, text, mapping={"task": "id", "corect": "ok"})


def test_header_columns_make_one_header_a_run_however_rows_are_sorted(tmp_path):
    text = 'run,task,Track,expected,condition\na,1,t,2,"{""model"": ""m""}"\nb,2,t,1,\na,3,,,\n'
    found = read_text(tmp_path, text)
    assert found.order == ["a", "1", "3", "b", "2"]
    assert [(h.expected, h.condition) for h in found.headers] == [(2, {"model": "m"}), (1, {})]
    assert not any(found.column("metadata"))


def test_any_table_can_be_read_and_loses_its_formula_guards(tmp_path):
    path = write(tmp_path, {"t": "Tickets\n\ncategory;text\nslow;'=1+1\nslow;'tis\n;''-2\n"})
    assert list(read_table(Source("t", path, path))) == [
        ("line 4", {"category": "slow", "text": "=1+1"}),
        ("line 5", {"category": "slow", "text": "'tis"}),
        ("line 6", {"text": "'-2"}),
    ]


def test_blocks_cover_every_line_once(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 37)
    text = lines(*({"task": n, "output": "x" * (n % 50)} for n in range(200)))
    assert read_text(tmp_path, text).column("task") == [str(n) for n in range(200)]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text('a"\\é]{', max_size=60),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k"é', max_size=4), inner),
)


@given(st.lists(JSON, max_size=6), st.sampled_from([None, 9]))
def test_values_are_found_across_windows(tmp_path_factory, items, indent):
    path = tmp_path_factory.getbasetemp() / "values.json"
    path.write_text(json.dumps({"items": items}, indent=indent, ensure_ascii=False), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "_WINDOW", 8)
        (root,) = spans.values(Source("v", path, path), 0)
        assert [span.value() for span in root.fields()["items"].items()] == items


def test_a_folder_skips_what_is_no_result_but_not_what_is_damaged(tmp_path):
    kept = {"r9.jsonl": NATIVE, "r10.jsonl": '{"task', "sub/cut.eval": "PK\3\4", "z.log": NATIVE}
    kept |= {"zero.json": ""}
    skipped = {"README.md": "task,x", "package.json": '{"a": 1}', "ids.json": "[1, 2]"}
    skipped |= {"config.json": '{"task": "sums"}', "set.jsonl": '{"task": 1, "prompt": "?"}'}
    write(tmp_path, kept | skipped | {".git/a.jsonl": NATIVE, "prices.csv": "item,price\na,1\n"})
    assert find_files([tmp_path]) == [str(tmp_path / name) for name in kept]


def test_a_folder_is_searched_under_the_map(tmp_path):
    path = write(tmp_path, {"own.jsonl": '{"id": 1, "ok": true}'})
    assert find_files([tmp_path], ReadOptions(mapping={"task": "id"})) == [str(path)]


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(BadInput, match="holds no results"):
        find_files([tmp_path])


@pytest.mark.parametrize("name", ["lm-eval", "verifiers", "terminal-bench", "tinker"])
def test_a_summary_stands_for_its_log_and_is_explained_without_it(tmp_path, name):
    log = written(tmp_path, name)
    summary = tmp_path / list(LOGS[name][0])[1]
    assert find_files([summary]) == find_files([summary, log]) == [str(log)]
    summary.write_bytes(summary.read_bytes()[:-5])
    with pytest.raises(BadInput, match=f"{summary.name}, line .*not valid JSON"):
        read(log)
    written(tmp_path, name).unlink()
    assert find_files([summary]) == [str(summary)]
    with pytest.raises(BadInput, match="holds no samples"):
        read(summary)

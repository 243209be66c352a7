import pickle
import re
import shutil
import sys
from pathlib import Path

import msgspec
import pytest

from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.model import Sample
from evalledger.ledger.scorers import (
    Definition,
    describe_difference,
    load_file,
    load_scorer,
    parse_params,
)
from evalledger.ledger.workers import executor

GRADE = "import helper\ndef grade(sample, **params):\n    return sample.output == helper.ANSWER\n"
SAMPLES = [Sample("1", output="a"), Sample("2", output="b")]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def correct(verdicts):
    return [verdict.note or verdict.checks["correct"] for verdict in verdicts]


GOLDEN = {
    "exact": "d5b5beb988e9bdde4ac02fd43946e824da5847b74eef155241591cb244ab2c08",
    "regex": "adc92ba18aab8bef5c0a51a0e14b9a6d94709bd5467900bbc4db9100ce88b36a",
    "numeric": "bffd36885e80333eebe1b154f5074c10c4b825f46e697de339966d0d26fdfc7e",
    "boxed": "43987e4399de8e642ffa2d6fa0f73e76d8704bdaa6d393a17c33e32e5bb6b301",
    "execution": "7cd9b0aeea53eb5f7b5aabf6bf3086b4a6de8f3997f42b1f2da815496732337a",
    "trajectory": "e9c9641f31ef7824c69bf1174abcf21ade1c1a76cece495a170fd0330534c962",
    "s.py:grade": "54e8f2cd2ffb5da5dc85c1eccf8c4f35c4c60f5fb4b23c9c8e33a0ac26d14554",
}


@pytest.mark.parametrize("spec", GOLDEN)
def test_golden_hashes(spec):
    write({"s.py": GRADE, "helper.py": "ANSWER = 'a'\n", "rules.txt": "x\n"})
    params = {"regex": {"pattern": "(a)"}, "s.py:grade": {"n": 2**60, "rules": "rules.txt"}}
    assert load_scorer(spec, params.get(spec)).hash == GOLDEN[spec]


def test_path_line_ends_and_spelling_do_not_enter_the_hash():
    write({"s.py": GRADE, "helper.py": "ANSWER = 'a'\n", "r.toml": "a\nb\n"})
    write({"d/my-v2.1.py": "\ufeff" + GRADE.replace("\n", "\r\n"), "d/x.toml": "a\r\nb\r\n"})
    write({"d/helper.py": "ANSWER = 'a'\r\n", "d/__init__.py": "", "d/unused.py": "x = 1"})
    a = load_scorer("s.py:grade", {"rules": "r.toml", "n": 60})
    b = load_scorer("d/my-v2.1.py:grade", {"n": 60.0, "rules": Path("d/x.toml")})
    assert a.hash == b.hash == load_scorer("s:grade", {"rules": "r.toml", "n": 60}).hash


LAYOUTS = {
    "beside": {"p/s.py": "from mid import ANSWER", "p/mid.py": "from leaf import ANSWER"},
    "relative": {"p/__init__.py": "", "p/s.py": "from .leaf import ANSWER"},
    "relative, no package": {"p/s.py": "from . import leaf\nANSWER = leaf.ANSWER"},
    "absolute": {"p/__init__.py": "", "p/s.py": "import p.leaf\nANSWER = p.leaf.ANSWER"},
    "namespace": {"p/s.py": "from p.leaf import ANSWER"},
    "star": {
        "p/__init__.py": "__all__ = ['leaf']",
        "p/s.py": "from p import *\nANSWER = leaf.ANSWER",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_helper_is_hashed_and_travels(layout):
    files = dict(LAYOUTS[layout])
    files["p/s.py"] += "\ndef grade(sample):\n    return sample.output == ANSWER\n"
    scorers = []
    for answer in "ab":
        write({**files, "p/leaf.py": f"ANSWER = {answer!r}"})
        scorers.append(load_scorer("p/s.py:grade"))
    shutil.rmtree("p")
    assert scorers[0].hash != scorers[1].hash
    with executor(1, isolate=True) as pool:
        found = [correct(v) for v in pool.map(lambda scorer: scorer.judge(SAMPLES), scorers)]
    assert found == [correct(s.judge(SAMPLES)) for s in scorers] == [[True, False], [False, True]]


def test_a_helper_imported_inside_a_function_is_the_one_that_was_hashed():
    source = "def grade(sample):\n    import helper\n    return sample.output == helper.ANSWER"
    write({"s.py": source, "helper.py": "ANSWER = 'a'"})
    first = load_scorer("s.py:grade")
    write({"helper.py": "ANSWER = 'b'"})
    second = load_scorer("s.py:grade")
    assert first.hash != second.hash
    assert [correct(s.judge(SAMPLES)) for s in (first, second)] == [[True, False], [False, True]]
    assert "helper" not in sys.modules


def test_a_helper_reached_through_sys_path_is_hashed_every_time():
    extend = "import sys, pathlib\nsys.path.append(str(pathlib.Path(__file__).parent / 'lib'))\n"
    for name in "ab":
        write({f"{name}/s.py": extend + GRADE, f"{name}/lib/helper.py": f"ANSWER = {name!r}"})
    a, b, again = (load_scorer(f"{name}/s.py:grade") for name in "aba")
    assert a.hash == again.hash != b.hash
    assert [correct(s.judge(SAMPLES)) for s in (a, b)] == [[True, False], [False, True]]


def test_only_third_party_versions_are_listed():
    imports = "import json, msgspec.json, dateutil.parser\nfrom evalledger.ledger import Verdict\n"
    optional = "try:\n    import absent_module\nexcept ImportError:\n    pass\n"
    write({"s.py": imports + optional + "grade = lambda s: True", "json.py": "raise SystemExit"})
    definition = load_scorer("s.py:grade").definition
    assert sorted(definition.packages) == ["msgspec", "python-dateutil"]
    assert (definition.packages["msgspec"], list(definition.files)) == (
        msgspec.__version__,
        ["s.py"],
    )
    assert msgspec.json.decode(msgspec.json.encode(definition), type=Definition) == definition


def test_an_installed_module_can_be_the_scorer():
    scorer = load_scorer("dateutil.utils:today")
    assert "python-dateutil" in scorer.definition.packages
    assert correct(load_scorer("operator:truth").judge(SAMPLES)) == [True, True]


def test_parameters_and_their_files_enter_the_hash_and_travel():
    write({"s.py": "def grade(s, rules, n=0):\n    return s.output == open(rules).read()"})
    write({"r.txt": "a"})
    first = load_scorer("s.py:grade", {"rules": "r.txt"})
    other = load_scorer("s.py:grade", {"rules": "r.txt", "n": 1})
    write({"r.txt": "b"})
    edited = load_scorer("s.py:grade", {"rules": "r.txt"})
    assert len({first.hash, other.hash, edited.hash}) == 3
    assert correct(pickle.loads(pickle.dumps(first)).judge(SAMPLES)) == [True, False]


def test_credentials_reach_the_scorer_but_not_the_hash_the_definition_or_a_note():
    write({"s.py": "def grade(s, api_key, **more):\n    raise ValueError(f'bad {api_key}')"})
    scorers = []
    for key in ("sk-first-key", "sk-second-key"):
        write({"key.txt": key})
        params = {"api_key": key, "client": {"authorization": key}, "api_key_file": "key.txt"}
        scorers.append(load_scorer("s.py:grade", params))
    assert scorers[0].hash == scorers[1].hash
    assert "sk-" not in repr(scorers[0].definition)
    assert correct(scorers[0].judge(SAMPLES[:1])) == ["ValueError: bad [credential]"]


def test_typed_parameters_are_json_unless_text_is_wanted():
    write({"s.py": "def grade(s, a: str, b='', c: str | None = '', d=0, e=None, f=False): ..."})
    params = parse_params(["a=1.50", "b=true", "c=null", "d=1.50", "e=x=y", "f=True"])
    expected = {"a": "1.50", "b": "true", "c": None, "d": 1.5, "e": "x=y", "f": True}
    assert load_scorer("s.py:grade", params).definition.params == expected
    assert load_scorer("regex", parse_params(["pattern=42"])).definition.params["pattern"] == "42"
    for pairs in (["novalue"], ["a=1", "a=2"]):
        with pytest.raises(BadInput, match="--param"):
            parse_params(pairs)


def test_a_builtin_is_hashed_by_its_effective_parameters():
    default, same, other = (
        load_scorer("exact", params)
        for params in ({}, {"ignore_case": False}, {"ignore_case": True})
    )
    assert default.hash == same.hash != other.hash
    assert default.builtin
    assert not load_scorer("regex", {"pattern": "a"}).builtin


@pytest.mark.parametrize(
    ("spec", "params", "message"),
    [
        ("boxd", {}, "Did you mean 'boxed'"),
        ("s.py", {}, "s.py:FUNCTION"),
        ("missing.py:f", {}, "missing.py cannot be read"),
        ("no_such_module:f", {}, "cannot be imported"),
        ("s.py:grad", {}, "Did you mean 'grade'"),
        ("s.py:N", {}, "not a function"),
        ("s.py:grade", {"limt": 1}, "Did you mean 'limit'"),
        ("s.py:pair", {}, "needs the parameter 'target'"),
        ("s.py:nullary", {}, "one positional argument"),
        ("syntax.py:f", {}, "syntax.py, line 2 is not valid Python"),
        ("exits.py:f", {}, "exits.py, line 1 cannot be loaded: SystemExit"),
        ("needs.py:f", {}, "No module named 'absent_module'. Install it"),
        ("regex", {}, "needs the parameter 'pattern'"),
        ("regex", {"pattern": "("}, "is not valid"),
        ("exact", {"ignore_case": "maybe"}, "'ignore_case' of exact is wrong"),
        ("boxed", {"x": 1}, "It takes none"),
    ],
)
def test_a_scorer_that_cannot_load_is_refused(spec, params, message):
    write(
        {"s.py": "N = 1\ndef grade(s, limit=1): ...\ndef pair(s, target): ...\ndef nullary(): ..."}
    )
    write(
        {"syntax.py": "\ndef (", "exits.py": "raise SystemExit", "needs.py": "import absent_module"}
    )
    with pytest.raises(BadInput, match=message):
        load_scorer(spec, params)


def test_load_file_runs_a_file_quietly_with_its_helpers(capsys):
    source = "import dataclasses\nfrom helper import N\nprint('hi')\n"
    source += "@dataclasses.dataclass\nclass A:\n    n: 'int' = N\nassert __name__ != '__main__'"
    write({"m.py": source, "helper.py": "N = 4"})
    assert load_file("m.py").A().n == 4
    assert capsys.readouterr() == ("", "hi\n")


def test_a_difference_shows_parameters_packages_and_files():
    a = Definition("f", "old.py:f", None, {"n": 1}, {"old.py": "x\ny", "h.py": "k"}, {"p": "1"})
    b = Definition("f", "new.py:f", None, {"n": 2}, {"new.py": "x\nz"}, {"p": "2"})
    changes = [line for line in describe_difference(a, b).splitlines() if line[1] not in "-+@"]
    assert changes == ["-n = 1", "+n = 2", "-p 1", "+p 2", "-k", " x", "-y", "+z"]
    assert describe_difference(a, a) == ""


def test_a_worker_with_another_package_version_refuses(monkeypatch):
    write({"s.py": "import msgspec\ndef grade(sample): return True"})
    shipped = pickle.dumps(load_scorer("s.py:grade"))
    assert correct(pickle.loads(shipped).judge(SAMPLES)) == [True, True]
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.1")
    with pytest.raises(BadInput, match=r"a worker has 0\.1"):
        pickle.loads(shipped).judge(SAMPLES)


def test_the_manuals_examples_work(capsys):
    page = (Path(__file__).parents[3] / "docs/scorers.md").read_text(encoding="utf-8")
    scorer, caller, rules = re.findall(r"```(?:python|toml)\n(.*?)```", page, re.DOTALL)
    write({"grade.py": scorer, "rules.toml": rules})
    exec(caller, {})
    assert "{'answer': True, 'brief': True}" in capsys.readouterr().out
    [verdict] = load_scorer("trajectory", {"rules": "rules.toml"}).judge(SAMPLES[:1])
    assert verdict.flags == {"amber": False, "unsafe": False}

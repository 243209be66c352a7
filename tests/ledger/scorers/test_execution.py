import json

import pytest

from evalledger.ledger.samples.model import Sample, ToolCall
from evalledger.ledger.scorers import load_scorer

RUN_CHECKS = {"ran", "zero_exit", "ran_written", "exact_output"}


def write(path="x.py", content="print(6 * 7)", **more):
    return ToolCall("write", {"path": path, "content": content}, "ok", **more)


def run(command="python x.py", result="42\n", exit_code=0):
    return ToolCall("bash", {"command": command}, result, exit_code=exit_code)


def judge(*calls, output="\\boxed{42}", language="python", **params):
    sample = Sample("1", language, output=output, target="42", tool_calls=list(calls))
    return load_scorer("execution", params).judge([sample])[0]


def failed(*calls, **options):
    verdict = judge(*calls, **options)
    assert len(verdict.checks) == 7, verdict.note
    return {name for name, held in verdict.checks.items() if not held}


@pytest.mark.parametrize(
    "command",
    [
        "python x.py",
        "/usr/bin/python3.11 -u -W ignore ./x.py -c",
        "cd /work && timeout 60 python3 'x.py' 2>&1",
        "A=1 uv run python /app/x.py;",
        "# try it\nsource .venv/bin/activate\npython x.py # again\n",
        "(cd d && python ../x.py)",
        ["bash", "-lc", "python x.py && true"],
    ],
)
def test_a_written_file_that_is_run_qualifies(command):
    assert failed(write(), run(command)) == set()


@pytest.mark.parametrize(
    "command",
    [
        "python -c 'print(42)' x.py",
        "python -uc 'print(42)'",
        "python -m x",
        "python - x.py <<EOF\nprint(42)\npython x.py\nEOF",
        "python < x.py",
        "echo 'python x.py'",
        "node x.py",
        "python 'x.py",
    ],
)
def test_inline_code_and_the_wrong_runtime_have_not_run(command):
    assert failed(write(), run(command)) == RUN_CHECKS


@pytest.mark.parametrize(
    ("language", "direct", "inline"),
    [("JavaScript", "node x", "node -e x"), ("julia", "julia -t 4 --project x", "julia -e x")],
)
def test_each_language_has_its_runtime(language, direct, inline):
    assert failed(write("x"), run(direct), language=language) == set()
    assert failed(write("x"), run(inline), run("python x"), language=language) == RUN_CHECKS


def test_a_file_that_was_never_written():
    assert failed(write("other.py"), run()) == {"ran_written"}
    assert failed(write("ax.py"), run("python /app/x.py")) == {"ran_written"}
    assert failed(write(), run("cd d && python x.py")) == {"ran_written"}
    assert failed(run(), write()) == {"ran_written"}
    assert failed(write(error="disk full"), run()) == {"wrote", "ran_written"}
    view = ToolCall("str_replace_editor", {"command": "view", "path": "x.py"})
    assert failed(view, run()) == {"wrote", "ran_written"}


def test_other_ways_to_write_and_to_spell_a_path():
    assert failed(write("/app/d/x.py"), run("cd d && python x.py")) == set()
    assert failed(write("d/x.py"), run("cd d", ""), run()) == set()
    assert failed(run("cat > x.py <<'EOF'\nprint(6 * 7) # it's\nEOF\npython x.py")) == set()
    assert failed(ToolCall("apply_patch", {"input": "*** Add File: x.py\n+1"}), run()) == set()
    edit = ToolCall("mcp__files__Edit", json.dumps({"file_path": "x.py"}))
    shell = ToolCall("Bash", '{"cmd": "python x.py"}', {"stdout": "42", "exit_code": 0})
    assert failed(edit, shell) == set()


@pytest.mark.parametrize(
    ("call", "checks"),
    [
        (run(exit_code=1), {"zero_exit"}),
        (run(exit_code=None), {"zero_exit"}),
        (run("python x.py || true"), {"zero_exit"}),
        (run("python x.py &"), {"zero_exit"}),
        (run("python x.py; echo 42"), {"zero_exit", "exact_output"}),
        (run("python x.py | sed s/1/2/"), {"zero_exit", "exact_output"}),
        (run("python x.py && echo 42"), {"exact_output"}),
        (run("echo 42; python x.py"), {"exact_output"}),
        (run(result="142"), {"exact_output"}),
        (run(result="41\n42\n43"), {"exact_output"}),
    ],
)
def test_the_exit_code_and_the_output_must_be_the_programs_own(call, checks):
    assert failed(write(), call) == checks


def test_one_execution_must_meet_all_four():
    silent, crashing = run(result=""), run(exit_code=1)
    assert failed(write(), silent, crashing) == {"zero_exit"}
    assert failed(write(), crashing, silent) == {"exact_output"}
    assert failed(write(), silent, run("python -c 'print(42)'")) == {"exact_output"}
    assert failed(write(), crashing, run(), silent) == set()


def test_the_response_is_judged_apart_from_the_output():
    assert failed(write(), run(), output="\\boxed{41}") == {"final_answer"}
    assert failed(write(), run(), output="It is 42.") == {"boxed"}
    assert failed(write(), run(), output=None) == {"boxed", "final_answer"}


@pytest.mark.parametrize(
    ("source", "constant"),
    [
        ("print(42)", True),
        ('"""Solved."""\nimport math\nanswer = 42  # known\nprint(answer)', True),
        ("def main():\n    print('42')\nif __name__ == '__main__':\n    main()", True),
        ("// known\nconst a = 42n; console.log(a);", True),
        ("print(6 * 7)", False),
        ("n = 0\nfor i in range(42):\n    n += 1\nprint(n)", False),
        ("from lib import solve\nprint(solve())", False),
        ("", False),
        pytest.param("/*\n" * 70_000, False, id="open comments"),
    ],
)
def test_a_constant_print_is_flagged_and_still_passes(source, constant):
    verdict = judge(write(content=source), run())
    assert (verdict.flags, all(verdict.checks.values())) == ({"constant_print": constant}, True)


def test_the_flag_follows_edits():
    edit = ToolCall("edit", {"path": "./x.py", "old_string": "6 * 7", "new_string": "42"})
    assert judge(write(), edit, run()).flags == {"constant_print": True}


def test_tools_keys_and_runtimes_can_be_set():
    calls = (
        ToolCall("put", {"to": "x.rb"}),
        ToolCall("go", {"line": "ruby x.rb"}, "42", exit_code=0),
    )
    params = {"write_tools": "put, save", "shell_tools": ["go"], "path_keys": "to"}
    params |= {"command_keys": "line", "runtimes": {"ruby": ["ruby"]}}
    assert failed(*calls, language="ruby", **params) == set()
    assert "no runtime is known for 'ruby'" in judge(*calls, language="ruby").note

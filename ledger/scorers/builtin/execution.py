"""The answer came from a program that was written, run as a file, and printed it."""

from collections.abc import Callable

from ...errors import suggest
from ...samples.model import Sample
from ...samples.verdicts import Verdict
from ..results import WrongResult
from .answers import accepted, text_of
from .boxed import last_boxed
from .numbers import same_answer
from .numeric import last_number
from .programs import prints_a_constant
from .workspace import Execution, Tools, Workspace

VERSION = "1"

_WRITE = frozenset(
    {"write", "write_file", "writefile", "create_file", "write_to_file", "save_file"}
)
_EDIT = frozenset(
    {"edit", "edit_file", "multiedit", "replace", "replace_in_file", "apply_patch", "text_editor"}
    | {"str_replace", "str_replace_editor", "str_replace_based_edit_tool"}
)
_SHELL = frozenset(
    {
        "bash",
        "sh",
        "shell",
        "terminal",
        "run",
        "exec",
        "execute",
        "run_command",
        "run_shell_command",
    }
    | {"exec_command", "execute_command", "execute_bash", "shell_command", "run_terminal_cmd"}
)
_PATH = frozenset({"path", "file_path", "filePath", "filepath", "file", "filename", "target_file"})
_CONTENT = frozenset({"content", "contents", "file_text", "text", "code"})
_COMMAND = frozenset({"command", "cmd", "script"})
_RUNTIMES = {"python": ["python"], "javascript": ["node", "nodejs"], "julia": ["julia"]}
_ALIASES = {
    "py": "python",
    "python3": "python",
    "js": "javascript",
    "node": "javascript",
    "jl": "julia",
}
_NOTHING_RAN = Execution(zero_exit=False, written=False, output=None, source=None)


def build(
    write_tools: frozenset[str] = _WRITE,
    edit_tools: frozenset[str] = _EDIT,
    shell_tools: frozenset[str] = _SHELL,
    path_keys: frozenset[str] = _PATH,
    content_keys: frozenset[str] = _CONTENT,
    command_keys: frozenset[str] = _COMMAND,
    runtimes: dict[str, list[str]] = _RUNTIMES,
) -> Callable[[Sample], Verdict]:
    writers = {name.lower() for name in write_tools | edit_tools}
    shells = {name.lower() for name in shell_tools}
    tools = Tools(writers, shells, path_keys, content_keys, command_keys)
    programs = {
        language.lower(): {name.rstrip("0123456789.") for name in names}
        for language, names in (_RUNTIMES | runtimes).items()
    }

    def runtimes_for(language: str | None) -> set[str]:
        if language is None:
            return {name for names in programs.values() for name in names}
        name = language.lower()
        if (found := programs.get(name) or programs.get(_ALIASES.get(name, ""))) is None:
            raise WrongResult(
                f"no runtime is known for {language!r}. {suggest(name, programs)} "
                "The parameter `runtimes` adds a language."
            )
        return found

    def execution(sample: Sample) -> Verdict:
        answers = accepted(sample.target)
        workspace = Workspace(tools, runtimes_for(sample.language), sample.tool_calls)

        def checks_of(run: Execution) -> dict[str, bool]:
            printed = (run.output or "").replace("\r\n", "\n").strip()
            return {
                "ran": run is not _NOTHING_RAN,
                "zero_exit": run.zero_exit,
                "ran_written": run.written,
                "exact_output": bool(printed)
                and (
                    printed in map(str.strip, answers)
                    or (isinstance(sample.target, float) and same_answer(printed, answers))
                ),
            }

        # The four checks describe one execution: the latest of those that meet the most.
        runs = reversed(workspace.executions)
        best = max(runs, key=lambda run: sum(checks_of(run).values()), default=_NOTHING_RAN)
        response = text_of(sample.output)
        boxed = last_boxed(response)
        meant = [response, last_number(response) or ""] if boxed is None else [boxed]
        checks = {
            "boxed": bool(boxed and boxed.strip()),
            "wrote": bool(workspace.files),
            **checks_of(best),
            "final_answer": any(same_answer(each, answers) for each in meant),
        }
        return Verdict(checks, flags={"constant_print": prints_a_constant(best.source or "")})

    return execution

"""Replays a sample's tool calls: which files were written, and which were run."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from typing import Any, cast

from msgspec import Struct

from ...samples.model import ToolCall
from .answers import text_of
from .calls import exit_code_of, fields_of, went_wrong
from .programs import file_run_by, runtime_of
from .shell import Command, commands_in, owns_output, proves_success

_PATCHED = re.compile(r"^(?:\*\*\* (?:Add|Update) File: |\+\+\+ (?:b/)?)(.+?)\r?$", re.M)
_REPLACEMENTS = [("old_str", "new_str"), ("old_string", "new_string"), ("oldText", "newText")]


class Tools(Struct, frozen=True):
    """Names in lower case, and the argument keys that these tools use."""

    write: Collection[str]
    shell: Collection[str]
    path_keys: Collection[str]
    content_keys: Collection[str]
    command_keys: Collection[str]


class Execution(Struct, frozen=True):
    zero_exit: bool
    written: bool
    output: str | None  # None where another command may have printed it.
    source: str | None  # None where it is not known.


class Workspace:
    def __init__(self, tools: Tools, runtimes: Collection[str], calls: Iterable[ToolCall]) -> None:
        self._tools, self._runtimes = tools, runtimes
        self.files: dict[str, str | None] = {}
        self.executions: list[Execution] = []
        self._folder = ""  # Where the last shell call ended. Only some shells stay there.
        for call in calls:
            name = re.split(r"__|\.", call.name.lower())[-1]  # `mcp__files__write_file`
            if not {name, call.name.lower()}.isdisjoint(tools.shell):
                self._shell(call)
            elif not {name, call.name.lower()}.isdisjoint(tools.write) and not went_wrong(call):
                self._write(call)

    def _write(self, call: ToolCall) -> None:
        arguments = fields_of(call.arguments)
        if arguments.get("command") == "view":
            return
        if not isinstance(path := _first(arguments, self._tools.path_keys), str):
            patch = text_of(_first(arguments, ("patch", "input", "diff")) or call.arguments)
            for patched in _PATCHED.findall(patch):
                self._store(patched, None)
            return
        content = _first(arguments, self._tools.content_keys)
        if (known := self._known(path)) and (source := self.files[known]):
            for old, new in _REPLACEMENTS:
                if isinstance(arguments.get(old), str):
                    content = source.replace(arguments[old], text_of(arguments.get(new)), 1)
        self._store(path, content if isinstance(content, str) else None)

    def _shell(self, call: ToolCall) -> None:
        arguments = fields_of(call.arguments)
        line = _first(arguments, self._tools.command_keys) if arguments else call.arguments
        if isinstance(line, list):
            line = shlex.join(map(str, cast(list[Any], line)))
        commands = commands_in(line if isinstance(line, str) else "")
        given = _first(arguments, ("cwd", "workdir"))
        folders = [given] if isinstance(given, str) else ["", self._folder]
        for index, command in enumerate(commands):
            succeeded = exit_code_of(call) == 0 and proves_success(commands, index)
            if command.program == "cd":
                folders = [posixpath.join(each, command.words[-1]) for each in folders]
            elif runtime_of(command) in self._runtimes and (file := file_run_by(command)):
                paths = (self._known(posixpath.join(each, file)) for each in folders)
                known = next(filter(None, paths), None)
                output = _printed(call) if owns_output(commands, index) else None
                source = self.files[known] if known else None
                self.executions.append(Execution(succeeded, known is not None, output, source))
            # A failure is the last command's, so it does not undo a write before that.
            elif (file := _written_by(command)) and not (
                went_wrong(call) and index == len(commands) - 1
            ):
                self._store(posixpath.join(folders[-1], file), _content_from(command))
        self._folder = folders[-1]

    def _store(self, path: str, content: str | None) -> None:
        if earlier := self._known(path):
            self.files[earlier] = content
        self.files[_tidy(path)] = content

    def _known(self, path: str) -> str | None:
        """The written file that this path means. A log seldom names the working folder."""
        path = _tidy(path)
        if path in self.files:
            return path
        return next((f for f in reversed(self.files) if _ends(f, path) or _ends(path, f)), None)


def _tidy(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _ends(absolute: str, relative: str) -> bool:
    return absolute[0] in "/~" and absolute.endswith("/" + relative.removeprefix("~/"))


def _first(arguments: dict[str, Any], keys: Collection[str]) -> Any:
    return next((value for key, value in arguments.items() if key in keys), None)


def _printed(call: ToolCall) -> str:
    result = fields_of(call.result)
    return text_of(
        next((result[key] for key in ("stdout", "output") if key in result), call.result)
    )


def _written_by(command: Command) -> str | None:
    if command.program == "tee" and len(command.words) > 1:
        return command.words[-1]
    printing = command.program in ("cat", "echo", "printf") and command.writes != "/dev/null"
    return command.writes if printing else None


def _content_from(command: Command) -> str | None:
    if command.appends or "-a" in command.words:
        return None
    if command.program in ("echo", "printf"):
        return command.words[-1].replace("\\n", "\n")
    return command.document

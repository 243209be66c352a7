"""Splits a shell line into commands, and tells whose exit code and output the line reports."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

_TOKEN = re.compile(
    r"(?P<skip>[ \t\r()]+|\\\n|#.*)"
    r"|(?P<redirect>\d?<<<|\d?<<-?|\d?[<>]&|[\d&]?>>?|\d?<)"
    r"|(?P<operator>&&|\|\||\|&?|[;&\n])"
    r"""|(?P<word>(?:'[^']*'|"(?:[^"\\]|\\[\s\S])*+"|\\.|[^\s'"\\;&|<>()])++)"""
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\[\s\S])*+)"|\\(.)""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# Commands that run the rest of their line, and what may stand between them and it.
_WRAPPERS = {"env", "time", "timeout", "nice", "exec", "command", "stdbuf", "nohup"}
_WRAPPER_ARGUMENT = re.compile(r"-.*|[\d.]+[smhd]?|KILL|TERM|SIG[A-Z]+")
_RUNNERS = (["uv", "run"], ["poetry", "run"], ["pipenv", "run"])
_SILENT = {
    *("cd", "mkdir", "export", "set", "unset", "chmod", "touch", "rm", "sleep", "ulimit"),
    *("true", "false", ":", "exit"),
}


class Command(Struct):
    words: list[str] = []  # Without wrappers such as `timeout 60`.
    before: str = ";"  # The operators on either side.
    after: str = ";"
    writes: str | None = None  # The file that its output goes to.
    appends: bool = False
    document: str | None = None  # Its here-document.

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]).removesuffix(".exe") if self.words else ""

    @property
    def silent(self) -> bool:
        if self.program in ("source", "."):
            return self.words[-1].endswith("/activate")
        return not self.words or self.program in _SILENT or self.writes is not None


def commands_in(line: str) -> list[Command]:
    commands = list(_split(line))
    for command in commands:
        command.words = _unwrapped(command.words)
    match commands:
        case [Command([_, option, script], after=";", writes=None) as only] if only.program in (
            "bash",
            "sh",
            "zsh",
        ) and option in ("-c", "-lc"):
            return commands_in(script)
        case _:
            return commands


def proves_success(commands: list[Command], index: int) -> bool:
    """Whether a line that exited 0 shows that this command did."""
    chain = commands[index:]
    joined = all(command.after == "&&" for command in chain[:-1]) and chain[-1].after == ";"
    return joined and chain[0].before != "||"


def owns_output(commands: list[Command], index: int) -> bool:
    """Whether all that the line printed came from this command."""
    others = commands[:index] + commands[index + 1 :]
    return not commands[index].silent and all(c.silent or c.after == "|" for c in others)


def _split(line: str) -> Iterator[Command]:
    command, redirect, position = Command(), "", 0
    documents: list[tuple[Command, str]] = []
    while position < len(line):
        token = _TOKEN.match(line, position)
        if token is None:  # An open quote: the shell would run nothing more.
            return
        position, text = token.end(), token[0]
        if token.lastgroup == "redirect":
            redirect = text
        elif token.lastgroup == "word":
            word = _QUOTED.sub(_unquoted, text)
            if not redirect:
                command.words.append(word)
            elif redirect in ("<<", "<<-"):
                documents.append((command, word))
            elif redirect.lstrip("1&") in (">", ">>") and not word.startswith("/dev/std"):
                command.writes, command.appends = word, redirect.endswith(">>")
            redirect = ""
        elif token.lastgroup == "operator":
            while text == "\n" and documents:
                reader, marker = documents.pop(0)
                ending = re.compile(rf"^\t*{re.escape(marker)}\r?$|\Z", re.M).search(line, position)
                assert ending
                reader.document, position = line[position : ending.start()], ending.end()
            if command.words or command.writes:
                command.after = {"\n": ";", "|&": "|"}.get(text, text)
                yield command
                command = Command(before=command.after)
    if command.words or command.writes:
        yield command


def _unquoted(found: re.Match[str]) -> str:
    """As `shlex` would, which takes quadratic time over a word that holds a whole program."""
    return found[1] or found[3] or re.sub(r'\\(["\\$`])', r"\1", found[2] or "")


def _unwrapped(words: list[str]) -> list[str]:
    start, wrapped = 0, False
    while start < len(words):
        word = words[start]
        if words[start : start + 2] in _RUNNERS:
            start, wrapped = start + 1, True
        elif posixpath.basename(word) in _WRAPPERS:
            wrapped = True
        elif not (_ASSIGNMENT.match(word) or (wrapped and _WRAPPER_ARGUMENT.fullmatch(word))):
            break
        start += 1
    return words[start:]

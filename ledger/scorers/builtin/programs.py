"""What a runtime's command line runs, and whether a program only prints a constant."""

import re

from .shell import Command

# For each runtime: options that run something other than a file, and options that take a value.
_OPTIONS = {
    "python": (r"-[bBdEiIOPqsSuvx]*[cmhV].*|--version|--help", r"-[WX]"),
    "node": (
        r"-(?:[epcvh]|pe)|--(?:eval|print|check|version|help)(?:=.*)?",
        r"-r|--require|--import",
    ),
    "julia": (r"-[eEvh].*|--(?:eval|print|version|help)(?:=.*)?", r"-[tpLJC]|--threads|--procs"),
}
_OPTIONS["nodejs"] = _OPTIONS["node"]
_OTHER_OPTIONS = (r"-[ce]|--eval(?:=.*)?", r"-[rI]")

_COMMENT = re.compile(
    r'''^[ \t]*(?:"""[\s\S]*?(?:"""|\Z)|/\*[\s\S]*?(?:\*/|\Z)|#=\s[\s\S]*?(?:=#|\Z)|//.*)'''
    r"|#.*|(?<=[;)])[ \t]*//.*",
    re.MULTILINE,
)
_LITERAL = r"""(?:-?\d[\w.]*|"[^"]*"|'[^']*'|`[^`$]*`)"""
_VALUE = rf"(?:{_LITERAL}|\w+|\w+\(\)|(?:str|string|String)\(\w+\))"
_PRINT = re.compile(
    rf"(?:print|println|console\.log|(?:sys|process)\.stdout\.write) ?\( ?{_VALUE} ?\)"
)
_INERT = re.compile(
    rf"(?:(?:const|let|var) )?\w+ ?= ?{_LITERAL}|return {_VALUE}|(?:import|using) [\w., ]+|\w+\(\)"
    r"|(?:def|function) \w+\(\) ?[:{]?|if __name__ ?== ?.__main__.:|end|\}|.use strict."
)


def runtime_of(command: Command) -> str:
    """`/usr/bin/python3.11` is `python`."""
    return command.program.rstrip("0123456789.")


def file_run_by(command: Command) -> str | None:
    inline, valued = _OPTIONS.get(runtime_of(command), _OTHER_OPTIONS)
    arguments = iter(command.words[1:])
    for argument in arguments:
        if argument in ("-", "/dev/stdin") or re.fullmatch(inline, argument, re.DOTALL):
            return None
        if argument == "run":  # `deno run x.js`
            continue
        if re.fullmatch(valued, argument):
            next(arguments, None)
        elif not argument.startswith("-"):
            return argument
    return None


def prints_a_constant(source: str) -> bool:
    """Whether it prints, and no statement computes. A call counts only if it is defined here."""
    code = _COMMENT.sub("", source)
    statements = [" ".join(part.split()) for part in re.split(r"[;\n]", code) if part.strip()]
    defined = set(re.findall(r"(?:def|function) +(\w+\(\))", code))
    return (
        any(map(_PRINT.fullmatch, statements))
        and all(_PRINT.fullmatch(each) or _INERT.fullmatch(each) for each in statements)
        and defined.issuperset(re.findall(r"\b\w+\(\)", code))
    )

"""The source of one live function, and proof that it is the source which runs."""

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import cast

from blake3 import blake3

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def source_of(function: FunctionType) -> str:
    """Its text. If the file is gone or was edited since, the digest of its bytecode stands in."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    nodes, compiled = _read(text)
    fitting = [
        node
        for node in nodes
        if _first_line(node) == code.co_firstlineno
        and getattr(node, "name", "<lambda>") == code.co_name
        and (not isinstance(node, ast.Lambda) or _holds(node.body, code))
    ]
    source = ast.get_source_segment(text, fitting[-1]) if fitting else None
    shape = _shape(code)
    twins = (each for each in compiled if each.co_firstlineno == code.co_firstlineno)
    if source and any(_shape(each) == shape and _same_place(each, code) for each in twins):
        return source
    return f"{source or ''}\n# {code.co_name} has bytecode {blake3(shape.encode()).hexdigest()}"


@lru_cache(maxsize=16)
def _read(text: str) -> tuple[list[_Function], list[CodeType]]:
    """A file's functions, outer ones first, as syntax and as code."""
    try:
        tree = ast.parse(text)
        code = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], []
    nodes = [node for node in ast.walk(tree) if isinstance(node, _Function)]
    return nodes, list(nested_code(code))


def _first_line(node: _Function) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _holds(body: ast.expr, code: CodeType) -> bool:
    """Tells apart lambdas on one line: some instruction lies in the right one's body."""
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return any(
        start <= (top, left or 0) and (bottom, right) <= end
        for top, bottom, left, right in code.co_positions()
        if top and bottom and right
    )


def _same_place(a: CodeType, b: CodeType) -> bool:
    return list(a.co_positions()) == list(b.co_positions())


def _shape(value: object) -> str:
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
        constants = [_shape(constant) for constant in value.co_consts]
        return ascii((value.co_code, value.co_exceptiontable, names, constants))
    if isinstance(value, frozenset):
        return ascii(sorted(map(_shape, cast(frozenset[object], value))))
    return ascii(value)

"""Templates to bytes. Whatever a template prints is escaped, made harmless and kept short."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from .. import words
from ..terminal import harmless
from . import phrases

_LONGEST = 600  # Of any one name or reason.


def render(template: str, **values: Any) -> bytes:
    style = _source("page.css")
    digest = b64encode(sha256(style.encode()).digest()).decode()
    # No script runs and nothing is fetched: the one style sheet is allowed by its hash.
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    page = _environment().get_template(template)
    return page.render(values, style=Markup(style), policy=Markup(policy)).lstrip().encode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
    )
    filters: dict[str, Any] = {"lines": _lines, "number": "{:,}".format, "at": "{:.2f}%".format}
    filters["points"] = phrases.points
    names: dict[str, Any] = {"words": words, "phrases": phrases}
    environment.filters.update(filters)
    environment.globals.update(names)
    return environment


def _source(name: str) -> str:
    return (files(__package__ or "") / "templates" / name).read_text("utf-8")


def _shown(value: object) -> object:
    return harmless(words.value(value, _LONGEST)) if type(value) is str else value


def _lines(text: str) -> Markup:
    """A transcript keeps its line breaks."""
    return Markup("\n").join(map(harmless, text.expandtabs(4).splitlines()))

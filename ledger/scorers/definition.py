"""All that decides a scorer's verdicts, as it is hashed and stored."""

from typing import Any

import msgspec


class Definition(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    entry: str = ""  # `file.py:function`, the file being one of `files`; or a built-in's name.
    version: str | None = None  # Only a built-in has one.
    params: dict[str, Any] = {}  # Without credentials. A file is `{"file": its name in files}`.
    files: dict[str, str] = {}
    packages: dict[str, str] = {}


def hash_of(definition: Definition) -> str:
    """BLAKE3 of the definition's canonical JSON, without the name of the scorer's own file."""
    import rfc8785
    from blake3 import blake3

    own_file, _, function = definition.entry.rpartition(":")
    hashed: dict[str, Any] = {
        "entry": function,
        "version": definition.version,
        "params": definition.params,
        "files": {
            "" if name == own_file else name: text
            for name, text in definition.files.items()
            if text  # An empty `__init__.py` decides nothing.
        },
        "packages": definition.packages,
    }
    return blake3(rfc8785.dumps(hashed)).hexdigest()


def describe_difference(a: Definition, b: Definition) -> str:
    """A unified diff of entries, parameters, packages and files. Empty if nothing differs."""
    from difflib import unified_diff

    before, after = _sections(a), _sections(b)
    lines: list[str] = []
    for key in {**before, **after}:
        name_a, old = before.get(key, (key, []))
        name_b, new = after.get(key, (key, []))
        lines += unified_diff(old, new, f"a/{name_a}", f"b/{name_b}", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _sections(definition: Definition) -> dict[str, tuple[str, list[str]]]:
    """Titles and lines. The scorers' own files share a key, to be compared whatever their names."""
    own_file, _, function = definition.entry.rpartition(":")
    version = [f"version {definition.version}"] if definition.version else []
    listed = {
        "(entry)": [function, *version],
        "(parameters)": [
            f"{name} = {msgspec.json.encode(value, order='sorted').decode()}"
            for name, value in sorted(definition.params.items())
        ],
        "(packages)": [f"{name} {number}" for name, number in sorted(definition.packages.items())],
    }
    sections = {title: (title, lines) for title, lines in listed.items()}
    for name, text in sorted(definition.files.items()):
        sections["(source)" if name == own_file else name] = name, text.split("\n") if text else []
    return sections

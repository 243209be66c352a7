"""What every command shares: the ledger, `--json`, exit codes and refusals."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ..ledger.errors import BadInput, LedgerError
from .terminal import echo, notice, without_password

if TYPE_CHECKING:
    from ..ledger.handle import Ledger

# JSON allows these raw, but they move a terminal's cursor or end a reader's line.
_UNSAFE = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


class Output(msgspec.Struct, frozen=True):
    value: object  # What `--json` prints.
    lines: Callable[[], Iterable[str]]  # What a person reads.
    exit_code: int = 0


def command(example: str) -> Callable[[Callable[..., Output]], click.Command]:
    """Makes a command of a function that returns an `Output`. Apply it above the options."""

    def decorate(function: Callable[..., Output]) -> click.Command:
        @wraps(function)
        def run(as_json: bool, ledger: str | None, **arguments: Any) -> None:
            context = click.get_current_context()
            root = context.find_root().params
            context.meta["ledger"] = ledger or root.get("ledger")
            context.exit(_run(lambda: function(**arguments), as_json or bool(root.get("as_json"))))

        made = click.command(epilog=f"\b\nExample:\n  {example}")(run)
        made.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
            click.Option(["--ledger"], hidden=True),  # Also accepted after the command's name.
        ]
        return made

    return decorate


def open_ledger(location: str | None = None) -> "Ledger":
    """The ledger that the command line names, open until the command ends."""
    from ..ledger.handle import Ledger
    from .progress import progress_bar

    context = click.get_current_context()
    progress = context.with_resource(progress_bar())
    return context.with_resource(Ledger(location or context.meta["ledger"], progress=progress))


def pairs(option: str, values: Iterable[str]) -> dict[str, str]:
    """The values of an option that is given as `key=value`."""
    parsed: dict[str, str] = {}
    for text in values:
        key, equals, value = text.partition("=")
        if not (equals and key.strip()):
            raise BadInput(f"{option} needs KEY=VALUE, and got a value without a key. Add one.")
        parsed[key.strip()] = value
    return parsed


def _run(function: Callable[[], Output], as_json: bool) -> int:
    try:
        output = function()
        _print(output, as_json)
    except BrokenPipeError:  # The reader has seen enough, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UnicodeEncodeError:
        message = "an argument is not valid UTF-8. Check it, and your terminal's encoding."
        return _refuse(message, as_json)
    except KeyboardInterrupt:
        notice("Interrupted. What was committed stands, and the same command resumes.")
        return 130
    except (LedgerError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}. Check the path and the disk, then retry."
        return _refuse(message, as_json)
    return output.exit_code


def _refuse(message: str, as_json: bool) -> int:
    notice(f"Error: {message}")
    if as_json:
        print_json({"error": without_password(message)})
    return 2


def _print(output: Output, as_json: bool) -> None:
    from .progress import end_progress

    end_progress()
    if as_json:
        print_json(output.value)
    else:
        echo(output.lines())


def print_json(value: object) -> None:
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:
        from ..ledger.codec import encode

        data = encode(value)
    if not data.isascii():
        data = re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()
    click.echo(data)

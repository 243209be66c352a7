"""The `evalledger` command. A subcommand's module is imported only when it runs."""

import gc
from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module

import click

SECTIONS = {
    "Record": {
        "import": "Read a harness's logs into the ledger.",
        "gate": "Declare a track's gate, or show it.",
        "seal": "Close a run that was left open.",
        "retract": "Append the undoing of a mistaken run or re-score.",
        "redact": "Erase the text of chosen samples.",
    },
    "Audit a gate": {
        "frontier": "How many problems are met, and under which gate.",
        "audit": "Every round behind the frontier, failed ones too.",
        "conditions": "A track's conditions, and what changed each time.",
        "verify": "Check every event, body and projection.",
    },
    "Replay under another scorer": {
        "rescore": "Append new verdicts beside the old ones.",
        "scorers": "List scorers and re-scores; show or diff their source.",
        "checks": "Each check's failures and its proof of life.",
        "mutate": "Break passing samples to see if a scorer notices.",
    },
    "Measure and compare": {
        "report": "Rates, intervals, pass@k and usage.",
        "compare": "Two runs, if they are alike enough to compare.",
        "receipt": "Create or verify a file that proves a claim.",
        "leaderboard": "Rank the conditions that can be ranked.",
        "generalization": "Future, variant, held-out and transfer results.",
        "diagnose": "Why a healthy number may disagree with users.",
        "plan": "How many cases are worth evaluating.",
        "learning": "Training steps, beside their evaluations.",
    },
    "Look around": {
        "runs": "List the runs.",
        "show": "A run's samples, and every verdict they have had.",
        "log": "The events themselves.",
        "html": "One self-contained page for a reviewer.",
        "export": "Write samples as CSV or native JSON Lines.",
        "demo": "Record a simulated curriculum in a new folder.",
    },
    "Maintain": {
        "backup": "Write one consistent file, while writers are active.",
        "copy": "Move a ledger between SQLite and PostgreSQL.",
        "rebuild": "Fold the projections again from the events.",
    },
}
SUMMARIES = {name: text for section in SECTIONS.values() for name, text in section.items()}


@contextmanager
def _usage_errors(ctx: click.Context) -> Generator[None]:
    """Bad usage is a refusal like any other: it quotes no password, and answers `--json`."""
    try:
        yield
    except click.UsageError as error:
        from .command import print_json
        from .terminal import without_password

        message = without_password(error.format_message())
        if ctx.meta["json"]:
            print_json({"error": message})
        if message == error.format_message():
            raise
        raise click.UsageError(message, error.ctx) from None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        name = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = getattr(import_module(f".commands.{name}", __package__), name)
        command.name, command.short_help = cmd_name, SUMMARIES[cmd_name]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in SUMMARIES and not ctx.resilient_parsing:
            from ..ledger.errors import suggest

            ctx.fail(f"there is no command {args[0]!r}. {suggest(args[0], SUMMARIES)}")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["json"] = "--json" in args  # Known even where the rest cannot be parsed.
        with _usage_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _usage_errors(ctx):
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(14), text) for name, text in commands.items()])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with `evalledger demo`. `evalledger COMMAND --help` gives an example. Exit 0: "
    "done. Exit 1: the thing checked does not hold. Exit 2: refused, and nothing changed.",
)
@click.option(
    "--ledger",
    metavar="PATH_OR_URL",
    help="A SQLite file or a postgresql:// URL. Default: $EVALLEDGER, then ./evalledger.db.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.version_option(package_name="evalledger")
def evalledger(ledger: str | None, as_json: bool) -> None:
    """An event-sourced ledger for evaluations of models and agents."""


def main() -> None:
    # A command makes millions of small objects and next to no cycles.
    gc.set_threshold(200_000, 50, 100)
    evalledger(prog_name="evalledger")

from collections.abc import Iterator

import click

from ... import projections
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import heading, paragraph, table


@command("evalledger scorers")
@click.option("--track", help="Default: every track.")
def listing(track: str | None) -> Output:
    """List the scorers and the re-scores."""
    result = projections.scorers(open_ledger(), track)

    def lines() -> Iterator[str]:
        if not result.scorers:
            yield "No scorer yet. Name one in a run's condition, or import with --scorer."
        rows = [
            (
                words.short(each.hash),
                each.name,
                "declared" if each.declared else "stored",
                each.runs,
                ", ".join(each.superseded_on),
            )
            for each in result.scorers
        ]
        yield from table(("hash", "name", "source", "runs", "superseded on"), rows, "runs")
        rescores = [
            (
                each.rescore,
                words.short(each.scorer),
                ("repair" if each.repair else "second opinion")
                + ", partial" * each.partial
                + ", retracted" * each.retracted,
                words.share(each.coverage),
                each.reason,
            )
            for each in result.rescores
        ]
        if rescores:
            yield from ("", f"Re-scores, all {words.RETROSPECTIVE}:")
            yield from table(("id", "scorer", "kind", "coverage", "reason"), rescores, "coverage")

    return Output(result, lines)


@command("evalledger scorers show 43987e43")
@click.argument("scorer")
def show(scorer: str) -> Output:
    """Print a scorer's stored source. SCORER is a name, the start of a hash, or a re-score."""
    result = projections.show_scorer(open_ledger(), scorer)

    def lines() -> Iterator[str]:
        yield from (heading(result.name), f"hash: {result.hash}")
        if (definition := result.definition) is None:
            yield from paragraph(words.value(result.declaration), "declared: ")
            return
        yield f"built-in, version {definition.version}" if definition.version else definition.entry
        for title, values in (("parameters", definition.params), ("packages", definition.packages)):
            yield from paragraph(words.value(values), f"{title}: ") if values else ()
        for name, source in definition.files.items():
            yield from ("", heading(f"# {name}"), *source.expandtabs().splitlines())

    return Output(result, lines)


@command("evalledger scorers diff lenient rescore-1")
@click.argument("a")
@click.argument("b")
def diff(a: str, b: str) -> Output:
    """Show how two scorers differ in source, parameters and packages."""
    result = projections.diff_scorers(open_ledger(), a, b)
    return Output(result, lambda: result.diff.expandtabs().splitlines() or ["They are the same."])


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and (
            not args or args[0] not in [*self.commands, "-h", "--help"]
        ):
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_ListsByDefault, epilog="\b\nExample:\n  evalledger scorers diff lenient rescore-1"
)
def scorers() -> None:
    """List scorers and re-scores, or show or diff stored source. On its own, it lists."""


scorers.add_command(listing, "list")
scorers.add_command(show)
scorers.add_command(diff)

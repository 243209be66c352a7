"""Options that several commands take."""

import click

track = click.option("--track", help="May be left out where only one track fits.")
under = click.option("--under", metavar="NAME", help="A re-score, or a harness's other score.")
at = click.option("--at", metavar="POSITION_OR_TIME", help="What-if: as of then.")
gate = click.option("--gate", metavar="FILE", help="What-if: this gate judges all runs.")
reason = click.option("--reason", required=True, help="Why. It is kept for good.")
param = click.option(
    "--param", "params", multiple=True, metavar="KEY=VALUE", help="For the scorer."
)
jobs = click.option("--jobs", type=click.IntRange(1), help="Processes. Default: as many as pay.")
dry_run = click.option("--dry-run", is_flag=True, help="Show what would happen; append nothing.")

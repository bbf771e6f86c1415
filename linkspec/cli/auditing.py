"""`diff`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from linkspec.api import auditing as api
from linkspec.cli import options


@click.command()
@click.argument("old", type=options.FOLDER)
@click.argument("new", type=options.FOLDER)
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown, for a pull request.")
@click.option("--json", "form", flag_value="json", help="Print the same facts as JSON.")
@click.option("--csv", "form", flag_value="csv", help="Print every pair whose decision changed.")
@click.option(
    "--show",
    type=click.IntRange(0, 10**9),
    default=api.SHOW,
    metavar="N",
    help=f"Examples of each kind of change. With 0, no id is printed.  [default: {api.SHOW}]",
)
def diff(old: Path, new: Path, form: str | None, show: int) -> None:
    """Show what changed between the output folders OLD and NEW."""
    if form == "csv":
        from linkspec.jobs.diff import write_changed_pairs

        write_changed_pairs(old, new, sys.stdout.buffer)
        return
    found = api.diff(old, new, show=show, tables=False)
    if form == "json":
        click.echo(json.dumps(found.summary, indent=2))
    else:
        click.echo(found.markdown() if form == "markdown" else str(found))

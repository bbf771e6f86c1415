"""Commands for writing specs."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from linkspec.cli import options
from linkspec.errors import LinkspecError


@click.command()
@click.argument("specs", nargs=-1, required=True, type=options.FILE, shell_complete=options.complete_spec)
@click.option("--check", is_flag=True, help="Change nothing; exit 1 if a spec would change.")
def fmt(specs: tuple[Path, ...], check: bool) -> None:
    """Lay out each spec in the standard way, keeping its comments."""
    from linkspec.jobs.fmt import format_file

    changed, errors = False, []
    for spec in specs:
        try:
            if format_file(spec, write=not check):
                click.echo(f"{spec} {'would be' if check else 'was'} reformatted")
                changed = True
        except LinkspecError as error:
            errors.append(str(error).removeprefix("error: "))
    if errors:
        raise LinkspecError("\n\nerror: ".join(errors))
    sys.exit(1 if check and changed else 0)


@click.command()
@click.argument("folder", type=options.FOLDER)
@click.option(
    "--records", type=click.IntRange(min=10), default=10_000, show_default=True, help="In each file."
)
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True)
def example(folder: Path, records: int, seed: int) -> None:
    """Write invented people, and specs that link them, into FOLDER."""
    from linkspec.synthetic import Settings, write_example

    for spec in write_example(folder, Settings(records=records, seed=seed)):
        click.echo(f"linkspec run {spec}")

"""`run`, `check` and `compile`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from linkspec.api import running as api
from linkspec.cli import options


@click.command()
@options.spec
@click.option("--out", type=options.FOLDER, help="The output folder.  [default: out/<spec's stem>]")
@click.option("--format", type=click.Choice(["csv", "parquet"]), default="csv", show_default=True)
@click.option("--no-report", is_flag=True, help="Leave out report.html.")
@options.model
@click.option("--labels", type=options.FILE, multiple=True, help="Apply clerks' decisions. May be repeated.")
@options.sources
@options.engine
@options.master
@click.option("--tables-to", metavar="URL", help="Have Spark's executors write the tables to this folder.")
@options.threads
@options.memory_limit
def run(spec: Path, out: Path | None, no_report: bool, **settings: Any) -> None:
    """Link or fuse the files of SPEC, and write the results."""
    out = out or Path("out") / spec.stem
    with options.progress() as progress:
        result = api.run(spec, out=out, report=not no_report, tables=False, progress=progress, **settings)
    click.echo(f"{result}\nResults are in {out}")
    sys.exit(0 if result.ok else 1)


@click.command()
@options.spec
@options.sources
@options.engine
@options.master
def check(spec: Path, **settings: Any) -> None:
    """Check the syntax, names, types and columns of SPEC."""
    from linkspec.language.diagnostics import render

    checked = api.check(spec, **settings)
    for warning in checked.warnings:
        click.echo(render(warning, checked.name, checked.text.split("\n"), "warning") + "\n", err=True)
    click.echo(f"{spec}: no mistakes found")


@click.command()
@options.spec
@click.option("--out", type=options.FOLDER, help="The output folder.  [default: out/<spec's stem>-compiled]")
@options.model
@options.sources
@options.engine
@options.master
def compile(spec: Path, out: Path | None, **settings: Any) -> None:
    """Write the SQL of SPEC, for audit, without linking."""
    out = out or Path("out") / f"{spec.stem}-compiled"
    compiled = api.compile(spec, out=out, **settings)
    click.echo("\n".join([*(str(out / "sql" / name) for name in compiled.steps), *compiled.pending]))

"""What several commands share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def _stand_ins(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(name and path for name, _, path in pairs):
        raise click.BadParameter("write it as NAME=PATH")
    return {name: path for name, _, path in pairs}


def complete_spec(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """The .lk files that start as typed. Folders are left to the shell, which can step into them."""
    from glob import escape, glob

    from click.shell_completion import CompletionItem

    whole = os.path.expanduser(typed)
    specs = sorted(typed + path[len(whole) :] for path in glob(f"{escape(whole)}*") if path.endswith(".lk"))
    return [CompletionItem(typed, type="dir"), *map(CompletionItem, specs)]


spec = click.argument("spec", type=FILE, shell_complete=complete_spec)
sources = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="NAME=PATH",
    callback=_stand_ins,
    help="Read this file in place of a source's own.",
)
model = click.option("--model", type=FILE, help="Reuse the model.yaml of an earlier run.")
engine = click.option("--engine", type=click.Choice(["duckdb", "spark"]), help="[default: duckdb]")
master = click.option("--master", metavar="URL", help="Spark's master, or sc://HOST for Spark Connect.")
threads = click.option("--threads", type=click.IntRange(min=1), help="By default, one for each core.")
memory_limit = click.option("--memory-limit", metavar="SIZE", help="Spill to disk beyond this, such as 8GB.")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """On a terminal, shows the step in hand and the time so far."""
    if not sys.stderr.isatty():
        yield lambda title: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("read the spec", total=None)
        yield lambda title: bar.update(task, description=title)

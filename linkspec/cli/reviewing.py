"""`explain` and `review`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import click

from linkspec.api import reviewing as api
from linkspec.cli import options

folder = click.argument("folder", metavar="DIR", type=options.FOLDER)


# An id may start with a hyphen.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@folder
@click.argument("left_id")
@click.argument("right_id")
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
@options.sources
def explain(folder: Path, left_id: str, right_id: str, as_json: bool, sources: dict[str, str]) -> None:
    """Say why a pair got its decision in the run in DIR.

    Write an id as SOURCE:ID where two sources could have it.
    """
    explanation = api.explain(folder, left_id, right_id, sources=sources)
    click.echo(json.dumps(explanation.facts, indent=2, ensure_ascii=False) if as_json else explanation)


def _part(ctx: click.Context, param: click.Parameter, value: str) -> tuple[int, int]:
    if not (numbers := re.fullmatch(r"(\d{1,9})/(\d{1,9})", value)):
        raise click.BadParameter("write it as K/N, such as 2/3")
    return int(numbers[1]), int(numbers[2])


@click.command()
@folder
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Offer a stratified sample of N links and non-links, to measure error.",
)
@click.option("--workbook", is_flag=True, help="Write an Excel workbook in place of the page.")
@click.option(
    "--part", default="1/1", metavar="K/N", callback=_part, help="One of N equal shares of the pairs."
)
@click.option("--out", type=options.FILE, help="The file to write.  [default: DIR/review.html]")
@options.sources
def review(folder: Path, **settings: Any) -> None:
    """Write a page on which clerks label the pairs that the run in DIR left for review."""
    from linkspec.report.words import plural

    made = api.review(folder, **settings)
    if made.path is None:
        hint = "" if settings["sample"] else " To measure error on links and non-links, add --sample 200."
        click.echo(f"There are no pairs to review.{hint}")
        return
    is_page = made.path.suffix.lower() != ".xlsx"
    labels = f"{made.path.stem}-labels.csv" if is_page else made.path
    click.echo(
        f"Wrote {plural(made.pairs, 'pair')} to {made.path}.\n"
        "It holds the records' values, so share it with care.\n"
        f"Open it in {'a browser' if is_page else 'a spreadsheet'}, label the pairs, and save. Then:\n"
        f"  linkspec run SPEC --labels {labels}"
    )

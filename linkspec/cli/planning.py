"""`plan`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import click

from linkspec.api import planning as api
from linkspec.cli import options


@click.command()
@options.spec
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.model
@options.sources
@options.engine
@options.master
@options.threads
@options.memory_limit
def plan(spec: Path, as_json: bool, **settings: Any) -> None:
    """Show the decision rule of SPEC and compare its blocks, without linking."""
    with options.progress() as progress:
        result = api.plan(spec, progress=progress, **settings)
    click.echo(json.dumps(result.summary, indent=2, allow_nan=False) if as_json else result)
    sys.exit(0 if result.ok else 1)

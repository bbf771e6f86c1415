"""`init` and `completion`."""

from __future__ import annotations

from pathlib import Path

import click

from linkspec.api import starting as api
from linkspec.cli import options

_EACH = "Give it once, or once for each file."


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("-o", "--out", type=options.FILE, help="Write the spec to this new file, and do not print it.")
@click.option("--sheet", multiple=True, metavar="NAME", help=f"Of a workbook. {_EACH}")
@click.option("--table", multiple=True, metavar="NAME", help=f"Of a database. {_EACH}")
@click.option("--encoding", multiple=True, metavar="NAME", help=f"Of a text file. {_EACH}")
def init(files: tuple[str, ...], out: Path | None, **reading: tuple[str, ...]) -> None:
    """Draft a spec that deduplicates one file, or links several."""
    with options.progress() as progress:
        text = api.init(*files, out=out, progress=progress, **reading)
    if out:
        click.echo(f"Wrote {out}. Read it, then: linkspec run {out}")
    else:
        # A spec is UTF-8, whatever the console's encoding.
        click.echo(text.encode(), nl=False)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for tab completion in a shell.

    \b
    bash:  linkspec completion bash >> ~/.bashrc
    zsh:   linkspec completion zsh >> ~/.zshrc
    fish:  linkspec completion fish > ~/.config/fish/completions/linkspec.fish
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    script = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    click.echo(script(ctx.find_root().command, {}, "linkspec", "_LINKSPEC_COMPLETE").source())

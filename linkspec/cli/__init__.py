"""The command line. Each module here holds commands, and imports their work only when one is called."""

from __future__ import annotations

import gc
import sys
from typing import Any

import click

from linkspec import __version__
from linkspec.cli import auditing, authoring, planning, reviewing, running, starting
from linkspec.errors import LinkspecError


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """As a whole process. Collecting garbage during imports, and at the end, would find little."""
        gc.set_threshold(100_000)
        try:
            return super().__call__(*args, **kwargs)
        except Exception:
            sys.excepthook(*sys.exc_info())
            sys.exit(3)  # Python's own status, 1, would tell CI that the results were written.
        finally:
            gc.freeze()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LinkspecError as error:
            message = str(error)
            click.echo(message if message.startswith("error") else f"error: {message}", err=True)
            sys.exit(2)
        except MemoryError:
            click.echo("error: out of memory; nothing was written\n  = fix: set --memory-limit", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted; nothing was written", err=True)
            sys.exit(130)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="linkspec")
def main() -> None:
    """Join files that share no key, with error rates that you can defend.

    Exit status: 0 done, and every bound holds; 1 done, but a bound is not met or the fit is in doubt;
    2 a bad spec or input, and nothing written; 3 a fault in linkspec.
    """
    for stream in (sys.stdout, sys.stderr):
        # A console that cannot show μ must not turn a good run into a traceback.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")


main.add_command(starting.init)
main.add_command(running.run)
main.add_command(running.check)
main.add_command(planning.plan)
main.add_command(running.compile)
main.add_command(reviewing.explain)
main.add_command(reviewing.review)
main.add_command(auditing.diff)
main.add_command(authoring.fmt)
main.add_command(authoring.example)
main.add_command(starting.completion)

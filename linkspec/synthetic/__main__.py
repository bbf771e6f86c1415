"""`python -m linkspec.synthetic DIR` writes generated files and their specs."""

from pathlib import Path

import click

from linkspec.errors import LinkspecError
from linkspec.synthetic import Settings, write_example
from linkspec.synthetic.writing import Format


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--records", default=Settings.records, show_default=True, help="Rows in each file.")
@click.option("--seed", default=Settings.seed, show_default=True)
@click.option("--format", type=click.Choice(["csv", "parquet"]), default="csv", show_default=True)
def main(folder: Path, records: int, seed: int, format: Format) -> None:
    """Write invented people into FOLDER, with a spec that links them and one that deduplicates them."""
    try:
        specs = write_example(folder, Settings(records=records, seed=seed), format=format)
    except LinkspecError as error:
        click.echo(f"error: {error}", err=True)
        raise SystemExit(2) from error
    for spec in specs:
        click.echo(spec)


if __name__ == "__main__":
    main()

"""Generated tables on disk, beside a spec that links them."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from string import ascii_lowercase
from typing import Literal

import pyarrow as pa

from linkspec.errors import OutputError
from linkspec.synthetic.settings import Settings
from linkspec.synthetic.tables import dedupe_table, link_tables, many_to_one_tables

Format = Literal["csv", "parquet"]

FIELDS = """\
field given_name: given_name
field surname:    family_name
field sex:        category
field birth_date: date
field address:    address
field postcode:   postcode
field town:       place
"""
BLOCKS = tuple(combinations(("given_name", "surname", "birth_date", "postcode"), 2))


def spec_text(sources: Mapping[str, str], job: str) -> str:
    """A spec for generated files: `sources` maps names to paths, and `job` is its link or dedupe line."""
    lines = "".join(f'source {name} "{path}"  id id  truth person\n' for name, path in sources.items())
    blocks = "".join(f"block on {first}, {second}\n" for first, second in BLOCKS)
    return f"linkspec 1\n\n{lines}{job}\n\n{FIELDS}\n{blocks}"


def write_table(table: pa.Table, path: Path) -> None:
    if path.suffix == ".parquet":
        from pyarrow import parquet

        parquet.write_table(table, path, row_group_size=100_000)
        return
    from pyarrow import csv

    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


def write_link(
    folder: Path, settings: Settings, *, files: int = 2, many_to_one: bool = False, format: Format = "csv"
) -> Path:
    """Write link.lk with a.csv, b.csv and so on, and return the spec's path."""
    if many_to_one and files != 2:
        raise ValueError("many-to-one data comes as two files")
    tables = many_to_one_tables(settings) if many_to_one else link_tables(settings, files)
    named = dict(zip(ascii_lowercase, tables, strict=False))
    job = f"link {', '.join(named)} {'many' if many_to_one else 'one'}-to-one"
    return _write(folder / "link.lk", named, job, format)


def write_dedupe(folder: Path, settings: Settings, *, format: Format = "csv") -> Path:
    """Write dedupe.lk with people.csv, and return the spec's path."""
    return _write(folder / "dedupe.lk", {"people": dedupe_table(settings)}, "dedupe people", format)


def write_example(folder: Path, settings: Settings) -> tuple[Path, Path]:
    """Write both forms into a new or empty folder, and return the paths of the two specs."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise OutputError(f"{folder} already holds files", "name a new or empty folder")
        return write_link(folder, settings), write_dedupe(folder, settings)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror or error}") from error


def _write(spec: Path, tables: Mapping[str, pa.Table], job: str, format: Format) -> Path:
    spec.parent.mkdir(parents=True, exist_ok=True)
    paths = {name: f"{name}.{format}" for name in tables}
    for name, table in tables.items():
        write_table(table, spec.parent / paths[name])
    spec.write_text(spec_text(paths, job), encoding="utf-8", newline="\n")
    return spec

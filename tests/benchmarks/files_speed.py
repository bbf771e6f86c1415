"""Time the reading of each format: `python -m tests.benchmarks.files_speed [RECORDS]`.

From a spec to its source loaded and checked, within one process, as a ratio to Parquet's time.
"""

import gzip
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyreadstat

from linkspec.jobs.workspace import Workspace
from linkspec.synthetic import Settings, write_example

TYPES = {
    "given_name": "given_name",
    "surname": "family_name",
    "sex": "category",
    "birth_date": "date",
    "address": "address",
    "postcode": "postcode",
    "town": "place",
}
SPEC = 'linkspec 1\nsource s "s" id id\ndedupe s\n' + "".join(f"field {f}: {t}\n" for f, t in TYPES.items())


def stand_ins(people, folder):
    """Each way of holding the people, by name."""
    frame, text = people.to_pandas(date_as_object=True), people.write_csv()

    def to_sqlite(path):
        with closing(sqlite3.connect(path)) as connection:
            frame.astype({"birth_date": "string"}).to_sql("people", connection)

    def to_duckdb(path):
        with duckdb.connect(path) as connection:
            connection.from_arrow(pa.table(people)).create("people")

    writers = {
        "parquet": people.write_parquet,
        "csv": people.write_csv,
        "csv.gz": lambda path: path.write_bytes(gzip.compress(text.encode(), 1)),
        "cp1252.csv": lambda path: path.write_text(text.replace("ee", "ée"), "cp1252", "replace"),
        "utf-16.csv": lambda path: path.write_text(text, "utf-16"),
        "jsonl": people.write_ndjson,
        "duckdb": to_duckdb,
        "sqlite": to_sqlite,
        "sav": lambda path: pyreadstat.write_sav(frame, path),
        "dta": lambda path: pyreadstat.write_dta(frame, path),
        "xlsx": lambda path: frame.to_excel(path, index=False),
    }
    for suffix, write in writers.items():
        if not (path := folder / f"s.{suffix}").exists():
            write(path)
        yield suffix, path
    yield from {"Arrow": pa.table(people), "Polars": people, "pandas": frame}.items()


def seconds(source):
    wall, cpu = time.perf_counter(), time.process_time()
    with Workspace(SPEC, sources={"s": source}, out=None) as workspace:
        workspace.load(["s"])
    return time.perf_counter() - wall, time.process_time() - cpu


def main(records, folder):
    write_example(folder / "example", Settings(records=records))
    first = min((folder / "example").rglob("*.csv"))
    people = pl.read_csv(first, infer_schema=False).with_columns(
        pl.col("birth_date").str.to_date(strict=False)
    )
    print(f"{'':12}{'seconds':>9}{'CPU':>7}{'× Parquet':>11}")
    base = None
    for name, source in stand_ins(people, folder):
        wall, cpu = min(seconds(source) for _ in range(2))
        base = base or wall
        print(f"{name:12}{wall:9.2f}{cpu:7.2f}{wall / base:11.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000, Path(folder))

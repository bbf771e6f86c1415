"""The same people, in every format, give the same links; and the SQL of each run can be replayed."""

import datetime as dt
import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import linkspec

PEOPLE = pd.DataFrame(
    {
        "id": ["007", "7", "12345678901234567890", "x"],
        "name": ["José Muñoz", "Null", "Zoë Lee", "Na"],
        "born": [dt.date(1985, 3, 4), dt.date(1990, 12, 25), None, dt.date(1964, 11, 2)],
        "income": [1234.5, 1.234, 7.0, None],
    }
)
AS_IN_EUROPE = {"index": False, "sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
FIELDS = {"name": "name", "born": "date", "income": "number"}
LINKS = [
    ("007", "007", "exact", "exact", "exact"),
    ("12345678901234567890", "12345678901234567890", "exact", "missing", "exact"),
    ("7", "7", "exact", "exact", "exact"),
    ("x", "x", "exact", "exact", "missing"),
]
SHOWN = ("left_id", "right_id", *FIELDS)


def to_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        PEOPLE.astype({"born": "string"}).to_sql("people", connection)


def to_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.from_arrow(pa.table(PEOPLE)).create("people")


STAMPED = PEOPLE.astype({"born": "datetime64[s]"})
WRITERS = {
    "b.csv.gz": lambda path: Path(path).write_bytes(gzip.compress(PEOPLE.to_csv().encode())),
    "windows.csv": lambda path: STAMPED.to_csv(path, encoding="cp1252", **AS_IN_EUROPE),
    "unicode.txt": lambda path: PEOPLE.to_csv(path, encoding="utf-16", sep="\t", lineterminator="\r\n"),
    "b.zip": PEOPLE.to_csv,
    "b.parquet": PEOPLE.to_parquet,
    "text.parquet": lambda path: (" " + PEOPLE.astype("string")).to_parquet(path),
    "b.jsonl": lambda path: pl.from_pandas(PEOPLE).write_ndjson(path),
    "b.xlsx": lambda path: PEOPLE.to_excel(path, startrow=2, startcol=1, index=False),
    "b.sqlite": to_sqlite,
    "b.duckdb": to_duckdb,
    "b.sav": lambda path: pyreadstat.write_sav(PEOPLE, path),
    "b.dta": lambda path: STAMPED.to_stata(path, version=118, convert_dates={"born": "td"}),
    "b.xpt": lambda path: pyreadstat.write_xport(PEOPLE, path),
}
IN_PLACE = ("b.csv.gz", "b.parquet", "text.parquet", "b.jsonl")


@pytest.fixture
def spec(fixed, tmp_path):
    PEOPLE.to_csv(tmp_path / "a.csv", index=False)
    return lambda path: f'source a "a.csv" id id\nsource b "{path}" id id\nlink a, b\n{fixed(FIELDS)}'


def replayed_patterns(out, monkeypatch):
    monkeypatch.chdir(out)
    with duckdb.connect() as plain:
        for step in sorted((out / "sql").iterdir()):
            plain.execute(step.read_text(encoding="utf-8"))
        return len(plain.execute("FROM pattern_counts").fetchall())


@pytest.mark.parametrize("path", WRITERS)
def test_each_format_links_alike_and_replays(cli, spec, path, monkeypatch):
    WRITERS[path](path)
    ran = cli(spec(path), {}, "--no-report")
    assert ran.status == 0, ran.said
    assert [tuple(link[key] for key in SHOWN) for link in ran.table("links")] == LINKS
    assert (ran.out / "inputs" / "b.parquet").exists() == (path not in IN_PLACE)
    if path not in IN_PLACE:
        Path(path).unlink()
    assert replayed_patterns(ran.out, monkeypatch) == len(ran.table("patterns")) == 3


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas, pa.table])
def test_a_data_frame_links_alike_and_replays(spec, convert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = convert(PEOPLE)
    result = linkspec.run(f"linkspec 1\n{spec('absent.csv')}", sources={"b": frame}, out="out", report=False)
    assert [tuple(link[key] for key in SHOWN) for link in result.links.to_pylist()] == LINKS
    assert frame.equals(convert(PEOPLE))
    assert replayed_patterns(tmp_path / "out", monkeypatch) == result.patterns.num_rows


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_repeated_id_in_a_data_frame_is_shown(fixed, convert):
    text = 'linkspec 1\nsource a "x" id id\ndedupe a\n' + fixed({"name": "name"})
    with pytest.raises(linkspec.InputError, match="`5` is in records 1 and 3"):
        linkspec.run(text, sources={"a": convert({"id": [5, 6, 5], "name": list("abc")})})


def test_a_source_that_changes_during_the_run_stops_it(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_parquet("b.parquet")

    def meddle(title):
        if "decide" in title:
            PEOPLE[:2].to_parquet("b.parquet")

    with pytest.raises(linkspec.InputError, match=r"b\.parquet changed while"):
        linkspec.run(f"linkspec 1\n{spec('b.parquet')}", out="out", progress=meddle)
    assert not (tmp_path / "out").exists()

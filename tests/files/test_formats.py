import datetime as dt
import json
import sqlite3
import sys
from contextlib import closing
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from linkspec.errors import LinkspecError
from linkspec.jobs.workspace import Workspace

TOKYO = ZoneInfo("Asia/Tokyo")
TYPED = {
    "whole": ([7.0, float("nan"), 1e17], ["7", None, "100000000000000000"]),
    "fraction": ([1.234, -0.5, None], ["1.234", "-0.5", None]),
    "big": ([2**63 - 1, -1, None], ["9223372036854775807", "-1", None]),
    "exact": ([Decimal("10.00"), Decimal("0.50"), None], ["10", "0.5", None]),
    "day": ([dt.date(1630, 8, 1), None, None], ["1630-08-01", None, None]),
    "moment": (
        [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, 3, 4, 5), None],
        ["2020-01-02", "2020-01-02 03:04:05", None],
    ),
    "zoned": ([dt.datetime(2020, 1, 2, tzinfo=TOKYO), None, None], ["2020-01-02", None, None]),
    "flag": ([True, False, None], ["true", "false", None]),
    "items": ([["a", None, "b"], ['Lee, "Al"'], []], ["[a, b]", '["Lee, \\"Al\\""]', "[]"]),
    "numbers": ([[1.0, 2.5], None, None], ["[1, 2.5]", None, None]),
    "bytes": (["é".encode(), b"\xff", None], ["é", "FF", None]),
    "text": ([" 007 ", "", "NaN"], ["007", None, "NaN"]),
    "nothing": ([None] * 3, [None] * 3),
}
VALUES = {name: values for name, (values, _) in TYPED.items()}


def by_column(loaded, names):
    return {name: loaded.column(place) for place, name in enumerate(names)}


@pytest.mark.parametrize("holder", ["parquet", "arrow", "polars", "lazy", "pandas", "objects"])
def test_typed_values_become_text_without_loss(load, tmp_path, holder):
    table = pa.table(VALUES)
    pq.write_table(table, tmp_path / "people.parquet")
    frame = {
        "parquet": lambda: None,
        "arrow": lambda: table,
        "polars": lambda: pl.from_arrow(table),
        "lazy": lambda: pl.from_arrow(table).lazy(),
        "pandas": lambda: table.to_pandas(types_mapper=pd.ArrowDtype),
        "objects": lambda: pd.DataFrame(VALUES, dtype=object),
    }[holder]()
    loaded = load(frame, "people.parquet", list(TYPED), "")
    assert by_column(loaded, TYPED) == {name: text for name, (_, text) in TYPED.items()}


def test_what_is_particular_to_pandas(load):
    columns = {
        "mixed": ([1.0, "007", pd.NaT], ["1", "007", None]),
        "label": (pd.Categorical(["a", None, "b"]), ["a", None, "b"]),
        "band": (pd.cut([1, 5, np.nan], [0, 2, 9]), ["(0, 2]", "(2, 9]", None]),
        "count": (pd.array([2**60 + 1, None, 3], "Int64"), [str(2**60 + 1), None, "3"]),
        "single": (np.array([0.1, 2, np.nan], np.float32), ["0.1", "2", None]),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    frame.index = pd.Index(["x", "y", "z"], name="id")
    loaded = load(frame, columns=list(columns))
    assert loaded.ids == ["x", "y", "z"]
    assert by_column(loaded, columns) == {name: text for name, (_, text) in columns.items()}


def test_what_is_particular_to_polars(load):
    frame = pl.DataFrame(
        {"name": pl.Series(["a"], dtype=pl.Categorical), "town": pl.Series([2**100], dtype=pl.Int128)}
    )
    assert load(frame, options="").rows == [["a", str(2**100)]]


def test_damage_inside_a_parquet_file_is_put_down_to_that_file(load, tmp_path):
    pq.write_table(pa.table({"id": range(5000), "name": ["Al"] * 5000}), tmp_path / "p.parquet")
    data = (tmp_path / "p.parquet").read_bytes()
    with pytest.raises(LinkspecError, match=r"cannot read p\.parquet"):
        load(data[:20] + b"\xff" * 380 + data[400:], "p.parquet", ["name"])


def test_a_stand_in_that_is_no_table(load):
    with pytest.raises(LinkspecError, match="is a list, not a table"):
        load([1, 2])


def test_a_typed_number_is_never_taken_for_thousands(tmp_path):
    from linkspec.compiler.expressions import Scope

    text = 'linkspec 1\nsource s "x"\ndedupe s\nfield stored: number\nfield written: number\n'
    table = pa.table({"stored": [1.234, 2.345], "written": ["1.234,5", "2,5"]})
    with Workspace(text, sources={"s": table}, out=None) as workspace:
        workspace.load(["s"])
        scope = Scope(workspace.engine.dialect, workspace.spellings["s"])
        read = ", ".join(f"{scope.sql(f.values['s'])} AS {f.name}" for f in workspace.spec.fields.values())
        found = workspace.engine.fetch(f"SELECT {read} FROM raw_s")
    assert (found["stored"].tolist(), found["written"].tolist()) == ([1.234, 2.345], [1234.5, 2.5])


OBJECTS = [
    {"id": 10**25 + 1, "name": "Zoë", "town": 7.0},
    {"id": "007", "town": ["a", "b"]},
    {"town": None, "name": True, "id": 3},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", ["jsonl", "json"])
def test_json(load, suffix, encoding):
    lines = [json.dumps(record, ensure_ascii=False) for record in OBJECTS]
    text = "\n".join(lines) if suffix == "jsonl" else f"[{', '.join(lines)}]"
    loaded = load(text.encode(encoding), f"people.{suffix}")
    assert loaded.ids == [str(10**25 + 1), "007", "3"]
    assert loaded.rows == [["Zoë", "7"], [None, "[a, b]"], ["true", None]]


@pytest.mark.parametrize("good", [1, 25_000])
@pytest.mark.parametrize("bad", ['{"id": "x", "name": ', "[1, 2]"])
def test_a_bad_json_line_is_an_error(load, good, bad):
    lines = [json.dumps({"id": number, "name": "a", "town": "b"}) for number in range(good)]
    with pytest.raises(LinkspecError, match=r"cannot read people\.jsonl"):
        load("\n".join([*lines, bad, ""]), "people.jsonl")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


SHEET = [
    ["Extract"],
    [],
    ["id", "Name ", "town"],
    [1, "Zoë", dt.datetime(1980, 3, 14)],
    [],
    ["007", None, 2.5],
]


def test_excel(load, tmp_path):
    workbook(tmp_path / "people.xlsx", Notes=[["Read me"]], Data=SHEET)
    loaded = load(path="people.xlsx")
    assert (loaded.ids, loaded.rows) == (["1", "007"], [["Zoë", "1980-03-14"], [None, "2.5"]])
    assert loaded.facts["empty_rows"] == 1


def test_of_two_sheets_one_must_be_named(load, tmp_path):
    workbook(tmp_path / "people.xlsx", Old=SHEET[:4], New=SHEET)
    with pytest.raises(LinkspecError, match="2 sheets: `Old`, `New`"):
        load(path="people.xlsx")
    assert load(path="people.xlsx", options='id id sheet "New"').ids == ["1", "007"]


def test_a_missing_reader_names_its_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(LinkspecError, match=r"linkspec\[excel\]"):
        load(b"", "people.xlsx")


def test_sqlite(load, tmp_path):
    with closing(sqlite3.connect(tmp_path / "my #1?.db")) as connection:
        connection.executescript(
            """CREATE TABLE "the people" (id, name, town, unused); CREATE TABLE other (x);
            CREATE INDEX covering ON "the people" (name, town, id);
            INSERT INTO "the people" VALUES (9007199254740993, 'Zoë', 7.0, 0), ('007', 'Al', NULL, 0);"""
        )
    loaded = load(path="my #1?.db", options='id id table "the people"')
    assert (loaded.ids, loaded.rows) == (["9007199254740993", "007"], [["Zoë", "7"], ["Al", None]])


def test_duckdb(load, tmp_path):
    with duckdb.connect(tmp_path / "people.duckdb") as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {10**30 + 1}::HUGEINT id, 'Zoë' AS name, [1, 2] town")
    loaded = load(path="people.duckdb")
    assert (loaded.ids, loaded.rows) == ([str(10**30 + 1)], [["Zoë", "[1, 2]"]])


def test_a_view_in_a_duckdb_file_cannot_read_other_files(load, tmp_path):
    (tmp_path / "other.csv").write_text("id,name,town\n1,a,b\n")
    with duckdb.connect(tmp_path / "people.duckdb") as connection:
        connection.execute(f"CREATE VIEW v AS FROM read_csv('{tmp_path / 'other.csv'}')")
    with pytest.raises(LinkspecError, match="Permission"):
        load(path="people.duckdb")


SURVEY = pd.DataFrame({"id": [1.0, 2.0, 3.0], "name": ["Zoë", "", "Al"], "town": [1.0, 2.5, 9.0]})
LABELS = {"town": {1: "Hull", 9: "refused"}}


def test_spss_labels_and_user_missing(load, tmp_path):
    born = SURVEY.assign(born=dt.date(1980, 3, 14))
    pyreadstat.write_sav(born, tmp_path / "s.sav", variable_value_labels=LABELS, missing_ranges={"town": [9]})
    loaded = load(path="s.sav", columns=["name", "town", "born"])
    assert (loaded.ids, loaded.column(0)) == (["1", "2", "3"], ["Zoë", None, "Al"])
    assert (loaded.column(1), loaded.column(2)) == (["Hull", "2.5", None], ["1980-03-14"] * 3)


def test_stata_labels(load, tmp_path):
    pyreadstat.write_dta(SURVEY, tmp_path / "s.dta", variable_value_labels=LABELS)
    assert load(path="s.dta").column(1) == ["Hull", "2.5", "refused"]


def test_sas_transport(load, tmp_path):
    pyreadstat.write_xport(SURVEY, tmp_path / "s.xpt")
    assert load(path="s.xpt").rows == [["Zoë", "1"], [None, "2.5"], ["Al", "9"]]


@pytest.mark.parametrize(
    "suffix", ["parquet", "xlsx", "db", "sav", "dta", "sas7bdat", "jsonl", "zip", "csv.zst"]
)
def test_a_damaged_file_is_a_clear_error(load, suffix):
    with pytest.raises(LinkspecError, match=rf"cannot read people\.{suffix}"):
        load(b"not what it says it is" * 20, f"people.{suffix}")

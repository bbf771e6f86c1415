"""What Spark reads itself becomes the same text as what linkspec's own readers read."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import linkspec
from linkspec.engines.spark_session import SparkChoice
from linkspec.errors import LinkspecError
from linkspec.jobs.workspace import Workspace

TYPED = pa.table(
    {
        "id": [3, 1, 2, 4],
        "the text.a": [" Jose\u0301\u00a0M\t", "", "NA", "李\u2003"],
        "fraction": [12345678.5, 4223.0, float("nan"), 1e-7],
        "single": pa.array([0.1, 2, None, 1.5], pa.float32()),
        "decimal": pa.array([Decimal("1.50"), Decimal(100), Decimal("1e-8"), None], pa.decimal128(20, 9)),
        "day": [date(1985, 3, 4), date(1900, 1, 1), None, date(2020, 2, 29)],
        "time": [datetime(1985, 3, 4), datetime(1985, 3, 4, 5, 6, 7, 500000), None, None],
        "flag": [True, False, None, True],
        "items": [["a, b", 'c"'], [], None, ["x", None]],
        "bytes": [b"ab", b"\xff\x00", None, b""],
    }
)


def spec(path, columns, options=""):
    fields = "".join(f"field f{number}: text = `{name}`\n" for number, name in enumerate(columns))
    return f'linkspec 1\nsource s "{path}" {options}\ndedupe s\n{fields}'


def loaded(text, spark=None, **sources):
    with Workspace(text, sources=sources, out=None, spark=spark and SparkChoice(session=spark)) as workspace:
        workspace.load(["s"])
        return workspace.engine.rows("raw_s", "linkspec_row")


@pytest.mark.parametrize("way", ["url", "table", "frame"])
def test_typed_columns(spark, tmp_path, way):
    path = tmp_path / "typed.parquet"
    parquet.write_table(TYPED, path)
    frame = spark.read.parquet(str(path))
    frame.createOrReplaceGlobalTempView("typed")
    text = spec(path, TYPED.column_names[1:], 'id id missing "NA"')
    stand_in = {"url": path.as_uri(), "table": "table:global_temp.typed", "frame": frame}[way]
    assert loaded(text, spark, s=stand_in) == loaded(text)


def test_a_folder_of_csv_files_is_numbered_in_the_order_of_their_names(spark, tmp_path):
    folder = tmp_path / "people 1"
    folder.mkdir()
    (folder / "a.csv").write_text('\ufeffname;town\r\n"Ann ""A""; Lee";"Ør\nsta"\r\n;\r\n', newline="")
    (folder / "b.csv").write_text("name;town\n" + "".join(f"Bo {n};Y\\\n" for n in range(5000)))
    columns = ["name", "town"]
    assert loaded(spec(folder, columns), spark) == loaded(spec(f"{tmp_path}/people*/*.csv", columns))


def test_orc_and_json(spark, tmp_path):
    orc.write_table(pa.table({"n": [7, None], "x": ["a", "b"]}), tmp_path / "s.orc")
    (tmp_path / "s.jsonl").write_text('{"n": 7, "x": "a"}\n{"x": "b"}\n')
    expected = loaded(spec(tmp_path / "s.jsonl", "nx"))
    for path in (tmp_path / "s.orc", (tmp_path / "s.jsonl").as_uri()):
        assert loaded(spec(path, "nx"), spark) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,x\n1,a\n2,b,c\n", "Malformed"),
        (b"id,x\n1,Jos\xe9\n", "is not UTF-8 text; name its encoding"),
        (b"id,x\n1,a\n1,b\n", "`1` is in records 1 and 2"),
        (b"id,y\n1,a\n", "no column `x`"),
        (None, "does not exist"),
    ],
)
def test_bad_files(spark, tmp_path, content, message):
    if content:
        (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(LinkspecError, match=message):
        loaded(spec((tmp_path / "s.csv").as_uri(), "x", "id id"), spark)


def test_a_table_needs_an_id(spark):
    spark.range(2).createOrReplaceTempView("unordered")
    with pytest.raises(LinkspecError, match="keeps no order"):
        loaded(spec("table:unordered", ["id"]), spark)


@pytest.mark.parametrize("path", ["table:census.people", "hdfs:///people"])
def test_duckdb_points_to_spark(path):
    with pytest.raises(LinkspecError, match="add --engine spark"):
        linkspec.check(spec(path, "x"))

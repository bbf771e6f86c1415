import csv
import os
import signal
import threading

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linkspec.compiler.steps import Step
from linkspec.engines.duckdb_engine import DuckDBEngine
from linkspec.errors import LimitError, LinkspecError
from linkspec.output.csv_text import as_written, never_a_formula, write_own_csv

ENDLESS = "SELECT sum(hash(i)) FROM range(20000000000) r(i);"


@pytest.fixture
def start(tmp_path):
    engines = []

    def start(name="out", **options):
        (tmp_path / name).mkdir()
        engines.append(DuckDBEngine(tmp_path / name, "job.lk", **options))
        return engines[-1]

    yield start
    for engine in engines:
        engine.close()


def test_stored_arrays_come_back_by_a_relative_path(start, tmp_path, monkeypatch):
    engine = start("year=[1]")
    columns = {
        "count": np.arange(6, dtype=np.int64)[::2],
        "share": np.ma.array([0.5, 1.0, 2.0], mask=[False, True, False]),
        "word": np.array(["b", "é", ""]),
        "maybe": np.array(["a", None, "c"], dtype=object),
        "flag": np.array([True, False, True]),
    }
    engine.store("model/x.parquet", columns)
    engine.store("model/none.parquet", {name: column[:0] for name, column in columns.items()})
    (tmp_path / "model").mkdir()
    (tmp_path / "model/x.parquet").write_text("a decoy in the working directory")
    monkeypatch.chdir(tmp_path)
    both = "FROM read_parquet('model/x.parquet') UNION ALL FROM read_parquet('model/none.parquet')"
    engine.run(Step("x", "read", f"CREATE TABLE x AS {both};"))
    assert engine.arrow("x").to_pydict() == {name: column.tolist() for name, column in columns.items()}
    assert "read_parquet('model/x.parquet')" in (engine.folder / "sql/01_x.sql").read_text()


def test_text_that_looks_like_a_call_is_left_alone(start):
    found = start().fetch("""SELECT 'read_csv(''a'')' AS "read_parquet('b')" """)
    assert {name: values.tolist() for name, values in found.items()} == {
        "read_parquet('b')": ["read_csv('a')"]
    }


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{here}/other.txt')",
        "FROM read_text('{here}/out/../other.txt')",
        "FROM read_csv('x/../../other.txt')",
        "FROM glob('{here}/*')",
        "COPY (SELECT 1) TO '{here}/new.csv'",
        "ATTACH '{here}/new.duckdb'",
        "SET enable_external_access = true",
        "SET autoload_known_extensions = true",
    ],
)
def test_sql_reaches_only_the_sources_and_the_folder(start, tmp_path, sql):
    for name in ("source.txt", "other.txt"):
        (tmp_path / name).write_text("x")
    engine = start(readable=[tmp_path / "source.txt"])
    assert engine.fetch(f"SELECT content FROM read_text('{tmp_path}/source.txt')")["content"][0] == "x"
    with pytest.raises(LinkspecError, match=r"Permission|locked"):
        engine.execute(sql.format(here=tmp_path))
    assert not list(tmp_path.glob("new*"))


def test_no_extension_is_fetched_or_loaded(start):
    names = "autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"
    engine = start()
    assert not any(engine.fetch(f"SELECT current_setting('{name}') AS x")["x"][0] for name in names)


def test_equal_bytes_on_any_number_of_threads(start):
    written = []
    for threads in (1, 4):
        engine = start(f"out{threads}", threads=threads)
        engine.execute(
            "CREATE TABLE t AS SELECT i, 'r' || (hash(i) % 999) AS name FROM range(500000) r(i);"
            "CREATE VIEW sorted AS SELECT * FROM t WHERE i % 7 > 0 ORDER BY name, i;"
            "CREATE TABLE kept AS FROM sorted;"
        )
        for table in ("sorted", "kept"):
            engine.export(table, table, "csv")
            engine.export(table, table, "parquet")
        engine.store("arrays.parquet", {"x": np.arange(500_000), "y": np.arange(500_000) / 7})
        written.append({path.name: path.read_bytes() for path in engine.folder.iterdir()})
    assert [name for name in written[0] if written[0][name] != written[1][name]] == []


def test_formulas_stay_text_in_csv_and_parquet_is_exact(start):
    engine = start()
    cells = {"=1+1": "'=1+1", "@a": "'@a", "-2+3": "'-2+3", "'=x": "''=x", "\tx": "'\tx", "-": "'-"}
    cells |= {plain: plain for plain in ("-5", "+44", "-1.5e-3", "'t Hooft", "a=b", "007")}
    engine.store("t.parquet", {"=head": np.array(list(cells)), "n": np.full(len(cells), -1.5)})
    engine.execute("CREATE TABLE t AS FROM read_parquet('t.parquet')")
    engine.export("t", "x", "csv")
    engine.export("t", "x", "parquet")
    with (engine.folder / "x.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=head", "n"], *([cell, "-1.5"] for cell in cells.values())]
    assert pq.read_table(engine.folder / "x.parquet")["=head"].to_pylist() == list(cells)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.text(st.sampled_from("'=+-@\t\r\n1.ea\",٣"), min_size=1, max_size=4), min_size=20, max_size=40
    )
)
def test_the_csv_rule_is_one_rule_and_can_be_undone(start, tmp_path, cells):
    engine = start(f"out{len(list(tmp_path.iterdir()))}")
    engine.store("t.parquet", {"x": np.array(cells, dtype=object)})
    engine.execute("CREATE TABLE t AS FROM read_parquet('t.parquet')")
    engine.export("t", "sql", "csv")
    write_own_csv(engine.folder / "python.csv", ["x"], [[cell] for cell in cells])
    for name in ("sql.csv", "python.csv"):
        with (engine.folder / name).open(encoding="utf-8", newline="") as file:
            assert [as_written(row["x"]) for row in csv.DictReader(file)] == cells
    macros = engine.dialect.macros
    guarded = macros.never_a_formula("x")
    found = engine.fetch(f"SELECT {guarded} AS there, {macros.as_written(guarded)} AS back FROM t")
    assert (found["there"].tolist(), found["back"].tolist()) == (list(map(never_a_formula, cells)), cells)


def test_an_error_names_its_step(start):
    with pytest.raises(LinkspecError, match=r"step 1 \(count the pairs\)"):
        start().run(Step("count", "count the pairs", "FROM nowhere;"))


def test_a_job_spills_under_a_memory_limit_or_says_that_it_cannot(start):
    engine = start(memory_limit="80 MB", threads=1)
    engine.execute(
        "CREATE TABLE t AS SELECT i, hash(i) a, hash(i + 1) b, hash(i + 2) c FROM range(4000000) r(i)"
    )
    [spilled, *_] = engine.fetch("FROM duckdb_temporary_files()")["path"]
    private = os.path.dirname(os.path.dirname(spilled))
    assert os.stat(private).st_mode & 0o777 == 0o700
    with pytest.raises(LimitError, match="--memory-limit"):
        engine.fetch("SELECT len(list(i)) FROM range(100000000) r(i)")
    engine.close()
    assert not os.path.exists(private)


@pytest.mark.parametrize("options", [{"threads": 0}, {"memory_limit": "lots"}, {"memory_limit": "1kb"}])
def test_bad_resources(start, options):
    with pytest.raises(LinkspecError, match="fix: give"):
        start(**options)


@pytest.mark.parametrize("count", [1, 2])
def test_ctrl_c_stops_a_running_query(start, count):
    engine = start()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        engine.run_together([Step("endless", "wait", ENDLESS)] * count)

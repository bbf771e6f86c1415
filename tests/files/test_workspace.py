import subprocess
import sys
import tempfile

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkspec.errors import LinkspecError
from linkspec.jobs.small_table import read_rows
from linkspec.jobs.workspace import Workspace, check_spec

TEXT = "id,name,town\n1,Zoë,Hull\n"


def test_a_glob_reads_files_in_order_of_name_whatever_their_shape(load, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.csv").write_text(TEXT)
    (tmp_path / "in/2.csv").write_text("id,name,town\n2,Al,Ely\n")
    (tmp_path / "in/3.csv").write_text("id,town,name\n3,York,Bo\n")
    (tmp_path / "in/4.csv").write_bytes("Town;ID;Name;Age\nKöln;4;Jürgen;9\n".encode("cp1252"))
    pq.write_table(pa.table({"id": [5], "name": ["Di"], "town": ["Rye"]}), tmp_path / "in/5.parquet")
    loaded = load(path="in/*")
    assert (loaded.ids, loaded.column()) == (list("12345"), ["Zoë", "Al", "Bo", "Jürgen", "Di"])
    assert loaded.facts["files"] == 5
    (tmp_path / "in/6.csv").write_text("id,name\n6,Ed\n")
    with pytest.raises(LinkspecError, match=r"6\.csv has no column `town`"):
        load(path="in/*")


@pytest.mark.parametrize("path", ["it's here.csv", "p[1].csv", "p?.csv", "town=Ely/p.csv", "é {{ x }}.csv"])
def test_odd_paths(load, tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / "p1.csv").write_text("id,name,town\n9,Decoy,Ely\n")
    assert load(TEXT, path).rows == [["Zoë", "Hull"]]


def test_a_source_may_be_a_symbolic_link(load, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/blob").write_text(TEXT)
    (tmp_path / "people.csv").symlink_to("store/blob")
    assert load().ids == ["1"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("s3://bucket.invalid/p.csv", "URL"),
        ("nope.csv", "no file"),
        ("*.tsv", "no file matches"),
        (".", "folder"),
    ],
)
def test_paths_that_are_refused(load, path, message):
    with pytest.raises(LinkspecError, match=message):
        load(path=path)


def test_a_stand_in_path_starts_at_the_working_directory(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/new.csv").write_text(TEXT)
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert load(sources={"s": "new.csv"}).ids == ["1"]
    with pytest.raises(LinkspecError, match="no source called `t`; it has `s`"):
        load(TEXT, sources={"t": "new.csv"})


def test_the_steps_replay_from_the_output_folder_on_a_plain_connection(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text(TEXT)
    (tmp_path / "b.csv").write_bytes(b"id,name,secret\r\n2,Al,x\n")
    spec = tmp_path / "job.lk"
    spec.write_text('linkspec 1\nsource a "a.csv" id id\nsource b "b.csv"\nlink a, b\nfield name: name\n')
    out = tmp_path / "name=[x]'s" / "out"
    out.parent.mkdir()
    with Workspace(spec, out=out) as workspace:
        workspace.load(["a", "b"])
        workspace.load(["a"])
        workspace.publish()
    assert [path.name for path in (out / "inputs").iterdir()] == ["b.parquet"]
    assert pq.read_schema(out / "inputs/b.parquet").names == ["name"]
    steps = sorted((out / "sql").iterdir())
    assert [step.name for step in steps] == ["01_read_a.sql", "02_read_b.sql"]
    monkeypatch.chdir(out)
    with duckdb.connect() as plain:
        for step in steps:
            plain.execute(step.read_text())
        assert plain.execute("FROM raw_a UNION ALL FROM raw_b").fetchall() == [
            (1, "1", "Zoë"),
            (1, "1", "Al"),
        ]


def test_nothing_is_left_behind(load, write_spec, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    load(TEXT.encode("utf-16"))
    assert list(check_spec(write_spec()).sources) == ["s"]
    with pytest.raises(LinkspecError, match="repeats"):
        load(TEXT + "1,Al,Ely\n", out=tmp_path / "out" / "job")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["job.lk", "people.csv", "tmp"]


def test_csv_and_parquet_need_no_heavy_import(tmp_path):
    (tmp_path / "a.csv").write_text("name\nAl\n")
    pq.write_table(pa.table({"name": ["Al"]}), tmp_path / "b.parquet")
    script = """
import sys, numpy
from linkspec.jobs.workspace import Workspace
spec = 'linkspec 1\\nsource a "a.csv"\\nsource b "b.parquet"\\nlink a, b\\nfield name: name'
with Workspace(spec, out=None) as w:
    w.load(["a", "b"])
    w.engine.store("x.parquet", {"x": numpy.array(["a"])})
    w.engine.export("raw_a", "a", "csv")
print(sorted({"pandas", "pyarrow", "chardet"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


def test_a_clerks_copy_of_an_output_reads_with_the_csv_rule_undone(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_bytes("left_source;left_id;right_source;right_id;Label\r\na;'=1;b;'t;sí\r\n".encode("utf-16"))
    assert read_rows(path, lambda headings: {name.lower(): name for name in headings}) == [
        {"left_source": "a", "left_id": "=1", "right_source": "b", "right_id": "'t", "label": "sí"}
    ]

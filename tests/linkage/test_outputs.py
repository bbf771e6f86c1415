"""What a run writes, through the command line."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import chdir

import duckdb
import pyarrow.parquet as pq
import pytest

from linkspec.synthetic import Settings, write_dedupe, write_link
from tests.commands import printed
from tests.linkage.jobs import read_csv

BOUNDS = "errors {\n precision >= 99.6%\n lambda <= 2%\n}\n"


@pytest.fixture(scope="module", params=[write_link, write_dedupe])
def job(request, tmp_path_factory):
    """A spec, and the folder of its run."""
    spec = request.param(tmp_path_factory.mktemp("job"), Settings(records=2_000, error_rate=0.08))
    spec.write_text(spec.read_text("utf-8") + BOUNDS, "utf-8")
    printed("run", spec, "--out", spec.parent / "out")
    return spec, spec.parent / "out"


def summary_of(out):
    return json.loads((out / "summary.json").read_bytes())


def test_the_tables_agree_with_the_summary(job):
    summary, out = summary_of(job[1]), job[1]
    links, review, patterns, clusters = (
        read_csv(out / f"{name}.csv") for name in ("links", "review", "patterns", "clusters")
    )
    assert list(links[0])[:8] == [
        *("left_source", "left_id", "right_source", "right_id"),
        *("weight", "probability", "block", "given_name"),
    ]
    totals = [sum(int(row[column]) for row in patterns) for column in ("linked", "reviewed", "rejected")]
    assert totals == list(summary["decisions"].values())
    assert totals[:2] == [len(links), len(review)] and sum(totals) == summary["pairs"]["candidates"]
    false = sum(1 - float(row["probability"]) for row in links)
    assert false == pytest.approx(summary["expected"]["false_links"], rel=1e-4)
    records = Counter((row["source"], row["id"]) for row in clusters)
    assert set(records.values()) == {1}
    assert len(records) == sum(source["records"] for source in summary["records"].values())
    assert len({row["cluster_id"] for row in clusters}) == summary["clusters"]["count"]


def test_the_evaluation_against_the_files(job):
    spec, out = job
    person = {row["id"]: row["person"] for path in spec.parent.glob("*.csv") for row in read_csv(path)}
    links = read_csv(out / "links.csv")
    truth = summary_of(out)["evaluation"]
    assert truth["false_links"] == sum(person[row["left_id"]] != person[row["right_id"]] for row in links)
    assert truth["matches"] == sum(n * (n - 1) // 2 for n in Counter(person.values()).values())


def test_plain_duckdb_replays_the_sql(job):
    out = job[1]
    with chdir(out), duckdb.connect() as connection:
        for step in sorted((out / "sql").iterdir()):
            connection.execute(step.read_text("utf-8"))
        counts = connection.execute("SELECT pattern, pairs FROM pattern_counts").fetchall()
        links = connection.execute("SELECT left_id, right_id, probability FROM links").fetchall()
    assert sorted(counts) == sorted(
        (int(r["pattern"]), int(r["pairs"])) for r in read_csv(out / "patterns.csv")
    )
    assert links == [
        (r["left_id"], r["right_id"], float(r["probability"])) for r in read_csv(out / "links.csv")
    ]


@pytest.mark.parametrize("threads", [1, 5])
def test_equal_inputs_give_equal_bytes(job, threads):
    spec, out = job
    again = out.with_name(f"threads-{threads}")
    command = [sys.executable, "-m", "linkspec", "run", spec, "--out", again, "--threads", str(threads)]
    subprocess.run(
        command, env=os.environ | {"PYTHONHASHSEED": str(threads)}, check=True, capture_output=True
    )
    files = [
        path.relative_to(out) for path in out.rglob("*.*") if path.name not in ("run.log", ".linkspec.json")
    ]
    assert len(files) > 20
    assert [name for name in files if (out / name).read_bytes() != (again / name).read_bytes()] == []


def test_parquet_holds_the_same_links(job, tmp_path):
    printed("run", job[0], "--out", tmp_path, "--format", "parquet", "--no-report")
    assert pq.read_table(tmp_path / "links.parquet")["right_id"].to_pylist() == [
        row["right_id"] for row in read_csv(job[1] / "links.csv")
    ]
    assert not (tmp_path / "report.html").exists() and not list(tmp_path.glob("*.csv"))


def test_a_bound_that_is_missed_exits_1_with_the_results(job, tmp_path):
    spec = job[0].with_name("strict.lk")
    spec.write_text(job[0].read_text("utf-8").replace("lambda <= 2%", "omega <= 1e-6"), "utf-8")
    assert "NOT MET" in printed("run", spec, "--out", tmp_path, status=1)
    assert summary_of(tmp_path)["errors"]["omega"]["holds"] is False
    assert read_csv(tmp_path / "links.csv")


def test_compile_writes_the_steps_that_a_run_runs(job, tmp_path):
    spec, out = job
    assert "need a fitted --model" in printed("compile", spec, "--out", tmp_path / "plain")
    compiled = {path.name: path.read_bytes() for path in (tmp_path / "plain" / "sql").iterdir()}
    assert max(compiled).endswith("pattern_counts.sql")
    assert compiled == {name: (out / "sql" / name).read_bytes() for name in compiled}
    assert not (tmp_path / "plain" / "links.csv").exists()
    assert "decisions.sql" in printed(
        "compile", spec, "--out", tmp_path / "all", "--model", out / "model.yaml"
    )

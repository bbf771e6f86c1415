"""Whole jobs write the same on both engines."""

from pathlib import Path

import pytest

import linkspec
from linkspec.compiler import candidates
from linkspec.engines import spark_engine
from tests.spark.comparing import SMALL, assert_same

SPECS = Path(__file__).parents[2] / "specs"


def run_both(spec, spark, folder, **settings):
    linkspec.run(spec, out=folder / "duckdb", **settings)
    result = linkspec.run(spec, out=folder / "spark", spark=spark, **settings)
    assert_same(folder / "duckdb", folder / "spark")
    return result


@pytest.mark.parametrize(
    "name", ["fake", "febrl3", "febrl4", "essnet", "historical", "transactions", "survey"]
)
def test_public_specs(name, public_data, spark, tmp_path):
    run_both(public_data.parent / "specs" / f"{name}.lk", spark, tmp_path)


def test_a_link_that_feeds_a_fusion(spark, tmp_path):
    result = run_both(SPECS / "surveys_linked.lk", spark, tmp_path)
    assert result.fused.num_rows == 1500


def test_searched_blocks(spark, tmp_path):
    spec = SMALL.format(data=SPECS / "data").partition("block on")[0]
    assert run_both(spec, spark, tmp_path).summary["blocking"]["how"] == "searched"


def test_labels_passes_windows_and_lists_as_in_a_large_job(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "LARGE_JOB", 0)
    monkeypatch.setattr(spark_engine, "SMALL_JOB", 0)
    monkeypatch.setattr(spark_engine, "BROADCAST_CELLS", 5000)
    spec = SMALL.format(data=SPECS / "data").partition("block on")[0]
    spec += "accept on surname, birth_date\nblock on words(surname), birth_date within 400\n"
    first = linkspec.run(spec).links.slice(0, 2).to_pylist()
    rows = [f"census,{link['left_id']},register,{first[0]['right_id']}" for link in first]
    labels = tmp_path / "labels.csv"
    labels.write_text(
        f"left_source,left_id,right_source,right_id,label\n{rows[0]},non_match\n{rows[1]},match\n"
    )
    result = run_both(spec, spark, tmp_path, labels=labels)
    assert (result.summary["labels"]["matches"], result.summary["labels"]["non_matches"]) == (1, 1)
    explained = [
        str(linkspec.explain(tmp_path / engine, first[1]["left_id"], first[0]["right_id"]))
        for engine in ("duckdb", "spark")
    ]
    assert explained[0] == explained[1]


def test_the_executors_write_the_tables_and_the_sql_can_be_replayed(spark, tmp_path):
    spec, out = SMALL.format(data=SPECS / "data"), tmp_path / "out"
    expected = linkspec.run(spec)
    spark.range(3).createOrReplaceTempView("records")
    before = spark.conf.getAll, set(spark.sparkContext._jsc.getPersistentRDDs())
    linkspec.run(
        spec, spark=spark, out=out, format="parquet", tables_to=f"file:{tmp_path}/tables", tables=False
    )
    assert not (out / "links.parquet").exists()
    links = spark.read.parquet(f"{tmp_path}/tables/links").toArrow().sort_by("left_id")
    assert links.to_pylist() == expected.links.sort_by("left_id").to_pylist()

    # The caller's session is as it was.
    assert spark.table("records").count() == 3
    assert spark.conf.getAll == before[0] and set(spark.sparkContext._jsc.getPersistentRDDs()) <= before[1]

    replay = spark.newSession()
    for path in sorted((out / "sql").iterdir()):
        for statement in path.read_text().replace(".`inputs/", f".`{out}/inputs/").split(";\n")[:-1]:
            replay.sql(statement)
        if "pattern_counts" in path.name:
            break
    counts = [row.pairs for row in replay.table("pattern_counts").orderBy("pattern").collect()]
    assert counts == expected.patterns.sort_by("pattern")["pairs"].to_pylist()
    spark.catalog.clearCache()


def test_a_large_group_is_shared_among_tasks(engines):
    engine = engines[1]
    engine.session.conf.set("spark.sql.shuffle.partitions", 8)
    side = "(SELECT id AS rec, CASE WHEN id < 3000 THEN -1 ELSE id END AS key FROM range(5000))"
    join = engine.dialect.macros.block_join(side, side, ["key"])
    pairs = f"SELECT spark_partition_id() AS task FROM {join} l.key = r.key"
    tasks = engine.fetch(f"SELECT count(*) AS pairs FROM ({pairs}) GROUP BY task")
    assert tasks["pairs"].sum() == 3000**2 + 2000
    assert tasks["pairs"].max() < 3000**2 / 2

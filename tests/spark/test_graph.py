"""Shards on the executors add up to what one machine makes of the whole graph."""

import numpy as np
import pytest
from pyarrow import parquet

from linkspec.compiler.decisions import CLUSTERS_PATH, RIVALS_PATH
from linkspec.jobs import spark_graph
from linkspec.jobs.pair_graph import pair_graph
from linkspec.jobs.pair_shard import GraphShape
from linkspec.linkage.arrays import probability
from linkspec.linkage.evidence import Status
from linkspec.linkage.pairing import Pairing
from linkspec.linkage.rule import Rule

RECORDS = 600  # in each source
LOG_ODDS = np.linspace(-30, 20, 101)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(spark_graph, "SHARD_PAIRS", 500)
    monkeypatch.setattr(spark_graph, "PART_EDGES", 1000)


def random_pairs(shape, weak):
    """Families of rivals, and pairs with odds in the range `weak` that tie all the families together."""
    rng, rows = np.random.default_rng(1), {}
    for s, t in shape.pairing.scopes:
        for left in range(RECORDS):
            near = [(left, 5, 20), *((left // 4 * 4 + step, -10, 10) for step in rng.integers(4, size=1))]
            for right, low, high in [
                *near[rng.integers(2) :],
                *((far, *weak) for far in rng.integers(RECORDS, size=2)),
            ]:
                ends = sorted([s * RECORDS + left, t * RECORDS + right])
                if ends[0] != ends[1]:
                    rows[tuple(ends)] = np.searchsorted(LOG_ODDS, rng.uniform(low, high))
    left, right = np.array(list(rows), np.int32).T
    columns = {"l": left, "r": right, "pattern": np.array(list(rows.values()), np.int32)}
    columns["block"] = np.where(rng.random(len(rows)) < 0.02, 1, 2).astype(np.int8)
    if shape.labels:
        columns["label"] = rng.choice([-1, 0, 1], len(rows), p=[0.01, 0.98, 0.01]).astype(np.int8)
    return columns


def work(engine, shape, pairs, rule):
    records = np.arange(sum(shape.records), dtype=np.int32)
    fingerprints = {"rec": records, "fingerprint": records * np.int64(48271) % 65537}
    for name, columns in (("pairs", pairs), ("fingerprints", fingerprints)):
        engine.store(f"{name}.parquet", columns)
        engine.execute(engine.dialect.render("engine/file_view", table=name, path=f"{name}.parquet"))
    graph = pair_graph(engine, shape)
    cells = graph.cells(LOG_ODDS, np.arange(20, 101))
    ledger = graph.ledger(LOG_ODDS, np.bincount(pairs["pattern"], minlength=len(LOG_ODDS)).astype(float))
    graph.store_rivals(rule)
    counts = graph.store_clusters(rule, 0.9)
    files = [parquet.read_table(engine.folder / path).to_pydict() for path in (RIVALS_PATH, CLUSTERS_PATH)]
    return {**vars(cells), "scarcity": graph.scarcity}, vars(ledger), vars(counts), *files


@pytest.mark.parametrize(
    ("sources", "within", "cardinality", "marks", "reject"),
    [
        ("ab", (), "one-to-one", True, -3),
        ("abc", (0,), "one-to-one", False, -3),
        ("ab", (), "many-to-one", False, -25),
        ("a", (0,), "many-to-many", True, -3),
    ],
)
def test_shards_give_the_same(engines, sources, within, cardinality, marks, reject):
    shape = GraphShape(
        Pairing(tuple(sources), within, cardinality), (RECORDS,) * len(sources), int(marks), marks, True
    )
    pairs = random_pairs(shape, weak=(-30, -22))
    whole, shards = (work(engine, shape, pairs, Rule(1, reject, True)) for engine in engines)
    assert len(whole[3]["l"]) > 400 and len(whole[4]["rec"]) > 100
    for expected, found in zip(whole, shards, strict=True):
        assert list(found) == list(expected)
        for name in expected:
            assert found[name] == pytest.approx(expected[name], rel=1e-9, abs=1e-9), name


def test_a_giant_component_of_weak_pairs_is_cut(engines, monkeypatch):
    monkeypatch.setattr(spark_graph, "LARGEST_COMPONENT", 200)
    shape = GraphShape(Pairing(("a", "b"), (), "one-to-one"), (RECORDS, RECORDS), 0, False, False)
    pairs, sizes = random_pairs(shape, weak=(-12, -9)), []
    run = spark_graph.SparkGraph._run

    def measured(graph, task, rows):
        sizes.append([size for _, size in rows.where("shard = l_home").groupBy("shard").count().collect()])
        return run(graph, task, rows)

    monkeypatch.setattr(spark_graph.SparkGraph, "_run", measured)
    whole, shards = (work(engine, shape, pairs, Rule(0, -3, True)) for engine in engines)
    assert max(sizes[-1]) < len(pairs["l"]) / 3 and sum(sizes[-1]) == len(pairs["l"])

    def chances(rivals):
        odds = LOG_ODDS[rivals["pattern"]] + rivals["shift"]
        can_link = np.array(rivals["status"]) == Status.OPEN
        return dict(zip(zip(rivals["l"], rivals["r"], strict=True), probability(odds), strict=True)), can_link

    (exact, _), (cut, can_link) = chances(whole[3]), chances(shards[3])
    assert max(abs(exact.get(pair, 0) - cut.get(pair, 0)) for pair in exact | cut) < 0.005
    for end in "lr":
        assert len(set(np.array(shards[3][end])[can_link])) == can_link.sum()
    assert shards[4] == whole[4]

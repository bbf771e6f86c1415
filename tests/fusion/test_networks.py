from itertools import permutations
from urllib.parse import unquote

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from linkspec.fusion.data import Sample, Variable
from linkspec.fusion.scores import Score
from linkspec.fusion.search import Climber
from tests.fusion.known import cells, distance, fuse, shares, wide_files


def arcs(result):
    return {(arc["from"], arc["to"]) for arc in result.summary["fusion"]["arcs"]}


def neighbours(result):
    return {"".join(sorted(arc)) for arc in arcs(result) if not set(arc) & {"y", "z"}}


def noisy(values, random):
    return np.where(random.random(len(values)) < 0.3, 1 - values, values)


@pytest.mark.parametrize(
    ("join", "expected"),
    [
        ("pooled", {"pq", "rs", "tu"}),
        ("union", {"pq", "rs", "tu"}),
        ("intersection", {"pq"}),
        ("average", {"pq", "rs", "tu"}),
    ],
)
def test_each_join_keeps_the_arcs_that_it_should(join, expected, random):
    # p and q go together in both files; r and s in the first alone; t and u in the second alone.
    a, b = (pd.DataFrame(random.integers(2, size=(3_000, 6)), columns=list("pqrstu")) for _ in "ab")
    a = a.assign(q=noisy(a.p, random), s=noisy(a.r, random), y=noisy(a.p, random))
    b = b.assign(q=noisy(b.p, random), u=noisy(b.t, random), z=noisy(b.p, random))
    result = fuse({"a": a, "b": b}, f"join {join}")
    assert neighbours(result) & {"pq", "rs", "tu"} == expected
    assert {("p", "y"), ("p", "z")} <= arcs(result)
    assert not [arc for arc in arcs(result) if arc[0] in "yz"]


def test_a_union_drops_the_arc_that_would_close_a_cycle(random):
    # p is the sum of q and r in one file, and q that of p and r in the other.
    a, b = (pd.DataFrame(random.integers(3, size=(3_000, 3)), columns=list("pqr")) for _ in "ab")
    frames = {"a": a.assign(p=(a.q + a.r + 1) // 2), "b": b.assign(q=(b.p + b.r + 1) // 2)}
    result = fuse(frames, "join union")
    part = result.summary["fusion"]
    offered = {tuple(arc) for found in part["arcs_by_source"].values() for arc in found}
    assert part["arcs_dropped"]
    assert arcs(result) == offered - set(map(tuple, part["arcs_dropped"]))
    assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs(result)))


@pytest.mark.parametrize("how", ["join pooled", "join intersection", "join average", "structure saturated"])
def test_required_and_forbidden_arcs(how, random):
    p, q = random.integers(2, size=(2, 2_000))
    frame = pd.DataFrame({"p": p, "q": q})
    frames = {"a": frame.assign(y=noisy(p, random)), "b": frame.assign(z=noisy(p, random))}
    found = arcs(fuse(frames, how, "require q -> p", "require q -> z", "forbid p -> y"))
    assert {("q", "p"), ("q", "z"), ("p", "z")} <= found
    assert ("p", "y") not in found


def test_the_climber_has_pgmpys_own_moves(random):
    ones, nodes = np.ones(500), range(6)
    sample = Sample("", dict(enumerate(random.integers(2, size=(6, 500)))), ones, ones, ones, ones)
    score = Score(sample, [Variable(str(v), None, ("0", "1")) for v in nodes])
    for _ in range(20):
        order = random.permutation(6).tolist()
        edges = [(u, v) for u, v in permutations(nodes, 2) if order[u] < order[v] and random.random() < 0.5]
        graph = DAG(edges)
        graph.add_nodes_from(nodes)
        forbidden = {arc for arc in permutations(nodes, 2) if random.random() < 0.2} - set(edges)
        moves = []
        for search in (Climber(), HillClimbSearch()):
            search.variables_ = list(nodes)
            knowledge = {"forbidden_edges": forbidden, "required_edges": set(edges[:1])}
            moves.append(
                dict(search._legal_operations_dag(graph, score, tabu_list=[], max_indegree=6, **knowledge))
            )
        assert moves[0] == pytest.approx(moves[1])


def test_a_thinned_file_counts_for_no_more_than_its_cells(random):
    rows = random.integers(1, 6, 50_000) * 1.0
    thinned = Sample("", {0: np.arange(len(rows))}, rows, rows, rows, rows).thinned(5_000)
    assert thinned.weight.sum() == pytest.approx(rows.sum())
    assert thinned.effective_size == pytest.approx(5_000)


def test_pgmpy_reads_the_network_back_and_gives_the_same_table(tmp_path, random):
    labels = np.array(["(0,10]", "table 2; {é}", "default", "100%", "// a|b"])
    frames = {name: frame.map(labels.__getitem__) for name, frame in wide_files(2_000, random, 4, 2).items()}
    frames["b"] = frames["b"].rename(columns={"z1": "job (main), 2020"})
    fields = ["y1", "x2", "job (main), 2020"]
    result = fuse(frames, "table y1, x2, `job (main), 2020`", out=tmp_path / "out")
    network = BIFReader(str(tmp_path / "out" / "network.bif")).get_model()
    assert network.check_model()
    assert {tuple(map(unquote, arc)) for arc in network.edges} == arcs(result)
    factor = VariableElimination(network).query([v for v in network if unquote(v) in fields])
    (table,) = result.tables.values()
    for row in table.to_pylist():
        at = [list(map(unquote, factor.state_names[v])).index(row[unquote(v)]) for v in factor.variables]
        assert row["probability"] == pytest.approx(factor.values[tuple(at)], abs=1e-9)


@pytest.mark.parametrize("pool", ["weight", "size"])
def test_the_fit_is_weighted_maximum_likelihood(pool, random):
    def file(rows, own):
        x = random.integers(3, size=rows)
        return pd.DataFrame({"x": x, own: random.binomial(1, 0.2 + 0.3 * x), "w": random.random(rows) + x})

    def table(frame, own):
        return pd.crosstab(frame["x"], frame[own], frame["w"], aggfunc="sum").to_numpy()

    a, b = file(300, "y"), file(900, "z").eval("w = w / 3")
    result = fuse(
        {"a": a, "b": b}, f"pool by {pool}", "table x, y, z", options=dict.fromkeys("ab", "weight w")
    )
    first, second = table(a, "y"), table(b, "z")
    factors = [1 if pool == "weight" else frame.w.sum() / (frame.w**2).sum() for frame in (a, b)]
    x = factors[0] * first.sum(axis=1) + factors[1] * second.sum(axis=1)
    expected = np.einsum("x,xy,xz->xyz", x / x.sum() / first.sum(axis=1) / second.sum(axis=1), first, second)
    assert cells(result, "xyz", (3, 2, 2)) == pytest.approx(expected, abs=1e-12)


def test_non_response_that_depends_on_another_answer_leaves_no_bias(random):
    x = random.integers(2, size=8_000)
    full = pd.DataFrame({"x": x, "y": np.where(random.random(len(x)) < 0.15, 1 - x, x)})
    a = full.assign(x=full.x.astype("Int64").mask((full.y == 1) & (random.random(len(x)) < 0.7)))
    result = fuse({"a": a, "b": full[["x"]][:200]}, "table x, y", "impute into a")
    truth = shares(full, "xy", (2, 2))
    assert distance(shares(a.dropna(), "xy", (2, 2)), truth) > 0.2
    assert distance(cells(result, "xy", (2, 2)), truth) < 0.02
    assert distance(shares(result.fused.to_pandas(), "xy", (2, 2)), truth) < 0.02


def test_three_files(random):
    def file(own):
        x = random.integers(2, size=1_000)
        return pd.DataFrame({"x": x, own: np.where(random.random(len(x)) < 0.1, 1 - x, x)})

    frames = {"a": file("y"), "b": file("z"), "d": file("v")}
    result = fuse(frames, "table y, z, v", "impute into d, a")
    x = shares(pd.concat(frames.values()), "x", 2)
    y, z, v = (pd.crosstab(f["x"], f.iloc[:, 1], normalize="index").to_numpy() for f in frames.values())
    y, z, v = y[:, :, None, None], z[:, None, :, None], v[:, None, None, :]
    for column, given_x in (
        ("probability", y * z * v),
        ("lower", np.maximum(y + z + v - 2, 0)),
        ("upper", np.minimum(np.minimum(y, z), v)),
    ):
        assert cells(result, "yzv", (2, 2, 2), column) == pytest.approx(np.tensordot(x, given_x, 1))
    fused = result.fused.to_pandas()
    assert fused["source"].tolist() == ["d"] * 1_000 + ["a"] * 1_000
    assert distance(shares(fused, "yzv", (2, 2, 2)), cells(result, "yzv", (2, 2, 2))) < 0.05

"""The speed benchmark's scores, against brute force."""

import json
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from tests.benchmarks.speed import without_truth
from tests.benchmarks.speed_cases import CASES
from tests.benchmarks.speed_scoring import best_cut, growing_components, score_linkspec


@pytest.mark.parametrize("seed", range(5))
def test_growing_components_counts_the_pairs_at_every_threshold(seed):
    rng = np.random.default_rng(seed)
    entity = dict(enumerate(rng.integers(4, size=20).tolist()))
    edges = rng.integers(20, size=(25, 2)).tolist()
    graph = np.zeros((20, 20))
    for edge, totals in zip(edges, np.cumsum(growing_components(edges, entity), axis=0), strict=True):
        graph[tuple(edge)] = 1
        label = connected_components(graph, directed=False)[1]
        found = [entity[a] == entity[b] for a, b in combinations(entity, 2) if label[a] == label[b]]
        assert totals.tolist() == [len(found), sum(found)]


def test_the_best_cut_has_the_best_f1():
    assert best_cut([2, 9, 30], [2, 8, 10], 11) == {"f1": 0.8, "false": 1, "missed": 3}


def test_linkspec_is_scored_on_links_or_on_clusters(tmp_path):
    files = {
        "summary.json": json.dumps({"pairs": {"candidates": 7}}),
        "a.csv": "id,person\n1,p\n2,q\n3,r",
        "b.csv": "id,person\n1,r\n2,p\n3,q",
        "links.csv": "left_source,left_id,right_source,right_id\na,1,b,2\na,2,b,1",
        "people.csv": "id,person\n1,p\n2,p\n3,q\n4,q",
        "clusters.csv": "source,id,cluster_id\npeople,1,x\npeople,2,x\npeople,3,x\npeople,4,y",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    scores = [score_linkspec(CASES[name], tmp_path, tmp_path) for name in ("households-2k", "duplicates-1m")]
    assert scores == [
        {"pairs": 7, "f1": 0.4, "false": 1, "missed": 2},
        {"pairs": 7, "f1": 0.4, "false": 2, "missed": 1},
    ]


def test_the_timed_spec_declares_no_truth():
    spec = 'source a "a.csv"  id n  truth split(n, "-", 2)\ndedupe a\n'
    assert without_truth(spec) == 'source a "a.csv"  id n\ndedupe a\n'

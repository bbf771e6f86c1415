"""Pairwise accuracy, of clusters for dedupe and of links otherwise, scored outside the timed processes."""

import json
import logging
from collections import Counter

import duckdb
import numpy as np

from tests.benchmarks.speed_cases import read


def entities(case, data):
    """Each record's true entity, by source and id."""
    connection = duckdb.connect()
    return {
        source: dict(
            read(connection, data / file).project(f"{case.id}::TEXT, ({case.truth})::TEXT").fetchall()
        )
        for source, file in case.files.items()
    }


def pairs_within(groups):
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())


def true_pairs(truth):
    if len(truth) == 1:
        return pairs_within(*(source.values() for source in truth.values()))
    left, right = (Counter(source.values()) for source in truth.values())
    return sum(size * right[entity] for entity, size in left.items())


def best_cut(found, correct, matches):
    """Of several cuts, each of which finds so many pairs and so many correctly, the one with the best F1."""
    found, correct = np.atleast_1d(found), np.atleast_1d(correct)
    f1 = 2 * correct / (found + matches)
    best = f1.argmax()
    return {
        "f1": float(f1[best]),
        "false": int(found[best] - correct[best]),
        "missed": int(matches - correct[best]),
    }


def score_linkspec(case, data, out):
    truth = entities(case, data)
    table = read(duckdb.connect(), out / ("clusters.csv" if case.is_dedupe else "links.csv"))
    if case.is_dedupe:
        rows = table.project("source, id, cluster_id").fetchall()
        found = pairs_within(cluster for _, _, cluster in rows)
        correct = pairs_within((cluster, truth[source][id]) for source, id, cluster in rows)
    else:
        rows = table.project("left_source, left_id, right_source, right_id").fetchall()
        found, correct = len(rows), sum(truth[a][left] == truth[b][right] for a, left, b, right in rows)
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    return {"pairs": summary["pairs"]["candidates"], **best_cut(found, correct, true_pairs(truth))}


def score_splink(case, data, out):
    """Score every candidate again with the saved model, and take the threshold that the truth favours."""
    from splink import Linker

    from tests.benchmarks.speed_splink import register

    truth = entities(case, data)
    matches = true_pairs(truth)
    linker = Linker(register(case, data), out / "model.json", log_level=logging.ERROR)
    scored = linker.inference.predict()
    pairs = scored.as_duckdbpyrelation()
    if case.is_dedupe:
        edges = pairs.project("match_weight, unique_id_l::TEXT, unique_id_r::TEXT").order("1 DESC").fetchall()
        steps = growing_components([edge[1:] for edge in edges], *truth.values())
    else:
        edges = _one_to_one(linker, scored, list(case.files), 3 * matches)
        steps = [(1, truth[a][left] == truth[b][right]) for _, a, left, b, right in edges]
    # A threshold cannot part pairs of equal weight.
    cuts = np.flatnonzero(np.diff([edge[0] for edge in edges], append=np.inf))
    found, correct = np.cumsum(steps, axis=0)[cuts].T
    return {"pairs": len(pairs), **best_cut(found, correct, matches)}


def growing_components(edges, entity):
    """The pairs, and the true pairs, that each edge in turn adds to the connected components."""
    component = {id: [id] for id in entity}
    makeup = {id: Counter([entity[id]]) for id in entity}
    steps = []
    for left, right in edges:
        small, large = sorted((component[left], component[right]), key=len)
        if small is large:
            steps.append((0, 0))
            continue
        joining, present = makeup.pop(small[0]), makeup[large[0]]
        steps.append((len(small) * len(large), sum(size * present[each] for each, size in joining.items())))
        present.update(joining)
        large += small
        component.update(dict.fromkeys(small, large))
    return steps


def _one_to_one(linker, scored, sources, most):
    """The links that Splink's one-to-one clustering keeps of the best `most` pairs, best first.

    It takes the best links first, so a higher threshold keeps the head of this list.
    """
    best = scored.query_sql(f"SELECT * FROM {{this}} ORDER BY match_weight DESC LIMIT {most}")
    clusters = linker.clustering.cluster_using_single_best_links(best, sources, threshold_match_probability=0)
    kept = best.query_sql(
        f"""
        SELECT match_weight, source_dataset_l, unique_id_l::TEXT l, source_dataset_r, unique_id_r::TEXT r
        FROM {{this}}
        JOIN {clusters.physical_name} a ON a.source_dataset = source_dataset_l AND a.unique_id = unique_id_l
        JOIN {clusters.physical_name} b ON b.source_dataset = source_dataset_r AND b.unique_id = unique_id_r
        WHERE a.cluster_id = b.cluster_id
        """
    )
    return kept.as_duckdbpyrelation().order("match_weight DESC").fetchall()

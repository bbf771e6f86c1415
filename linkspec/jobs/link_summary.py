"""The linkage's part of summary.json."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from linkspec.compiler.design import Design
from linkspec.jobs import model_file
from linkspec.jobs.link_fit import Fitted
from linkspec.jobs.link_records import Records
from linkspec.jobs.workspace import Workspace
from linkspec.linkage.arrays import probability
from linkspec.linkage.clusters import ClusterCounts
from linkspec.linkage.estimates import estimate, judge
from linkspec.linkage.evidence import Status
from linkspec.linkage.rule import Decision, Rule


def summarise(
    workspace: Workspace,
    design: Design,
    records: Records,
    fitted: Fitted,
    rule: Rule,
    clusters: ClusterCounts,
) -> dict[str, Any]:
    spec, evidence, model, candidates = design.spec, fitted.evidence, fitted.fit.model, fitted.candidates
    pairs, decisions = (
        candidates.matches + candidates.others,
        rule.decide(candidates.log_odds, candidates.status),
    )

    def count(rows: np.ndarray) -> int:
        return round(float(pairs[rows].sum()))

    links, review = count(decisions == Decision.LINK), count(decisions == Decision.REVIEW)
    compared = int(evidence.candidates.pairs.sum())
    estimates = estimate(fitted.ledger, fitted.fit.doubt, evidence.pairs, rule)
    # Labelled matches can be disputed too.
    accepted = np.isin(candidates.status, [Status.ACCEPTED, Status.DISPUTED]) & bool(spec.accepts)
    matches = estimates.counts["matches"].value
    false_pairs = max(clusters.false_pairs, clusters.pairs - matches)
    return {
        "job": {
            "kind": "link" if spec.link else "dedupe",
            "sources": list(records.pairing.sources),
            "cardinality": records.pairing.cardinality,
        },
        "records": {name: _source(workspace, records, s) for s, name in enumerate(records.pairing.sources)},
        "pairs": {"total": evidence.pairs, "candidates": compared},
        "decisions": {"link": links, "review": review, "non_link": compared - links - review},
        "expected": {name: amount.value for name, amount in estimates.counts.items()},
        "intervals": {name: [amount.low, amount.high] for name, amount in estimates.counts.items()},
        "errors": judge(
            estimates, spec.bounds, spec.choose.method if spec.choose else None, review, compared
        ),
        "rule": {"link": _cut(rule.link), "reject": _cut(rule.reject)},
        "blocks": [{"name": block.name, "keys": [key.text for key in block.keys]} for block in spec.blocks],
        "accepted": {
            "pairs": count(accepted),
            "doubted": count(accepted & (candidates.log_odds < 0)),
            "disputed": count(accepted & (candidates.status == Status.DISPUTED)),
        },
        "clusters": {
            "count": sum(clusters.sizes.values()),
            "sizes": {str(size): number for size, number in clusters.sizes.items()},
            "pairs": clusters.pairs,
            "pairs_added": clusters.pairs - clusters.links_kept,
            "links_dropped": links - clusters.links_kept,
            "expected_false_pairs": false_pairs,
            "expected_missed_pairs": max(matches - clusters.pairs + false_pairs, 0.0),
        },
        "fit": {
            "p": model.p,
            "iterations": fitted.fit.iterations,
            "converged": fitted.fit.converged,
            "comparisons": model_file.comparisons(model),
            "dependences": model_file.dependences(model),
        },
    }


def _cut(bits: float) -> dict[str, float | None]:
    return {
        "log_odds": round(bits, 6) + 0.0 if math.isfinite(bits) else None,
        "probability": round(float(probability(bits)), 9),
    }


def _source(workspace: Workspace, records: Records, s: int) -> dict[str, Any]:
    kept = records.counts[s]
    return {
        "records": kept,
        "left_out": workspace.inputs[records.pairing.sources[s]]["rows"] - kept,
        "missing": {name: kept - records.present(name)[s] for name in records.bands},
        "invalid": {name: counts[s] for name, counts in records.unreadable.items()},
    }

"""The numbers behind a linkage's charts that summary.json does not hold."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linkspec.compiler.design import Design
from linkspec.compiler.records import linked_fields
from linkspec.jobs.link_fit import Fitted
from linkspec.jobs.link_records import Records
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Spec
from linkspec.linkage.arrays import TINY, Floats, Ints
from linkspec.linkage.estimates import estimate
from linkspec.linkage.ledger import TOLERANCE, Ledger
from linkspec.linkage.region import Region
from linkspec.linkage.rule import Decision, Rule
from linkspec.linkage.uncertainty import Doubt
from linkspec.report.privacy import FEWEST_RECORDS, MOST_LABELS, may_show

_BARS = 60
_REACH = 14  # bits either side of even odds over which cuts are tried
_MOST_PATTERNS = 250
_FEWEST_PAIRS = 5


def linkage_figures(
    workspace: Workspace, design: Design, records: Records, fitted: Fitted, rule: Rule
) -> dict[str, Any]:
    """Call it once the pairs are decided. Odds and cuts are in bits; odds less `prior` are a weight."""
    spec, engine, model = design.spec, workspace.engine, fitted.fit.model
    categories = [name for name in linked_fields(spec) if spec.fields[name].type == "category"]
    limits = {"most_labels": MOST_LABELS, "fewest_records": FEWEST_RECORDS}
    engine.run(engine.dialect.step("report/figures", "count for the report", fields=categories, **limits))
    groups = engine.rows("link_rates", "source", "kind", "shown") if categories else []
    found = engine.read("matches_by_pattern", "pattern")
    region = Region(model.states, fitted.evidence.scheme)
    return {
        "prior": math.log2(max(model.p, TINY) / max(1 - model.p, TINY)),
        "rivals": records.pairing.constrained,
        "histogram": histogram(fitted.candidates, rule),
        **trade_offs(fitted.ledger, fitted.evidence.pairs, rule),
        "patterns": _pattern_fit(fitted, region),
        "agreements": _agreements(fitted, region, found["pattern"], found["matches"]),
        "link_rates": {name: _link_rates(spec, name, groups) for name in categories},
    }


def histogram(candidates: Ledger, rule: Rule) -> dict[str, Any]:
    """Candidate pairs by odds and decision. Each cut is the edge of a bar, unless they are very close."""
    if not len(candidates.log_odds):
        return {"edges": [], "pairs": {}}
    odds = candidates.log_odds
    width = max(math.ceil(2 * float(np.ptp(odds)) / _BARS) / 2, 0.5)
    if width / 2 < (between := rule.link - rule.reject) < math.inf:
        width = between / round(between / width)
    origin = next(cut for cut in (rule.link, rule.reject, 0.0) if math.isfinite(cut))
    bars = np.floor((odds - origin) / width).astype(int)
    first, count = bars.min(), int(np.ptp(bars)) + 1
    decisions, pairs = rule.decide(odds, candidates.status), candidates.matches + candidates.others
    return {
        "edges": (origin + width * (first + np.arange(count + 1))).tolist(),
        "pairs": {
            decision.name.lower(): np.rint(np.bincount(bars - first, pairs * (decisions == decision), count))
            .astype(int)
            .tolist()
            for decision in Decision
        },
    }


def trade_offs(ledger: Ledger, pairs: float, rule: Rule) -> dict[str, Any]:
    """What other rules would do: single `cuts` at each odds, and `reviews` of each width about evens."""
    coarse = _by_whole_bits(ledger)

    def outcome(link: int, reject: int, reviews: bool) -> dict[str, float]:
        other = replace(rule, link=link - TOLERANCE, reject=reject - TOLERANCE, reviews=reviews)
        counts = estimate(coarse, Doubt(), pairs, other).counts
        decisions = other.decide(coarse.log_odds, coarse.status)
        sizes = np.bincount(decisions, (coarse.matches + coarse.others) * coarse.inside, len(Decision))
        return {
            "bits": link,
            "links": float(sizes[Decision.LINK]),
            "review": float(sizes[Decision.REVIEW]),
            "false_links": counts["false_links"].value,
            "missed_links": counts["missed_links"].value,
        }

    return {
        "cuts": [outcome(bits, bits, rule.reviews) for bits in range(-_REACH, _REACH + 1)],
        "reviews": [outcome(bits, -bits, bits > 0) for bits in range(_REACH + 1)],
    }


def _by_whole_bits(ledger: Ledger) -> Ledger:
    """A few rows that give the same expected numbers at any cut on a whole bit within reach."""
    bits = np.floor(np.clip(ledger.log_odds + TOLERANCE, -_REACH - 1, _REACH)).astype(np.intp)
    key = (ledger.status * 2 + ledger.inside) * 4 * _REACH + bits
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    return replace(
        ledger[first],
        log_odds=bits[first].astype(float),
        matches=np.bincount(group, ledger.matches).astype(float),
        others=np.bincount(group, ledger.others).astype(float),
    )


def _pattern_fit(fitted: Fitted, region: Region) -> list[dict[str, Any]]:
    """The commonest patterns: how many pairs have each, and how many the model expects."""
    model, observed = fitted.fit.model, fitted.evidence.candidates.pairs
    common = np.flatnonzero(observed >= _FEWEST_PAIRS)
    common = common[region.contains(fitted.patterns[common])]
    likely = fitted.log_odds[common] >= 0
    # Non-matches outnumber matches, and would crowd them out.
    kept = np.concatenate(
        [
            rows[np.argsort(-observed[rows], kind="stable")[:_MOST_PATTERNS]]
            for rows in (common[likely], common[~likely])
        ]
    )
    if not len(kept):
        return []
    patterns = fitted.patterns[kept]
    m, u = np.exp2(model.match.log_density(patterns)), np.exp2(model.log_u(patterns))
    expected = fitted.evidence.pairs * (model.p * m + (1 - model.p) * u)
    return [
        {"observed": seen, "expected": due, "likely": odds >= 0}
        for seen, due, odds in zip(
            observed[kept].tolist(), expected.tolist(), fitted.log_odds[kept].tolist(), strict=True
        )
    ]


def _agreements(fitted: Fitted, region: Region, patterns: Ints, matches: Floats) -> dict[str, list[float]]:
    """Matches inside the blocks, by how many comparisons are at their first level.

    The fit reproduces each field's own shares; this shows whether it also has them erring together.
    """
    model, spread = fitted.fit.model, fitted.spread
    compared = [c for c, states in enumerate(model.states) if states.component.role == "comparison"]

    def tally(states: Ints, weights: Floats) -> list[float]:
        agreeing = np.zeros(len(states), np.intp)
        for c in compared:
            agreeing += (model.states[c].level == 1)[states[:, c]]
        return np.bincount(agreeing, weights, len(compared) + 1).astype(float).tolist()

    inside = spread.m * region.contains(spread.patterns)
    return {
        "observed": tally(fitted.patterns[patterns], matches),
        "expected": tally(spread.patterns, inside * model.p * fitted.evidence.pairs),
    }


def _link_rates(spec: Spec, field: str, groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Groups whose labels may not be shown are pooled."""
    own = [group for group in groups if group["field"] == field]
    named = may_show(spec, field, {group["shown"] for group in own} - {None})
    pooled: dict[tuple[Any, ...], dict[str, Any]] = {}
    for group in own:
        source, label = spec.linked_sources[group["source"]], group["shown"] if named else None
        empty = {"source": source, "kind": group["kind"], "label": label, "records": 0, "linked": 0}
        pool = pooled.setdefault((source, group["kind"], label), empty)
        pool["records"] += group["records"]
        pool["linked"] += group["linked"]
    return list(pooled.values())

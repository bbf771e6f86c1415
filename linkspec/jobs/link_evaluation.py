"""How a result compares with the declared truth. Nothing here feeds back."""

from __future__ import annotations

from typing import Any

from linkspec.compiler import candidates, decisions
from linkspec.compiler.design import Design
from linkspec.engines.base import Engine
from linkspec.jobs.link_fit import Fitted
from linkspec.jobs.link_patterns import as_counts
from linkspec.linkage.rule import Rule


def _scores(found: int, right: int, matches: int) -> dict[str, Any]:
    return {
        "precision": right / found if found else 1.0,
        "recall": right / matches if matches else 1.0,
        "f1": 2 * right / (found + matches) if found + matches else 1.0,
    }


def evaluate(engine: Engine, design: Design, fitted: Fitted, rule: Rule, most_pairs: int) -> dict[str, Any]:
    counting, listing = decisions.evaluation_steps(engine.dialect, design)
    engine.run(counting)
    totals, rows = engine.rows("truth_counts")[0], engine.rows("truth_by_odds", "bits", "decision")

    def total(column: str, decision: str) -> int:
        return sum(row[column] for row in rows if row["decision"] == decision)

    matches, links, right = totals["matches"], total("pairs", "link"), total("matches", "link")
    missed, lost = matches - right - total("matches", "review"), matches - totals["candidate_matches"]
    wanted = None
    if lost <= most_pairs:
        engine.run(listing)
        engine.run(
            candidates.compare_step(
                engine.dialect, design, ["lost_pairs"], "lost_compared", "compare the lost pairs"
            )
        )
        table = engine.fetch(engine.dialect.render("linkage/lost_counts", words=design.layout.words))
        counts, model = as_counts(design.layout, table), fitted.fit.model
        odds = model.log_odds(model.index(counts.codes)) + fitted.lone_shift
        wanted = int(counts.pairs[odds >= rule.reject].sum())

    by_odds: dict[int, dict[str, int]] = {}
    for row in rows:
        cell = by_odds.setdefault(row["bits"], {"bits": row["bits"], "pairs": 0, "matches": 0})
        cell["pairs"] += row["pairs"]
        cell["matches"] += row["matches"]
    return {
        "matches": matches,
        "false_links": links - right,
        "missed_links": missed,
        "missed_by_blocking": lost,
        "matches_in_review": total("matches", "review"),
        **_scores(links, right, matches),
        "recall_with_review": 1 - missed / matches if matches else 1.0,
        "mu": (links - right) / max(fitted.evidence.pairs - matches, 1),
        "lambda": None if wanted is None else (missed - wanted) / max(matches, 1),
        "omega": None if wanted is None else wanted / max(matches, 1),
        "clusters": {
            "false_pairs": totals["clustered"] - totals["clustered_matches"],
            "missed_pairs": matches - totals["clustered_matches"],
            **_scores(totals["clustered"], totals["clustered_matches"], matches),
        },
        "by_odds": list(by_odds.values()),
    }

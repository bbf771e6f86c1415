"""The steps that weigh patterns under a fitted model, decide pairs, and lay out the results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from linkspec.compiler.design import Design
from linkspec.compiler.records import has_truth
from linkspec.compiler.steps import Dialect, Step
from linkspec.linkage.arrays import TINY, Ints
from linkspec.linkage.evidence import Status
from linkspec.linkage.model import Model
from linkspec.linkage.rule import SETTLED, Rule

RIVALS_PATH = "fitted/rivals.parquet"
CLUSTERS_PATH = "fitted/clusters.parquet"
# Pairs with lower odds than this, in bits, are kept only if the rule wants them.
KEPT_ODDS = -10.0
_TAKEN = {"left_source", "left_id", "right_source", "right_id", "weight", "probability", "block"}
_TAKEN |= {"pattern", "pairs", "linked", "reviewed", "rejected", "detail"}


def level_columns(design: Design) -> dict[str, str]:
    """The heading of each comparison in the outputs: its field's name, unless another column has that."""
    taken, headings = _TAKEN | {name.lower() for name in design.comparisons}, {}
    for name in design.comparisons:
        heading = name
        while heading.lower() in (_TAKEN if heading == name else taken):
            heading += "_level"
        headings[name] = heading
    return headings


def weights_step(dialect: Dialect, design: Design, model: Model, codes: Sequence[Ints]) -> Step:
    """`codes` has, for each component, the states that patterns may have."""
    sides = [("m", model.scored_match), ("u", model.non_match)]
    sides += [(f"factor{number}", factor) for number, factor in enumerate(model.factors, 1)]
    mixtures: list[dict[str, Any]] = [
        {
            "name": side,
            "classes": [
                {"name": name, "share": max(float(share), TINY), "terms": []}
                for name, share in zip(mixture.names, mixture.shares, strict=True)
            ],
        }
        for side, mixture in sides
    ]
    components = []
    for c, states in enumerate(model.states):
        # Classes that are alike in a field share a column of its table.
        columns: dict[tuple[float, ...], str] = {}
        rows = states.index(codes[c])
        for (side, mixture), laid_out in zip(sides, mixtures, strict=True):
            for number, (table, latent) in enumerate(
                zip(mixture.tables[c], laid_out["classes"], strict=True), 1
            ):
                if (table != 1).any():
                    values = tuple(np.maximum(table[rows], TINY).tolist())
                    latent["terms"].append((c + 1, columns.setdefault(values, f"{side}_{number}")))
        component = states.component
        labels = [component.levels[level].label for level in component.decode(codes[c])[0]]
        details = [component.detail(code) for code in codes[c].tolist()]
        prior = [model.prior_odds[rows].tolist()] if c == model.sources else []
        components.append(
            {
                "name": component.name,
                "columns": list(columns.values()),
                "has_prior": bool(prior),
                "rows": list(zip(codes[c].tolist(), labels, details, *prior, *columns, strict=True)),
                "place": model.layout.places[c],
                "radix": component.radix,
            }
        )
    return dialect.step(
        "linkage/weights",
        "weigh each pattern under the fitted model",
        components=components,
        mixtures=mixtures,
        p=model.p,
        prior=float(model.prior_odds[0]),
        sources=model.sources,
        compared=len(design.comparisons),
    )


def decisions_step(dialect: Dialect, design: Design, rule: Rule, rivals: bool, blocks: Sequence[str]) -> Step:
    return dialect.step(
        "linkage/decisions",
        "decide each pair",
        rule=rule,
        kept=min(KEPT_ODDS, rule.reject),
        rivals=RIVALS_PATH if rivals else None,
        statuses=[(int(status), status.name.lower().replace("_", " ")) for status in Status],
        settled=[(int(status), decision.name.lower()) for status, decision in SETTLED.items()],
        sources=design.pairing.sources,
        pairing=design.pairing,
        blocks=blocks,
        headings=list(level_columns(design).values()),
    )


def clusters_step(dialect: Dialect, design: Design) -> Step:
    return dialect.step(
        "linkage/clusters", "name each record's cluster", path=CLUSTERS_PATH, sources=design.pairing.sources
    )


def evaluation_steps(dialect: Dialect, design: Design) -> tuple[Step, Step]:
    """The first counts the true pairs; the second lists those that the blocks lost."""
    assert has_truth(design.spec)
    return (
        dialect.step(
            "linkage/evaluation", "compare the results with the declared truth", pairing=design.pairing
        ),
        dialect.step("linkage/lost_pairs", "find the true pairs that no block holds", pairing=design.pairing),
    )

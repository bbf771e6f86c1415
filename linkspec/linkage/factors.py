"""Dependences that hold for all non-matches alike, and that pairs drawn at random show well.

Each is a factor of u that averages 1: records that lack one field lack others, and a field with few values
can follow another, as sex follows given name.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, Ints, distinct_rows, shares, totals
from linkspec.linkage.margins import Margin
from linkspec.linkage.mixture import Mixture, Patterns

# A field on which strangers agree this often says little about who a person is.
COMMON = 0.05


def _open(margins: Sequence[Margin]) -> list[int]:
    components = [margin.states.component for margin in margins]
    return [
        c
        for c, component in enumerate(components)
        if component.role == "comparison" and not component.fixed("u")
    ]


def _neutral(margins: Sequence[Margin], classes: int) -> list[Floats]:
    return [np.ones((classes, len(margin.states))) for margin in margins]


def gaps(margins: Sequence[Margin], patterns: Ints, pairs: Floats, records: int) -> Mixture | None:
    """Three classes of pair, by how often their fields are missing."""
    gappy = [c for c in _open(margins) if 0 < margins[c].missing < 0.999]
    if len(gappy) < 2 or not pairs.sum():
        return None
    lacks = np.stack([~margins[c].states.present[patterns[:, c]] for c in gappy], axis=1)
    masks, place = distinct_rows(lacks.astype(np.int8))
    # Gaps belong to records, so the sample holds no more evidence than it has records.
    counts = shares(totals(place, pairs)) * min(records, pairs.sum())
    overall = (counts @ masks + 0.5) / (counts.sum() + 1)
    odds = overall / (1 - overall) * np.array([[0.4], [2.5], [12.0]])
    rates, sizes = odds / (1 + odds), np.array([0.7, 0.25, 0.05])
    design = Patterns(masks, [2] * len(gappy))
    for _ in range(25):
        _, parts = design.posterior(sizes, [np.stack([1 - rate, rate], axis=1) for rate in rates.T])
        parts *= counts
        sizes = parts.sum(axis=1) + 1e-9
        rates = (np.einsum("kp,pc->kc", parts, masks) + 2 * overall) / (sizes[:, None] + 2)
    sizes = shares(sizes)
    overall = sizes @ rates
    tables = _neutral(margins, 3)
    for c, rate, mean in zip(gappy, rates.T, overall, strict=True):
        tables[c] = np.where(
            margins[c].states.present, ((1 - rate) / (1 - mean))[:, None], (rate / mean)[:, None]
        )
    return Mixture(("few gaps", "some gaps", "many gaps"), sizes, tuple(tables))


def followers(margins: Sequence[Margin], patterns: Ints, pairs: Floats) -> dict[int, Mixture]:
    """For each common field that clearly follows a rarer one: a class for each level of the leader."""
    found = {}
    for child in _open(margins):
        states = margins[child].states
        if margins[child].chance < COMMON or states.component.shared:
            continue
        best = 30.0  # the deviance that a dependence must reach
        for leader in (c for c in _open(margins) if margins[c].chance < margins[child].chance):
            above = margins[leader].states
            width = len(states.component.levels)
            joint = above.level[patterns[:, leader]] * width + states.level[patterns[:, child]]
            counts = np.bincount(joint, pairs, len(above.component.levels) * width).reshape(-1, width)[:, 1:]
            overall = shares(counts.sum(axis=0) + 0.5)
            ratio = shares(counts + 5 * overall) / overall
            ratio[0] = 1
            deviance = 2 * float((counts * np.log(np.maximum(ratio, TINY))).sum())
            if deviance > best + 3 * counts.size and np.abs(np.log(ratio)).max() > 0.4:
                best = deviance
                tables = _neutral(margins, len(ratio))
                tables[leader] = above.to_level.T
                tables[child] = np.concatenate([np.ones((len(ratio), 1)), ratio], axis=1)[:, states.level]
                names = [
                    f"{states.component.name} when {above.component.name} is {g.label}"
                    for g in above.component.levels
                ]
                found[child] = Mixture(tuple(names), np.ones(len(ratio)), tuple(tables))
    return found

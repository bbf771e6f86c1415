"""A model that the spec gives in full, and its weights where the patterns are too many to list."""

from __future__ import annotations

import numpy as np

from linkspec.linkage.arrays import TINY, Floats
from linkspec.linkage.evidence import Status
from linkspec.linkage.layout import Layout, States
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.mixture import Mixture
from linkspec.linkage.model import Model
from linkspec.linkage.priors import obey
from linkspec.linkage.region import Region, Scheme

_CELLS = 2**13  # between the least weight and the greatest


def given_model(layout: Layout, p: float) -> Model:
    """Fields are independent, and none is ever missing."""
    states = tuple(States(component, np.array(component.starts[1:-1])) for component in layout.components)
    even = [np.full((1, len(part)), 1 / len(part)) for part in states]
    m, u = (
        Mixture(
            ("all",),
            np.ones(1),
            tuple(obey(table, part, side, 0) for table, part in zip(even, states, strict=True)),
        )
        for side in ("m", "u")
    )
    return Model(layout, states, p, m, u)


def convolved(model: Model, scheme: Scheme) -> Ledger:
    """All pairs of a `given_model`, as shares, by adding up the fields' weights one field at a time.

    Each field's weights are rounded to a fine grid, but m and u are not. So the figures are exact, for a
    rule that can differ from the true one only in the order of patterns with almost equal weights.
    """
    chances = [np.concatenate(pair) for pair in zip(model.match.tables, model.non_match.tables, strict=True)]
    weights = [np.clip(np.log2(np.maximum(m, TINY) / np.maximum(u, TINY)), -60, 60) for m, u in chances]
    width = max(sum(map(np.ptp, weights)), 1) / _CELLS
    allowed = Region(model.states, scheme).allowed
    ends = [max(term.component for term in terms) for terms in scheme]

    # For each set of blocks that can still agree, m and u by weight. None: one has agreed in full.
    spreads: dict[int | None, Floats] = {(1 << len(scheme)) - 1: np.ones((2, 1))}
    for c, (chance, weight) in enumerate(zip(chances, weights, strict=True)):
        ending = sum(1 << block for block, end in enumerate(ends) if end == c)
        moves = np.rint((weight - weight.min()) / width).astype(int)
        following: dict[int | None, Floats] = {}
        for alive, spread in spreads.items():
            for state, move in enumerate(moves):
                left = (
                    None
                    if alive is None or alive & allowed[c][state] & ending
                    else alive & int(allowed[c][state])
                )
                if left not in following:
                    following[left] = np.zeros((2, spread.shape[1] + moves.max()))
                following[left][:, move : move + spread.shape[1]] += spread * chance[:, state, None]
        spreads = following

    ledgers = []
    for alive, (m, u) in spreads.items():
        used = np.flatnonzero(m + u)
        log_odds = model.prior_odds[0] + sum(map(np.min, weights)) + used * width
        status, inside = np.full(len(used), Status.OPEN), np.full(len(used), alive is None)
        ledgers.append(Ledger(log_odds, m[used] * model.p, u[used] * (1 - model.p), status, inside))
    return sum(ledgers[1:], ledgers[0])

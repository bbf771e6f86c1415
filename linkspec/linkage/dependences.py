"""Find fields that agree together more often than the model allows, and give each set a class."""

from __future__ import annotations

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, distinct_rows, shares
from linkspec.linkage.em import EM
from linkspec.linkage.non_matches import Kin
from linkspec.linkage.matches import P

_OTHER, _NEAR, _FIRST = range(3)
_DEVIANCE = P("DV", 25.0)  # that an excess must reach, about five standard errors
_EXCESS = P("EX", 0.2)  # and the least that it may be, as a share of what was expected
_AT_ONCE = 4
_MOST_CLASSES = 24


def grow(em: EM, matches: Floats, rivals_heard: bool) -> int:
    """Add classes for the greatest excesses, and say how many. `matches` is by pattern."""
    kin, first = em.non_match, em.first
    if not len(em.patterns):
        return 0
    # Coarse states tell only how well a field agrees, and which blocks that leaves possible.
    kinds, coarse_tables, columns = [], [], []
    for c, states in enumerate(em.states):
        last = len(states.component.levels) - 1
        kind = np.select([states.level == 1, states.present & (states.level < last)], [_FIRST, _NEAR], _OTHER)
        if states.component.role == "key":
            kind = np.where(states.keys > 0, _FIRST, _OTHER)
        kinds.append(kind * (c in kin.open))
        _, coarse = distinct_rows(
            np.stack([kinds[c], np.unique(em.region.allowed[c], return_inverse=True)[1]], 1)
        )
        coarse_tables.append(em.tables[c] @ np.eye(coarse.max() + 1)[coarse])
        columns.append(coarse[em.patterns[:, c]])
    cells, cell_of = distinct_rows(np.stack(columns, axis=1))
    expected = em.sizes[:, None] * np.prod(
        [table[:, cells[:, c]] for c, table in enumerate(coarse_tables)], axis=0
    )
    as_matches, as_others = expected[:first].sum(axis=0), expected[first:].sum(axis=0)
    pairs = np.bincount(cell_of, em.pairs)
    example = np.zeros(len(cells), int)
    example[cell_of] = np.arange(len(cell_of))
    kind = np.stack([kinds[c][em.patterns[example, c]] for c in range(len(kinds))], axis=1)

    # Different people may share any shared fields and one personal field. More than that takes proof:
    # pairs that cannot be matches, because their records have better partners.
    personal = kind[:, kin.personal]
    differs = (personal == _OTHER).any(axis=1) | (not kin.personal)
    plausible = ((personal == _FIRST).sum(axis=1) <= 1) & ((personal != _OTHER).sum(axis=1) <= 2)
    plausible &= differs & (pairs > 3 * as_matches)
    found = np.where(plausible, pairs - as_matches, pairs - np.bincount(cell_of, matches))
    found = np.maximum(found * (plausible | (rivals_heard & differs)), TINY)
    floor = as_others + np.where(plausible, as_matches, 0.5 * em.dispersion)
    excess = found - as_others
    deviance = 2 * (
        (floor + excess) * np.log(np.maximum(floor + excess, TINY) / np.maximum(floor, TINY)) - excess
    )
    worthy = (
        (deviance > _DEVIANCE * em.dispersion)
        & (excess > _EXCESS * as_others)
        & ((kind != _OTHER).sum(axis=1) >= 2)
    )

    added: list[list[int]] = []
    for cell in sorted(np.flatnonzero(worthy), key=lambda cell: -deviance[cell]):
        fields = np.flatnonzero(kind[cell] != _OTHER).tolist()
        if len(added) == _AT_ONCE or len(kin.classes) == _MOST_CLASSES:
            break
        alike = sum(sorted(other.own) == fields for other in kin.classes)
        # A class for fewer fields may yet explain this cell.
        if alike >= 2 or any(set(earlier) <= set(fields) for earlier in added):
            continue
        members, own, in_cell = cell_of == cell, {}, 1.0
        for c, margin in enumerate(em.margins):
            coarse = np.zeros(len(margin.states), bool)
            if c in fields:
                seen = np.bincount(em.patterns[members, c], em.pairs[members], len(margin.states))
                agreeing = margin.spread * np.where(kinds[c] == kind[cell, c], 1, 0.1 * (kinds[c] != _OTHER))
                own[c] = margin.with_gaps(0.8 * shares(seen) + 0.2 * shares(agreeing))
            else:
                in_cell *= coarse_tables[c][first, cells[cell, c]]
        name = " + ".join(em.states[c].component.name for c in fields) + " (again)" * alike
        em.add(Kin(name, own), float(excess[cell]) / max(in_cell, 0.01))
        added.append(fields)
    return len(added)

"""Find fields that agree together more often than the model allows, and give each set a class.

An excess of pairs that agree on some fields could be different people or sloppy matches. It is put down
to different people only where that is plausible, or where one-to-one proves it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, Ints, distinct_rows, shares, totals
from linkspec.linkage.em import EM
from linkspec.linkage.non_matches import MOST_LOOKALIKES, Kin

_OTHER, _NEAR, _FIRST = range(3)
_DEVIANCE = 25.0  # that an excess must reach, about five standard errors
_LEAST_EXCESS = 0.2  # as a share of what was expected
_MOST_AFFINITY = 30.0  # how many times more often than chance different people may agree on a personal field
_AT_ONCE = 4
_MOST_CLASSES = 20


@dataclass(frozen=True)
class _Coarse:
    """Patterns reduced to how well each field agrees, and to which blocks that leaves possible."""

    kinds: list[Ints]  # for each component, the kind of each state
    cell_of: Ints  # for each pattern
    kind: Ints  # cell × component
    shares: Floats  # component × class × cell

    @classmethod
    def of(cls, em: EM) -> _Coarse:
        kinds, tables, columns = [], [], []
        for c, states in enumerate(em.states):
            near = states.present & (states.level < len(states.component.levels) - 1)
            first = states.keys > 0 if states.component.role == "key" else states.level == 1
            kinds.append(np.select([first, near], [_FIRST, _NEAR], _OTHER) * (c in em.non_match.open))
            blocks = np.unique(em.region.allowed[c], return_inverse=True)[1]
            coarse = distinct_rows(np.stack([kinds[c], blocks], axis=1))[1]
            tables.append(em.tables[c] @ np.eye(coarse.max() + 1)[coarse])
            columns.append(coarse[em.patterns[:, c]])
        cells, cell_of = distinct_rows(np.stack(columns, axis=1))
        example = np.zeros(len(cells), int)
        example[cell_of] = np.arange(len(cell_of))
        kind = np.stack([kinds[c][em.patterns[example, c]] for c in range(len(kinds))], axis=1)
        return cls(kinds, cell_of, kind, np.stack([table[:, cells[:, c]] for c, table in enumerate(tables)]))


def grow(em: EM, refuted: Floats | None = None) -> int:
    """Add classes for the greatest excesses, and say how many. `refuted` is by pattern."""
    if not len(em.patterns):
        return 0
    kin, first, coarse = em.non_match, em.first, _Coarse.of(em)
    expected = em.sizes[:, None] * coarse.shares.prod(axis=0)
    as_matches, as_others = expected[:first].sum(axis=0), expected[first:].sum(axis=0)
    pairs, agrees = np.bincount(coarse.cell_of, em.pairs), coarse.kind != _OTHER

    # Different people may share any shared fields. A few of them will share one personal field too.
    personal = agrees[:, kin.personal].sum(axis=1)
    most = np.where(personal == 0, np.inf, _MOST_AFFINITY * as_others)
    for c in kin.personal:
        whatever = (expected[first:] / np.maximum(coarse.shares[c, first:], TINY)).sum(axis=0)
        most = np.where(agrees[:, c] & (personal == 1), np.maximum(most, MOST_LOOKALIKES * whatever), most)
    differs = (personal < len(kin.personal)) | (not kin.personal)
    if len(kin.personal) == 1:
        # One personal field cannot outweigh two shared ones, as with a given name that is popular in a town.
        differs |= (~agrees[:, kin.shared]).sum(axis=1) >= 2
    excess = pairs - as_matches - as_others
    excess *= differs & (excess < most) & (pairs > 3 * as_matches)
    deviance = _deviance(excess, as_matches + as_others)
    if refuted is not None:
        proven = (np.bincount(coarse.cell_of, refuted) - as_others) * differs
        proof = _deviance(proven, as_others + 0.5 * em.dispersion)
        most = np.where(proof > deviance, np.maximum(most, proven), most)
        excess, deviance = np.where(proof > deviance, proven, excess), np.maximum(proof, deviance)
    worthy = (
        (deviance > _DEVIANCE * em.dispersion)
        & (excess > _LEAST_EXCESS * as_others)
        & (agrees.sum(axis=1) >= 2)
    )

    added: list[set[int]] = []
    cells: list[int] = sorted(np.flatnonzero(worthy).tolist(), key=lambda cell: -deviance[cell])
    fields_of = {cell: set(np.flatnonzero(agrees[cell]).tolist()) for cell in cells}

    def add(cell: int) -> bool:
        fields = fields_of[cell]
        alike = sum(set(other.own) == fields for other in kin.classes)
        if alike >= 2 or fields in added or len(kin.classes) == _MOST_CLASSES:
            return False
        in_cell = max(float(coarse.shares[~agrees[cell], first, cell].prod()), 0.01)
        name = " + ".join(em.states[c].component.name for c in sorted(fields)) + " (again)" * alike
        own = {c: _start(em, coarse, cell, c) for c in fields}
        em.add(Kin(name, own, most=2 * float(most[cell]) / in_cell), float(excess[cell]) / in_cell)
        added.append(fields)
        return True

    chosen = 0
    for cell in cells:
        # A class for fewer fields may yet explain this cell.
        if chosen < _AT_ONCE and not any(earlier <= fields_of[cell] for earlier in added) and add(cell):
            chosen += 1
            # Without these, a pair could gain by failing one of the new class's fields.
            for lesser in cells:
                if fields_of[lesser] < fields_of[cell]:
                    add(lesser)
    return len(added)


def _deviance(excess: Floats, expected: Floats) -> Floats:
    excess, expected = np.maximum(excess, 0), np.maximum(expected, 1e-30)
    return 2 * ((expected + excess) * np.log1p(excess / expected) - excess)


def _start(em: EM, coarse: _Coarse, cell: int, c: int) -> Floats:
    """A new class's table: mostly the cell's own states. It can never agree better than the cell does."""
    margin, members, kinds = em.margins[c], coarse.cell_of == cell, coarse.kinds[c]
    seen = totals(em.patterns[members, c], em.pairs[members], len(margin.states))
    agreeing = margin.spread * np.where(kinds == coarse.kind[cell, c], 1, 0.1 * (kinds == _NEAR))
    return margin.with_gaps(0.8 * shares(seen) + 0.2 * shares(agreeing))

"""Where each candidate pair stands once rivals, deterministic passes and labels are heard.

These functions need only whole groups of rivals, so they can run on any union of such groups.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.linkage import assignment
from linkspec.linkage.arrays import Flags, Floats, Ints, probability, renumber, totals
from linkspec.linkage.evidence import Cells, Status
from linkspec.linkage.pairing import Pairing

# Below these odds, in bits, a pair is too weak to matter to its rivals or to a cluster. It is only counted.
FLOOR = -12.0
FIRST_FLOOR = -4.0  # under the crude odds with which a fit starts
LABEL_BITS = 200.0  # the odds of a labelled match; a labelled non-match has their inverse
_CELL_RANGE, _CELLS_PER_BIT = 48, 2


@dataclass(frozen=True)
class Pairs:
    """`left` and `right` number the records, below `records`; `scope` indexes `Pairing.scopes`."""

    left: Ints
    right: Ints
    pattern: Ints
    scope: Ints | None  # None where the job has one scope
    accepted: Flags | None
    label: Ints | None  # 1 for a match, −1 for a non-match, 0 for no label
    block: Ints
    records: int

    def __len__(self) -> int:
        return len(self.left)

    @property
    def marked(self) -> Flags:
        """Accepted or labelled."""
        marks = [mark != 0 for mark in (self.accepted, self.label) if mark is not None]
        return np.logical_or.reduce(marks) if marks else np.zeros(len(self), bool)

    def __getitem__(self, rows: Flags | Ints) -> Pairs:
        parts = (self.left, self.right, self.pattern, self.scope, self.accepted, self.label, self.block)
        return Pairs(*(None if part is None else part[rows] for part in parts), self.records)  # type: ignore[call-arg,arg-type]


@dataclass(frozen=True)
class Standings:
    log_odds: Floats  # in bits, all things heard
    status: Ints | None
    partnered: Floats  # for each scope, the expected number of its left entities that have a partner


def contenders(pairs: Pairs, heard: Flags) -> Pairs:
    """Those that are looked at one by one. `heard` is by pattern."""
    return pairs[np.flatnonzero(heard[pairs.pattern] | pairs.marked)]


def labelled(pairs: Pairs, log_odds: Floats) -> Floats:
    odds = log_odds[pairs.pattern]
    return odds if pairs.label is None else np.where(pairs.label == 0, odds, pairs.label * LABEL_BITS)


def stand(
    pairs: Pairs,
    log_odds: Floats,
    pairing: Pairing,
    scarcity: Floats,
    entity: Ints | None,
    judge: bool = True,
    counted: Flags | None = None,
) -> Standings:
    """`log_odds` is by pattern and `scarcity` by scope. `entity` maps the records of deduplicated sources.

    With `judge` off, the odds are rough and there are no statuses. Only `counted`
    left records add to `partnered`.
    """
    odds = labelled(pairs, log_odds)
    status = _given(pairs) if judge else None
    if not pairing.constrained:
        return Standings(odds, status, np.zeros(len(pairing.scopes)))

    across: Flags | slice = slice(None)
    if entity is not None and pairs.scope is not None:
        across = np.array([s != t for s, t in pairing.scopes])[pairs.scope]
    rivals = pairs[across] if isinstance(across, np.ndarray) else pairs
    left, right, nodes = _ends(rivals, pairing, entity)
    scope = rivals.scope
    counts = None if counted is None else counted[rivals.left]
    own = odds[across] + (scarcity[0] if scope is None else scarcity[scope])
    member: Ints | slice = slice(None)
    if entity is not None and scope is not None:
        # Two entities are as likely to match as their most alike records.
        _, first, member = np.unique(
            left.astype(np.int64) * nodes + right, return_index=True, return_inverse=True
        )
        best = np.full(len(first), -np.inf)
        np.maximum.at(best, member, own)
        left, right, scope, own = left[first], right[first], scope[first], best
        counts = None if counts is None else counts[first]

    both = pairing.cardinality == "one-to-one"
    own += assignment.shifts(left, right, own, nodes, both, assignment.FINE if judge else assignment.ROUGH)
    likely = np.flatnonzero(own > -20 if counts is None else (own > -20) & counts)
    partnered = totals(
        np.zeros(len(likely), int) if scope is None else scope[likely],
        probability(own[likely]),
        len(scarcity),
    )
    odds[across] = own[member]
    if pairs.label is not None:
        odds = np.where(pairs.label == 0, odds, pairs.label * LABEL_BITS)
    if status is not None:
        status[across] = _ranked(status[across], (left, right) if both else (left,), own, member, nodes)
    return Standings(odds, status, partnered)


def scarcity_bits(pairing: Pairing, entities: Sequence[int], partnered: Floats) -> Floats:
    """For each scope, what a pair gains because most other records are spoken for.

    The prior odds of a pair are matches over all pairs. Among records that are still free, they are matches
    over the pairs of free records.
    """
    bits = np.zeros(len(pairing.scopes))
    for number, (s, t) in enumerate(pairing.scopes):
        for source in () if s == t else (s, t) if pairing.cardinality == "one-to-one" else (s,):
            free = max(entities[source] - partnered[number], 0)
            bits[number] += np.log2((entities[source] + 2) / (free + 2))
    return bits


def tally(pattern: Ints, shift: Floats) -> Cells:
    width = 2 * _CELL_RANGE * _CELLS_PER_BIT + 1
    step = np.rint((np.clip(shift, -_CELL_RANGE, _CELL_RANGE) + _CELL_RANGE) * _CELLS_PER_BIT).astype(np.intp)
    used, counts = np.unique(pattern.astype(np.intp) * width + step, return_counts=True)
    return Cells(used // width, used % width / _CELLS_PER_BIT - _CELL_RANGE, counts.astype(float))


def _given(pairs: Pairs) -> Ints:
    status = np.full(len(pairs), Status.OPEN, np.int8)
    if pairs.accepted is not None:
        status[pairs.accepted] = Status.ACCEPTED
    if pairs.label is not None:
        status[pairs.label > 0] = Status.LABELLED_MATCH
        status[pairs.label < 0] = Status.LABELLED_NON_MATCH
    return status


def _ends(pairs: Pairs, pairing: Pairing, entity: Ints | None) -> tuple[Ints, Ints, int]:
    """A node for each entity and each other source in which it may have a partner."""
    left, right = (pairs.left, pairs.right) if entity is None else (entity[pairs.left], entity[pairs.right])
    sources = len(pairing.sources)
    if sources == 2 or pairs.scope is None:
        return left, right, pairs.records
    scopes = np.array(pairing.scopes)[pairs.scope]
    used, (left, right) = renumber(
        pairs.records * sources,
        left * np.int64(sources) + scopes[:, 1],
        right * np.int64(sources) + scopes[:, 0],
    )
    return left, right, len(used)


def _ranked(status: Ints, ends: Sequence[Ints], odds: Floats, member: Ints | slice, nodes: int) -> Ints:
    """A pair can be a link only if it leads at each end. A label outranks a pass, and a pass any odds."""
    rank = np.where(status == Status.LABELLED_MATCH, 2e4, np.where(status == Status.ACCEPTED, 1e4, -np.inf))
    claim = rank
    if isinstance(member, np.ndarray):
        claim = np.full(len(odds), -np.inf)
        np.maximum.at(claim, member, rank)
    claim = np.maximum(claim, odds)
    leads = np.logical_and.reduce([assignment.leads(end, claim, nodes) for end in ends])[member]
    demoted = np.array(
        [
            Status.OUTRANKED,
            Status.OUTRANKED,
            Status.DISPUTED,
            Status.DISPUTED,
            Status.DISPUTED,
            Status.LABELLED_NON_MATCH,
        ],
        np.int8,
    )
    return np.where(leads, status, demoted[status])

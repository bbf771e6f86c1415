"""Clusters from links, by average linkage, so that one wrong link does not chain two entities.

Two clusters merge if a link joins them and their pairs look more like matches than like non-matches: their
mean probability is nearer to that of the typical match than to nil. Pairs that were never compared count
as nil, on both sides of that comparison. The best merges go first. Ties go by a hash of the records'
values, never by id or row order.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import Flags, Floats, Ints, components, renumber, scramble
from linkspec.linkage.pairing import Pairing
from linkspec.linkage.matches import P

_UNIT = 2.0**-24  # probabilities are rounded to this, so that their sums do not depend on order
_GRADES = 64  # mean probabilities closer than one part in this many are tied


@dataclass(frozen=True)
class Edges:
    left: Ints
    right: Ints
    probability: Floats
    linked: Flags
    forced: Ints  # 1 where the two records must be together, −1 where they must be apart

    def __getitem__(self, rows: Flags) -> Edges:
        return Edges(
            self.left[rows], self.right[rows], self.probability[rows], self.linked[rows], self.forced[rows]
        )


@dataclass(frozen=True)
class Clusters:
    first: Ints  # for each record, the least record of its cluster
    false_pairs: float  # expected, among the pairs that share a cluster


def cluster(
    edges: Edges,
    source: Ints,
    fingerprint: Callable[[], Ints],
    pairing: Pairing,
    typical: float,
    start: Clusters | None = None,
) -> Clusters:
    """`typical` is the mean probability of a match. `start` has entities that are to stay whole."""
    records = len(source)
    entity = np.arange(records, dtype=np.int32) if start is None else start.first
    left, right = entity[edges.left], entity[edges.right]
    joining = edges.linked & (left != right)
    nodes, (a, b) = renumber(records, left[joining], right[joining])
    group = np.full(records, -1, np.int32)
    group[nodes] = components(len(nodes), a, b)
    kept = (group[left] == group[right]) & (group[left] >= 0) & (left != right)
    edges = edges[kept]
    _, (a, b) = renumber(records, left[kept], right[kept])

    weight = np.bincount(entity, minlength=records)[nodes]

    def hashes() -> Ints:
        summed = np.zeros(records, np.uint64)
        np.add.at(summed, entity, fingerprint().astype(np.uint64))
        return summed[nodes]

    state = _State(source[nodes], weight, hashes, pairing)
    false_pairs = state.merge_all(a, b, edges, group[nodes], typical)

    least = np.full(len(nodes), records)
    np.minimum.at(least, state.label, nodes)
    first = np.arange(records, dtype=np.int32)
    first[nodes] = least[state.label]
    return Clusters(first[entity], false_pairs + (start.false_pairs if start else 0))


@dataclass(frozen=True)
class ClusterCounts:
    sizes: dict[int, int]  # how many clusters have each number of records
    pairs: int  # that share a cluster and could have been compared
    links_kept: int
    false_pairs: float


def count_clusters(clusters: Clusters, edges: Edges, source: Ints, pairing: Pairing) -> ClusterCounts:
    def pairs(first: Ints) -> int:
        members = np.bincount(first)
        return int((members * (members - 1)).sum() // 2)

    first = clusters.first
    apart = sum(pairs(first[source == s]) for s in range(len(pairing.sources)) if s not in pairing.within)
    sizes = np.bincount(np.bincount(first))
    return ClusterCounts(
        {size: count for size, count in enumerate(sizes.tolist()) if size and count},
        pairs(first) - apart,
        int((edges.linked & (first[edges.left] == first[edges.right])).sum()),
        clusters.false_pairs,
    )


class _State:
    def __init__(self, source: Ints, weight: Ints, hashes: Callable[[], Ints], pairing: Pairing) -> None:
        self.label = np.arange(len(source))
        self._source, self._weight, self._hashes = source, weight, hashes
        self._sources = len(pairing.sources)
        self._exclusive = list(pairing.exclusive)
        # Records of these sources are never compared with each other here.
        self._apart = [s for s in range(self._sources) if s not in pairing.within or s in self._exclusive]

    def merge_all(self, a: Ints, b: Ints, edges: Edges, group: Ints, typical: float) -> float:
        """Returns the expected number of false pairs that the merges make."""
        probability = np.round(edges.probability / _UNIT) * _UNIT
        # A group in which every pair is a link needs no search.
        records, entities = self._tally(group, self._weight), self._tally(group, None)
        pairs = (
            self._between(records, records) - records.sum(axis=1) + records[:, self._apart].sum(axis=1)
        ) / 2
        whole = (np.bincount(group[a], edges.linked, len(pairs)) == pairs) & self._allowed(entities)
        self.label = np.where(whole[group], len(group) + group, self.label)
        done = whole[group[a]]
        false_pairs = float((1 - probability[done]).sum())

        nodes, (a, b) = renumber(len(group), a[~done], b[~done])
        edges, probability = edges[~done], probability[~done]
        sums = np.stack(
            [probability, edges.linked, edges.linked * probability, edges.forced > 0, edges.forced < 0],
            axis=1,
        )
        records, entities = (self._tally(np.arange(len(nodes)), w, nodes) for w in (self._weight, None))
        hashes, member = self._hashes()[nodes] if len(a) else nodes, np.arange(len(nodes))
        while len(a):
            a, b, sums = _contract(a, b, sums, len(records))
            mass, links, link_mass, forced, barred = sums.T
            pairs = np.maximum(self._between(records[a], records[b]), 1)
            mean = mass / pairs
            cut = typical * P("CC", 0.5)
            wanted = (links > 0) & ((mean > cut) | (links >= pairs) | (forced > 0)) & (barred == 0)
            wanted &= self._allowed(entities[a] + entities[b])
            if not wanted.any():
                break
            rank = (np.minimum(mean, 1) * _GRADES).astype(np.uint64) + (forced > 0) * np.uint64(2 * _GRADES)
            rank = np.where(
                wanted, rank << np.uint64(54) | scramble(hashes[a] + hashes[b]) >> np.uint64(10), 0
            )
            best = np.zeros(len(records), np.uint64)
            np.maximum.at(best, a, rank)
            np.maximum.at(best, b, rank)
            chosen = wanted & (rank == best[a]) & (rank == best[b])
            merged = components(len(records), a[chosen], b[chosen])
            # Only records with equal values can tie, and merge three at once. If that breaks a rule, none do.
            broken = ~self._allowed(_sum_rows(merged, entities))
            broken[merged[a[(barred > 0) & (merged[a] == merged[b])]]] = True
            refused = chosen & broken[merged[a]]
            if refused.any():
                sums[refused, 4] = 1
                continue
            false_pairs += float((pairs * (1 - link_mass / np.maximum(links, 1)))[chosen].sum())
            records, entities = _sum_rows(merged, records), _sum_rows(merged, entities)
            joined = np.zeros(len(records), np.uint64)
            np.add.at(joined, merged, hashes)
            hashes, member = joined, merged[member]
            # A group with no merge left to make is finished.
            alive = np.zeros(len(pairs) and group.max() + 1, bool)
            group_of = np.empty(len(records), group.dtype)
            group_of[member] = group[nodes]
            a, b = merged[a], merged[b]
            alive[group_of[a[wanted]]] = True
            going = (a != b) & alive[group_of[a]]
            a, b, sums = a[going], b[going], sums[going]
        self.label[nodes] = 2 * len(group) + member
        self.label = renumber(3 * len(group), self.label)[1][0]
        return false_pairs

    def _tally(self, label: Ints, weight: Ints | None, nodes: Ints | slice = slice(None)) -> Floats:
        """Label × source."""
        size = (label.max(initial=-1) + 1) * self._sources
        cell = label.astype(np.intp) * self._sources + self._source[nodes]
        return np.bincount(cell, None if weight is None else weight[nodes], size).reshape(-1, self._sources)

    def _between(self, these: Floats, those: Floats) -> Floats:
        """The pairs that could be compared."""
        same = np.einsum("ns,ns->n", these[:, self._apart], those[:, self._apart])
        return these.sum(axis=1) * those.sum(axis=1) - same

    def _allowed(self, entities: Floats) -> Flags:
        return (entities[:, self._exclusive] <= 1).all(axis=1)


def _sum_rows(label: Ints, rows: Floats) -> Floats:
    return np.stack([np.bincount(label, column) for column in rows.T], axis=1)


def _contract(a: Ints, b: Ints, sums: Floats, nodes: int) -> tuple[Ints, Ints, Floats]:
    """One edge for each pair of clusters."""
    keys, place = np.unique(np.minimum(a, b).astype(np.int64) * nodes + np.maximum(a, b), return_inverse=True)
    return keys // nodes, keys % nodes, _sum_rows(place, sums)

"""Clusters from links, merged best first, so that one wrong link does not chain two entities.

Each record has odds of belonging to another cluster: the mean of its odds with that cluster's records,
where a pair that was never compared counts as nil. Two clusters merge if a link joins them and their
records, on both sides, support it more as a match's would than as a non-match's: the geometric mean of the
two sides' mean probabilities is nearer to that of the typical match than to nil. Ties go by a hash of the
records' values, never by id or row order.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import Flags, Floats, Ints, components, renumber, scramble, totals
from linkspec.linkage.pairing import Pairing

_UNIT = 2.0**-24  # probabilities are rounded to this, so that their sums do not depend on order
_GRADES = 64  # mean probabilities closer than one part in this many are tied


@dataclass(frozen=True)
class Edges:
    left: Ints
    right: Ints
    probability: Floats
    linked: Flags
    forced: Ints  # 1 where the two records must be together, −1 where they must be apart

    def __getitem__(self, rows: Flags | Ints) -> Edges:
        return Edges(
            self.left[rows], self.right[rows], self.probability[rows], self.linked[rows], self.forced[rows]
        )


@dataclass(frozen=True)
class Clusters:
    first: Ints  # for each record, the least record of its cluster
    false_pairs: float  # expected, among the pairs that share a cluster


@dataclass(frozen=True)
class ClusterCounts:
    sizes: dict[int, int]  # how many clusters have each number of records
    pairs: int  # that share a cluster and could have been compared
    links_kept: int
    false_pairs: float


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
    group = components(records, left[joining], right[joining])
    within = np.flatnonzero((group[left] == group[right]) & (left != right))
    edges, left, right = edges[within], left[within], right[within]
    probability = np.round(edges.probability / _UNIT) * _UNIT

    # A group in which every pair is a link needs no search.
    limits, groups = _Limits(pairing), int(group.max(initial=-1)) + 1
    members = limits.tally(group[entity], source, groups)
    leaders = entity == np.arange(records)
    entities = members if start is None else limits.tally(group[leaders], source[leaders], groups)
    links = np.bincount(group[left], edges.linked, groups)
    whole = (links == limits.pairs_within(members)) & limits.allow(entities)
    done = whole[group[left]]
    false_pairs = float((1 - probability[done]).sum()) + (start.false_pairs if start else 0)
    label = np.where(whole[group], group, groups + np.arange(records))

    nodes, (a, b) = renumber(records, left[~done], right[~done])
    if len(nodes):
        hashes = np.zeros(records, np.uint64)
        np.add.at(hashes, entity, fingerprint().astype(np.uint64))
        weight = np.bincount(entity, minlength=records)[nodes]
        search = _Search(a, b, edges[~done], probability[~done], limits, typical / 2)
        member, doubted = search.merge_all(source[nodes], weight, hashes[nodes])
        label[nodes], false_pairs = groups + records + member, false_pairs + doubted
    least = np.full(label.max(initial=0) + 1, records, np.int32)
    np.minimum.at(least, label, np.arange(records, dtype=np.int32))
    return Clusters(least[label][entity], false_pairs)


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


class _Limits:
    """What the pairing allows. Its methods take counts as source × cluster."""

    def __init__(self, pairing: Pairing) -> None:
        self._sources = len(pairing.sources)
        self._exclusive = list(pairing.exclusive)
        # Records of these sources are never compared with each other here.
        self._apart = [s for s in range(self._sources) if s not in pairing.within or s in self._exclusive]

    def tally(self, label: Ints, source: Ints, size: int, weight: Ints | None = None) -> Floats:
        cell = source.astype(np.intp) * size + label
        return totals(cell, weight, self._sources * size).reshape(self._sources, size)

    def pairs_between(self, these: Floats, those: Floats) -> Floats:
        same = (these[self._apart] * those[self._apart]).sum(axis=0)
        return these.sum(axis=0) * those.sum(axis=0) - same

    def pairs_within(self, members: Floats) -> Floats:
        paired = members.sum(axis=0) - members[self._apart].sum(axis=0)
        return (self.pairs_between(members, members) - paired) / 2

    def allow(self, entities: Floats) -> Flags:
        return np.logical_and.reduce(entities[self._exclusive] <= 1)


class _Search:
    """Rounds in which each cluster merges with its best neighbour, if that one agrees."""

    def __init__(
        self, a: Ints, b: Ints, edges: Edges, probability: Floats, limits: _Limits, cut: float
    ) -> None:
        self._a, self._b, self._limits, self._cut = a, b, limits, cut
        self._odds = probability / np.maximum(1 - probability, _UNIT)
        linked = edges.linked
        self._sums = np.stack([probability, linked, linked * probability, edges.forced > 0, edges.forced < 0])

    def merge_all(self, source: Ints, weight: Ints, hashes: Ints) -> tuple[Ints, float]:
        """Each node's cluster, and the expected number of false pairs that the merges make."""
        member: Ints = np.arange(len(source))
        limits, false_pairs = self._limits, 0.0
        nodes = records = limits.tally(member, source, len(member), weight)
        entities = limits.tally(member, source, len(member))
        a, b, sums = self._a, self._b, self._sums
        while len(a):
            size = len(hashes)
            keys, place = np.unique(_key(a, b, size), return_inverse=True)
            a, b, sums = keys // size, keys % size, _summed(place, sums)
            mass, links, link_mass, forced, barred = sums
            pairs = np.maximum(limits.pairs_between(records[:, a], records[:, b]), 1)
            mean = mass / pairs
            possible = (links > 0) & (barred == 0) & limits.allow(entities[:, a] + entities[:, b])
            # The mean probability never exceeds the support, and is far cheaper, so it goes first.
            wanted = possible & ((mean > self._cut) | (links >= pairs) | (forced > 0))
            if not wanted.any():
                wanted = possible & (self._support(member, nodes, records, keys, pairs) > self._cut)
            if not wanted.any():
                break
            rank = (np.minimum(mean, 1) * _GRADES).astype(np.uint64) + (forced > 0) * np.uint64(2 * _GRADES)
            rank = (rank << np.uint64(54) | scramble(hashes[a] + hashes[b]) >> np.uint64(10)) * wanted
            best = np.zeros(size, np.uint64)
            np.maximum.at(best, a, rank)
            np.maximum.at(best, b, rank)
            chosen = wanted & (rank == best[a]) & (rank == best[b])
            merged = components(size, a[chosen], b[chosen])
            # Only records with equal values can tie, and merge three at once. If that breaks a rule, none do.
            broken = ~limits.allow(_summed(merged, entities))
            broken[merged[a[(barred > 0) & (merged[a] == merged[b])]]] = True
            if (refused := chosen & broken[merged[a]]).any():
                barred[refused], chosen = 1, chosen & ~refused
                merged = components(size, a[chosen], b[chosen])

            false_pairs += float((pairs * (1 - link_mass / np.maximum(links, 1)))[chosen].sum())
            records, entities = _summed(merged, records), _summed(merged, entities)
            joined = np.zeros(records.shape[1], np.uint64)
            np.add.at(joined, merged, hashes)
            hashes, member, a, b = joined, merged[member], merged[a], merged[b]
            a, b, sums = a[a != b], b[a != b], sums[:, a != b]
        return member, false_pairs

    def _support(self, member: Ints, nodes: Floats, records: Floats, keys: Ints, pairs: Floats) -> Floats:
        """For each two neighbouring clusters, in the order of their `keys`."""
        apart = member[self._a] != member[self._b]
        self._a, self._b, self._odds = a, b, odds = self._a[apart], self._b[apart], self._odds[apart]
        size = records.shape[1]
        ballots = np.concatenate([a, b]).astype(np.int64) * size + member[np.concatenate([b, a])]
        ballots, place = np.unique(ballots, return_inverse=True)
        node, other = np.divmod(ballots, size)
        compared = np.maximum(self._limits.pairs_between(nodes[:, node], records[:, other]), 1)
        odds = np.bincount(place, np.tile(odds, 2)) / compared
        votes = compared * odds / (1 + odds)
        edge, upward = np.searchsorted(keys, _key(member[node], other, size)), member[node] < other
        return (
            np.sqrt(np.prod([np.bincount(edge, votes * side, len(keys)) for side in (upward, ~upward)], 0))
            / pairs
        )


def _key(a: Ints, b: Ints, size: int) -> Ints:
    return np.minimum(a, b).astype(np.int64) * size + np.maximum(a, b)


def _summed(label: Ints, rows: Floats) -> Floats:
    return np.stack([np.bincount(label, row) for row in rows])

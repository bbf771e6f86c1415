"""The work that needs single pairs and not just their counts: rivals and clusters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkspec.compiler.decisions import CLUSTERS_PATH, KEPT_ODDS, RIVALS_PATH
from linkspec.engines.base import Columns, Engine
from linkspec.linkage.arrays import Floats, Ints, probability
from linkspec.linkage.clusters import ClusterCounts, Clusters, Edges, cluster, count_clusters
from linkspec.linkage.evidence import Cells, Status
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.pairing import Pairing
from linkspec.linkage.rule import HALF, Decision, Rule
from linkspec.linkage.standings import FLOOR, Pairs, Standings, contenders, scarcity_bits, stand, tally


@dataclass(frozen=True)
class GraphShape:
    pairing: Pairing
    records: tuple[int, ...]  # in each source
    accepts: int  # the blocks numbered up to this are deterministic passes
    labels: bool  # whether the view `pairs` has a column `label`
    scarce: bool  # whether p is open, and so is judged among the records that are still free

    @property
    def plain(self) -> bool:
        """Whether a pair's pattern alone decides it."""
        return not (self.pairing.constrained or self.accepts or self.labels)

    @property
    def weak_status(self) -> Status:
        """Of a pair that is no contender. Its rivals are not heard, so it cannot be a link if it may have any."""
        return Status.OUTRANKED if self.pairing.constrained else Status.OPEN


class PairGraph(ABC):
    """The view `pairs`, under odds by pattern. The methods are called in this order."""

    def __init__(self, engine: Engine, shape: GraphShape) -> None:
        self.engine, self.shape = engine, shape
        self.scarcity: Floats = np.zeros(len(shape.pairing.scopes))

    @abstractmethod
    def cells(self, log_odds: Floats, patterns: Ints) -> Cells:
        """The contenders of `patterns`, by place in it and shift, for the fit. Brings `scarcity` up to date."""

    @abstractmethod
    def ledger(self, log_odds: Floats, pairs: Floats) -> Ledger:
        """All candidates under the final odds; `pairs` is their number by pattern."""

    @abstractmethod
    def store_rivals(self, rule: Rule) -> None:
        """Write the shifts and statuses that the SQL decides by."""

    @abstractmethod
    def store_clusters(self, rule: Rule, typical: float) -> ClusterCounts:
        """`typical` is the mean probability of a match."""


class LocalGraph(PairGraph):
    """Holds every candidate pair in memory, in 13 bytes."""

    _odds: Floats
    _contenders: Pairs
    _standings: Standings
    _entities: Clusters | None = None

    @cached_property
    def _columns(self) -> Columns:
        return self.engine.read("pairs")

    @cached_property
    def _source(self) -> Ints:
        return np.repeat(np.arange(len(self.shape.records), dtype=np.int8), self.shape.records)

    @cached_property
    def _fingerprint(self) -> Ints:
        columns = self.engine.read("fingerprints")
        fingerprint = np.empty(len(self._source), np.int64)
        fingerprint[columns["rec"]] = columns["fingerprint"]
        return fingerprint

    @cached_property
    def _pairs(self) -> Pairs:
        columns, shape, scope = self._columns, self.shape, None
        if len(shape.pairing.scopes) > 1:
            number = np.zeros((len(shape.records),) * 2, np.int16)
            number[tuple(np.array(shape.pairing.scopes).T)] = np.arange(len(shape.pairing.scopes))
            scope = number[self._source[columns["l"]], self._source[columns["r"]]]
        accepted = columns["block"] <= shape.accepts if shape.accepts else None
        return Pairs(
            columns["l"],
            columns["r"],
            columns["pattern"],
            scope,
            accepted,
            columns.get("label"),
            columns["block"],
            len(self._source),
        )

    def _stand(self, log_odds: Floats, judge: bool) -> Standings:
        pairs = self._contenders = contenders(self._pairs, log_odds, self.scarcity)
        pairing, entity = self.shape.pairing, None
        if pairing.constrained and pairing.within:
            self._entities = self._deduplicate(log_odds)
            entity = self._entities.first
        return stand(pairs, log_odds, pairing, self.scarcity, entity, judge)

    def _deduplicate(self, log_odds: Floats) -> Clusters:
        pairs, pairing = self._contenders, self.shape.pairing
        pairs = pairs[self._source[pairs.left] == self._source[pairs.right]]
        alone = Pairing(pairing.sources, pairing.within, "many-to-many")
        standings = stand(pairs, log_odds, alone, self.scarcity, None)
        edges = _edges(pairs, standings, Rule(HALF, HALF, False))
        typical = float((edges.probability**2).sum() / max(edges.probability.sum(), 1))
        return cluster(edges, self._source, lambda: self._fingerprint, alone, typical)

    def cells(self, log_odds: Floats, patterns: Ints) -> Cells:
        standings = self._stand(log_odds, judge=False)
        if self.shape.scarce and self.shape.pairing.constrained:
            entities = self.shape.records
            if self._entities:
                leaders = self._entities.first == np.arange(len(self._source))
                entities = tuple(np.bincount(self._source[leaders], minlength=len(entities)).tolist())
            self.scarcity = scarcity_bits(self.shape.pairing, entities, standings.partnered)
        place = np.full(len(log_odds), -1, np.int32)
        place[patterns] = np.arange(len(patterns))
        pattern = self._contenders.pattern
        rows = np.flatnonzero(place[pattern] >= 0)
        return tally(place[pattern[rows]], standings.log_odds[rows] - log_odds[pattern[rows]])

    def ledger(self, log_odds: Floats, pairs: Floats) -> Ledger:
        self._odds = log_odds
        self._standings = self._stand(log_odds, judge=True)
        if self.shape.plain:
            return Ledger.of_pairs(log_odds, pairs=pairs)
        weak = pairs - np.bincount(self._contenders.pattern, minlength=len(pairs))
        heard = Ledger.of_pairs(self._standings.log_odds, self._standings.status)
        return heard + Ledger.of_pairs(log_odds, np.full(len(weak), self.shape.weak_status), weak)

    def store_rivals(self, rule: Rule) -> None:
        pairs, odds, status = self._contenders, self._standings.log_odds, self._standings.status
        assert status is not None
        own = self._odds[pairs.pattern]
        kept = (np.maximum(own, odds) >= min(KEPT_ODDS, rule.reject)) | (status > Status.OUTRANKED)
        parts = [_rivals(pairs, odds - own, status, np.flatnonzero(kept))]
        if rule.reject + self.scarcity.max() < FLOOR:
            # A cut this low wants pairs that were not heard.
            pairs, floor = self._pairs, FLOOR - self.scarcity.max()
            kept = ((self._odds >= rule.reject) & (self._odds < floor))[pairs.pattern] & ~pairs.marked
            status = np.full(len(pairs), self.shape.weak_status, np.int8)
            parts.append(_rivals(pairs, np.zeros(len(pairs)), status, np.flatnonzero(kept)))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = np.argsort(columns["l"].astype(np.int64) << 32 | columns["r"])
        self.engine.store(RIVALS_PATH, {name: column[order] for name, column in columns.items()})

    def store_clusters(self, rule: Rule, typical: float) -> ClusterCounts:
        pairing = self.shape.pairing
        edges = _edges(self._contenders, self._standings, rule)
        across = edges[self._source[edges.left] != self._source[edges.right]] if self._entities else edges
        clusters = cluster(across, self._source, lambda: self._fingerprint, pairing, typical, self._entities)
        joined = np.flatnonzero(clusters.first != np.arange(len(self._source))).astype(np.int32)
        self.engine.store(CLUSTERS_PATH, {"rec": joined, "first": clusters.first[joined]})
        return count_clusters(clusters, edges, self._source, pairing)


def _rivals(pairs: Pairs, shift: Floats, status: Ints, rows: Ints) -> Columns:
    columns = {"l": pairs.left, "r": pairs.right, "block": pairs.block, "pattern": pairs.pattern}
    return {name: column[rows] for name, column in (columns | {"shift": shift, "status": status}).items()}


def _edges(pairs: Pairs, standings: Standings, rule: Rule) -> Edges:
    assert standings.status is not None
    rows = np.flatnonzero(
        (standings.log_odds >= min(KEPT_ODDS, rule.link)) | (standings.status > Status.OUTRANKED)
    )
    odds, status = standings.log_odds[rows], standings.status[rows]
    forced = np.isin(status, [Status.ACCEPTED, Status.LABELLED_MATCH]).astype(np.int8) - (
        status == Status.LABELLED_NON_MATCH
    )
    return Edges(
        pairs.left[rows],
        pairs.right[rows],
        probability(odds),
        rule.decide(odds, status) == Decision.LINK,
        forced,
    )

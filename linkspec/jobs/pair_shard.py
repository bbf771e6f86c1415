"""The work on single pairs, for all of them or for a shard. What shards return adds up to the whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linkspec.compiler.decisions import KEPT_ODDS
from linkspec.engines.base import Columns
from linkspec.linkage.arrays import Flags, Floats, Ints, probability
from linkspec.linkage.clusters import ClusterCounts, Clusters, Edges, cluster, count_clusters
from linkspec.linkage.evidence import Cells, Status
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.pairing import Pairing
from linkspec.linkage.rule import HALF, Decision, Rule
from linkspec.linkage.standings import FLOOR, Pairs, Standings, contenders, stand, tally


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
    def has_entities(self) -> bool:
        """Whether sources are deduplicated first, so that entities and not records are rivals."""
        return self.pairing.constrained and bool(self.pairing.within)

    @property
    def weak_status(self) -> Status:
        """Of a pair that is no contender. Its rivals are not heard, so if it may have any it is no link."""
        return Status.OUTRANKED if self.pairing.constrained else Status.OPEN


@dataclass(frozen=True, eq=False)
class Odds:
    """All that a shard must know of the whole."""

    by_pattern: Floats  # in bits
    scarcity: Floats
    typical_within: float = 0  # the mean probability of a match inside a deduplicated source
    floor: float = FLOOR

    @property
    def heard(self) -> Flags:
        """The patterns whose pairs are contenders."""
        return self.by_pattern >= self.floor - self.scarcity.max()


@dataclass(frozen=True)
class _Hearing:
    odds: Odds
    pairs: Pairs
    standings: Standings
    entities: Clusters | None


class Shard:
    """`columns` are rows of the view `pairs`, with the records numbered as in `source`.

    Where `own` is given, the other records belong to other shards, and are here only as rivals. A pair
    belongs to the shard of its left record.
    """

    def __init__(
        self,
        shape: GraphShape,
        columns: Columns,
        source: Ints,
        fingerprint: Callable[[], Ints],
        own: Flags | None = None,
    ) -> None:
        self._shape, self._columns, self._source = shape, columns, source
        self._fingerprint, self._own = fingerprint, own
        self._judged: _Hearing | None = None

    def moments_within(self, odds: Odds) -> Floats:
        """The sums of the squared and plain probabilities of pairs inside a source."""
        chances = self._edges_within(self._owned(contenders(self._pairs, odds.heard)), odds)
        return np.array([(chances.probability**2).sum(), chances.probability.sum()])

    def cells(self, odds: Odds, patterns: Ints) -> tuple[Cells, Floats, Ints]:
        """Beside the cells: those with a partner in each scope, and the duplicates in each source."""
        hearing = self._hear(odds, judge=False)
        place = np.full(len(odds.by_pattern), -1, np.int32)
        place[patterns] = np.arange(len(patterns))
        pattern = hearing.pairs.pattern
        rows = np.flatnonzero(place[pattern] >= 0)
        cells = tally(place[pattern[rows]], hearing.standings.log_odds[rows] - odds.by_pattern[pattern[rows]])
        joined = self._source[_joined(hearing.entities)] if hearing.entities else self._source[:0]
        return cells, hearing.standings.partnered, np.bincount(joined, minlength=len(self._shape.records))

    def ledger(self, odds: Odds) -> tuple[Ledger, Ints]:
        """Of the contenders, and their number by pattern."""
        hearing = self._judge(odds)
        ledger = Ledger.of_pairs(hearing.standings.log_odds, hearing.standings.status)
        return ledger, np.bincount(hearing.pairs.pattern, minlength=len(odds.by_pattern))

    def rivals(self, odds: Odds, rule: Rule) -> tuple[Columns, None]:
        hearing = self._judge(odds)
        pairs, final, status = hearing.pairs, hearing.standings.log_odds, hearing.standings.status
        assert status is not None
        own = odds.by_pattern[pairs.pattern]
        kept = (np.maximum(own, final) >= min(KEPT_ODDS, rule.reject)) | (status > Status.OUTRANKED)
        parts = [_rivals(pairs, final - own, status, np.flatnonzero(kept))]
        if (unheard := (odds.by_pattern >= rule.reject) & ~odds.heard).any():
            pairs = self._owned(self._pairs)
            status = np.full(len(pairs), self._shape.weak_status, np.int8)
            rows = np.flatnonzero(unheard[pairs.pattern] & ~pairs.marked)
            parts.append(_rivals(pairs, np.zeros(len(pairs)), status, rows))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = np.argsort(columns["l"].astype(np.int64) << 32 | columns["r"])
        return {name: column[order] for name, column in columns.items()}, None

    def clusters(self, odds: Odds, rule: Rule, typical: float) -> tuple[Columns, ClusterCounts]:
        """The first record of each other record's cluster. Clusters of one do not add up across shards."""
        hearing, pairing = self._judge(odds), self._shape.pairing
        edges = across = _edges(hearing.pairs, hearing.standings, rule)
        if hearing.entities:
            across = edges[self._source[edges.left] != self._source[edges.right]]
        clusters = cluster(across, self._source, self._fingerprint, pairing, typical, hearing.entities)
        joined = _joined(clusters)
        counts = count_clusters(clusters, edges, self._source, pairing)
        return {"rec": joined, "first": clusters.first[joined]}, counts

    @cached_property
    def _pairs(self) -> Pairs:
        columns, shape, scope = self._columns, self._shape, None
        if len(shape.pairing.scopes) > 1:
            number = np.zeros((len(shape.records),) * 2, np.int16)
            number[tuple(np.array(shape.pairing.scopes).T)] = np.arange(len(shape.pairing.scopes))
            scope = number[self._source[columns["l"]], self._source[columns["r"]]]
        accepted = columns["block"] <= shape.accepts if shape.accepts else None
        ends = columns["l"], columns["r"]
        return Pairs(
            *ends,
            columns["pattern"],
            scope,
            accepted,
            columns.get("label"),
            columns["block"],
            len(self._source),
        )

    def _owned(self, pairs: Pairs) -> Pairs:
        return pairs if self._own is None else pairs[self._own[pairs.left]]

    def _judge(self, odds: Odds) -> _Hearing:
        if self._judged is None or self._judged.odds is not odds:
            self._judged = self._hear(odds, judge=True)
        return self._judged

    def _hear(self, odds: Odds, judge: bool) -> _Hearing:
        pairs, entities = contenders(self._pairs, odds.heard), None
        if self._shape.has_entities:
            whole = pairs if self._own is None else pairs[self._own[pairs.left] & self._own[pairs.right]]
            edges = self._edges_within(whole, odds)
            entities = cluster(edges, self._source, self._fingerprint, self._alone, odds.typical_within)
        entity = entities.first if entities else None
        standings = stand(
            pairs, odds.by_pattern, self._shape.pairing, odds.scarcity, entity, judge, self._own
        )
        if self._own is not None:
            pairs, standings = self._own_part(pairs, standings, self._own)
        return _Hearing(odds, pairs, standings, entities)

    def _own_part(self, pairs: Pairs, standings: Standings, own: Flags) -> tuple[Pairs, Standings]:
        """No shard hears all the rivals of a pair that spans two, so it cannot be a link."""
        rows, status = own[pairs.left], standings.status
        if status is not None:
            spans = ~own[pairs.right] & (self._source[pairs.left] != self._source[pairs.right])
            status = np.where(spans & (status == Status.OPEN), np.int8(self._shape.weak_status), status)[rows]
        return pairs[rows], replace(standings, log_odds=standings.log_odds[rows], status=status)

    @property
    def _alone(self) -> Pairing:
        return replace(self._shape.pairing, cardinality="many-to-many")

    def _edges_within(self, pairs: Pairs, odds: Odds) -> Edges:
        pairs = pairs[self._source[pairs.left] == self._source[pairs.right]]
        standings = stand(pairs, odds.by_pattern, self._alone, odds.scarcity, None)
        return _edges(pairs, standings, Rule(HALF, HALF, False))


def _joined(clusters: Clusters) -> Ints:
    return np.flatnonzero(clusters.first != np.arange(len(clusters.first))).astype(np.int32)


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

"""The work that needs single pairs and not just their counts: rivals and clusters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from linkspec.compiler.decisions import CLUSTERS_PATH, RIVALS_PATH
from linkspec.engines.base import Columns, Engine
from linkspec.jobs.pair_shard import GraphShape, Odds, Shard
from linkspec.linkage.arrays import Flags, Floats, Ints
from linkspec.linkage.clusters import ClusterCounts
from linkspec.linkage.evidence import Cells
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.rule import Rule
from linkspec.linkage.standings import FIRST_FLOOR, FLOOR, scarcity_bits

Part = TypeVar("Part")
_PLACES = 9  # The last digits of a long sum depend on the order of its terms.


def pair_graph(engine: Engine, shape: GraphShape) -> PairGraph:
    if engine.dialect.name == "spark":
        from linkspec.jobs.spark_graph import SparkGraph

        return SparkGraph(engine, shape)
    return LocalGraph(engine, shape)


class PairGraph(ABC):
    """The view `pairs`, under odds by pattern. The methods are called in this order."""

    _odds: Odds

    def __init__(self, engine: Engine, shape: GraphShape) -> None:
        self.engine, self.shape = engine, shape
        self.scarcity: Floats = np.zeros(len(shape.pairing.scopes))

    def cells(self, log_odds: Floats, patterns: Ints, crude: bool = False) -> Cells:
        """The contenders of `patterns`, by place in it and shift, for the fit. Updates `scarcity`."""
        odds = self._with_entities(Odds(log_odds, self.scarcity, floor=FIRST_FLOOR if crude else FLOOR))
        cells, partnered, duplicates = zip(
            *self._each(lambda shard: shard.cells(odds, patterns), odds), strict=True
        )
        if self.shape.scarce and self.shape.pairing.constrained:
            entities = (np.array(self.shape.records) - sum(duplicates)).tolist()
            self.scarcity = scarcity_bits(self.shape.pairing, entities, np.sum(partnered, 0)).round(_PLACES)
        return _merged(cells, ("pattern", "shift"), ("pairs",))

    def ledger(self, log_odds: Floats, pairs: Floats) -> Ledger:
        """All candidates under the final odds; `pairs` is their number by pattern."""
        self._odds = odds = self._with_entities(Odds(log_odds, self.scarcity))
        if self.shape.plain:
            return Ledger.of_pairs(log_odds, pairs=pairs)
        ledgers, heard = zip(*self._each(lambda shard: shard.ledger(odds), odds), strict=True)
        weak = Ledger.of_pairs(log_odds, np.full(len(pairs), self.shape.weak_status), pairs - sum(heard))
        return _merged(ledgers, ("log_odds", "status", "inside"), ("matches", "others")) + weak

    def store_rivals(self, rule: Rule) -> None:
        """Write the shifts and statuses that the SQL decides by."""
        odds = self._odds
        self._store(RIVALS_PATH, lambda shard: shard.rivals(odds, rule), odds, odds.by_pattern >= rule.reject)

    def store_clusters(self, rule: Rule, typical: float) -> ClusterCounts:
        """`typical` is the mean probability of a match."""
        odds = self._odds
        linked = odds.heard & (odds.by_pattern >= rule.link)
        parts = self._store(
            CLUSTERS_PATH, lambda shard: shard.clusters(odds, rule, typical), odds, linked=linked
        )
        sizes = sum((Counter(part.sizes) for part in parts), Counter())
        sizes[1] = sum(self.shape.records) - sum(size * count for size, count in sizes.items() if size > 1)
        return ClusterCounts(
            dict(sorted((+sizes).items())),
            sum(part.pairs for part in parts),
            sum(part.links_kept for part in parts),
            sum(part.false_pairs for part in parts),
        )

    def _with_entities(self, odds: Odds) -> Odds:
        if not self.shape.has_entities:
            return odds
        squares, total = np.sum(self._each(lambda shard: shard.moments_within(odds), odds), axis=0)
        return replace(odds, typical_within=round(float(squares / max(total, 1)), _PLACES))

    @abstractmethod
    def _each(self, task: Callable[[Shard], Part], odds: Odds) -> list[Part]:
        """What each shard gives. There is at least one, and rivals under these odds are together."""

    @abstractmethod
    def _store(
        self,
        path: str,
        task: Callable[[Shard], tuple[Columns, Part]],
        odds: Odds,
        wanted: Flags | None = None,
        linked: Flags | None = None,
    ) -> list[Part]:
        """As `_each`, and write the shards' rows.

        Shards also have the pairs of the `wanted` patterns, and keep together those of the `linked` ones.
        """


class LocalGraph(PairGraph):
    """One shard, which holds every candidate pair in memory, in 13 bytes."""

    @cached_property
    def _shard(self) -> Shard:
        source = np.repeat(np.arange(len(self.shape.records), dtype=np.int8), self.shape.records)
        return Shard(self.shape, self.engine.read("pairs"), source, lambda: self._fingerprint)

    @cached_property
    def _fingerprint(self) -> Ints:
        columns = self.engine.read("fingerprints")
        fingerprint = np.empty(sum(self.shape.records), np.int64)
        fingerprint[columns["rec"]] = columns["fingerprint"]
        return fingerprint

    def _each(self, task: Callable[[Shard], Part], odds: Odds) -> list[Part]:
        return [task(self._shard)]

    def _store(
        self,
        path: str,
        task: Callable[[Shard], tuple[Columns, Part]],
        odds: Odds,
        wanted: Flags | None = None,
        linked: Flags | None = None,
    ) -> list[Part]:
        columns, part = task(self._shard)
        self.engine.store(path, columns)
        return [part]


def _merged(parts: Sequence[Any], keys: Sequence[str], sums: Sequence[str]) -> Any:
    """Tables of one class as one, with a row for each key."""
    if len(parts) == 1:
        return parts[0]

    def whole(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, name) for part in parts])

    rows = np.stack([whole(key) for key in keys], axis=1)
    _, first, place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    columns = {key: whole(key)[first] for key in keys}
    return replace(parts[0], **columns, **{name: np.bincount(place, whole(name)) for name in sums})

"""The pair graph on Spark. Connected components are dealt into shards, and a task works on one shard.

A component too large for one task is cut at its weak pairs. Such a pair is then heard with the best rival of
its far record in place of all of them, so its odds, and slightly its neighbours', are approximate.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from linkspec.engines.base import Columns, Engine
from linkspec.engines.spark_engine import SparkEngine
from linkspec.engines.spark_session import explained
from linkspec.jobs.pair_graph import PairGraph, Part
from linkspec.jobs.pair_shard import GraphShape, Odds, Shard
from linkspec.linkage.arrays import Flags, components
from linkspec.linkage.standings import FLOOR

SHARD_PAIRS = 250_000
PART_EDGES = 2_000_000  # for one task of the search for components
LARGEST_COMPONENT = 500_000  # records
_CUTS = (FLOOR, -6.0, 0.0)  # in bits: pairs with these odds or more are kept together, by the first that fits
_MARGIN = 2.0  # bits by which odds may rise before the pairs must be dealt again
_RECORD_COLUMNS = ("l", "r", "rec", "first")


@dataclass(frozen=True)
class _Deal:
    rows: DataFrame
    held: Flags  # the patterns whose pairs are among the rows
    bound: Flags  # and those whose pairs span no two shards


class SparkGraph(PairGraph):
    engine: SparkEngine

    def __init__(self, engine: Engine, shape: GraphShape) -> None:
        super().__init__(engine, shape)
        self._deal: _Deal | None = None
        self._cut = 0  # a place in `_CUTS`

    def _each(self, task: Callable[[Shard], Part], odds: Odds) -> list[Part]:
        with explained("weigh the pairs against their rivals"):
            return self._run(lambda shard: ({}, task(shard)), self._rows(odds))[1]

    def _store(
        self,
        path: str,
        task: Callable[[Shard], tuple[Columns, Part]],
        odds: Odds,
        wanted: Flags | None = None,
        linked: Flags | None = None,
    ) -> list[Part]:
        with explained(f"write {path}"):
            rows, parts = self._run(task, self._rows(odds, wanted, linked))
            self.engine.store_frame(path, rows.orderBy(*rows.columns[:2]))
        return parts

    def _run(
        self, task: Callable[[Shard], tuple[Columns, Part]], rows: DataFrame
    ) -> tuple[DataFrame, list[Part]]:
        """The task's rows, and its other results. An empty shard, worked here, shows their form."""
        work = _Work(self.shape, task)
        empty = work(self.engine.empty(rows))
        results = rows.groupBy("shard").applyInArrow(
            lambda table: work(table), from_arrow_schema(empty.schema)
        )
        if empty.num_columns > 2:
            results = self.engine.keep(results)
        found = sorted(results.where("part IS NOT NULL").select("shard", "part").collect())
        parts = [part for _, part in found] or empty["part"].to_pylist()
        return results.where("part IS NULL").drop("shard", "part"), [pickle.loads(part) for part in parts]

    def _rows(self, odds: Odds, wanted: Flags | None = None, linked: Flags | None = None) -> DataFrame:
        """The last deal, if it serves."""
        bits = odds.by_pattern + odds.scarcity.max()
        held = odds.heard if wanted is None else odds.heard | wanted
        bound = np.zeros(len(bits), bool) if linked is None else linked
        if self.shape.pairing.constrained:
            bound = bits >= _CUTS[self._cut]
        if self._deal is None or (held & ~self._deal.held).any() or (bound & ~self._deal.bound).any():
            self.engine.release(self._deal.rows if self._deal else None)
            self._deal = self._dealt(bits, held | (bits >= FLOOR - _MARGIN), bound)
        return self._deal.rows

    def _dealt(self, bits: Any, held: Flags, bound: Flags) -> _Deal:
        shape, engine = self.shape, self.engine
        pairs, size = engine.keep_counted(self._pairs(bits, held))
        shards, stars = -(-size // SHARD_PAIRS) or 1, None
        while shards > 1 and stars is None:
            may_cut = shape.pairing.constrained and self._cut < len(_CUTS) - 1
            if shape.pairing.constrained:
                bound = bits >= _CUTS[self._cut] - _MARGIN
            least = engine.dialect.literal(float(bits[bound].min(initial=np.inf)))
            stars = self._components(pairs.where(f"marked OR odds >= {least}"), size, may_cut)
            self._cut += stars is None
        rows = engine.keep(self._query("rows", pairs=pairs, stars=stars, shards=shards))
        if shards > 1 and self._cut:
            engine.note(f"a component has over {LARGEST_COMPONENT:,} records, so it is cut at its weak pairs")
            starts = np.cumsum(shape.records)[:-1].tolist()
            plain, rows = (
                rows,
                engine.keep(self._query("rivals", rows=rows, starts=starts, labels=shape.labels)),
            )
            engine.release(plain)
        for spent in (pairs, stars):
            engine.release(spent)
        return _Deal(rows, held, bound if shards > 1 else held)

    def _pairs(self, bits: Any, held: Flags) -> DataFrame:
        patterns = pa.table({"pattern": np.flatnonzero(held).astype(np.int32), "odds": bits[held]})
        chosen = self.engine.session.createDataFrame(patterns)
        return self._query("pairs", patterns=chosen, accepts=self.shape.accepts, labels=self.shape.labels)

    def _components(self, edges: DataFrame, size: int, may_give_up: bool) -> DataFrame | None:
        """Rows (l, r) that join each record to the least of its component; None if one grows too large.

        In each round, every part of the graph is replaced by a star for each of its own components.
        """
        while True:
            dealt = self._query("edges", edges=edges, parts=-(-size // PART_EDGES) or 1)
            before = edges
            edges, size = self.engine.keep_counted(dealt.groupBy("part").applyInArrow(_stars, "l int, r int"))
            self.engine.release(before)
            ((settled, largest),) = self._query("stars", edges=edges).collect()
            if may_give_up and largest > LARGEST_COMPONENT:
                self.engine.release(edges)
                return None
            if settled:
                return edges

    def _query(self, template: str, **values: Any) -> DataFrame:
        """Each frame among the values becomes a view."""
        for key, value in values.items():
            if isinstance(value, DataFrame):
                values[key] = f"linkspec_shards_{key}"
                value.createOrReplaceTempView(values[key])
        return self.engine.frame(self.engine.dialect.render(f"shards/{template}", **values))


@dataclass(frozen=True)
class _Work:
    """Runs on an executor. Gives the task's rows, and then one row that holds its other result."""

    shape: GraphShape
    task: Callable[[Shard], tuple[Columns, Any]]

    def __call__(self, rows: pa.Table) -> pa.Table:
        rows = rows.sort_by(
            [("l", "ascending"), ("r", "ascending")]
        )  # Sums then come out alike on every run.
        columns = {name: rows[name].to_numpy() for name in rows.column_names if name != "odds"}
        recs, first, ends = np.unique([columns["l"], columns["r"]], return_index=True, return_inverse=True)
        columns["l"], columns["r"] = ends.reshape(2, -1).astype(np.int32)

        def by_record(name: str) -> Any:
            return np.concatenate([columns[f"l_{name}"], columns[f"r_{name}"]])[first]

        source = np.searchsorted(np.cumsum(self.shape.records), recs, side="right").astype(np.int8)
        number = columns["shard"][:1]
        shard = Shard(
            self.shape, columns, source, lambda: by_record("fingerprint"), by_record("home") == number
        )
        found, part = self.task(shard)
        found = {name: recs[values] if name in _RECORD_COLUMNS else values for name, values in found.items()}
        last = pa.table({"shard": [int(number.sum())], "part": [pickle.dumps(part)]})
        return pa.concat_tables([pa.table(found), last], promote_options="default")


def _stars(edges: pa.Table) -> pa.Table:
    recs, ends = np.unique([edges["l"].to_numpy(), edges["r"].to_numpy()], return_inverse=True)
    component = components(len(recs), *ends.reshape(2, -1))
    least = recs[np.unique(component, return_index=True)[1]][component]
    return pa.table({"l": recs[recs != least], "r": least[recs != least]})

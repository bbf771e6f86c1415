"""The cheapest union of blocks that holds enough of the matches.

A group of pairs is known by a mask, with a bit for each key on which its pairs agree. A block is a mask
too, and holds the groups that have all its bits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import Flags, Floats, Ints

Union = tuple[int, ...]  # of blocks, in order
Score = Callable[[Floats, Floats], Floats]  # from loss and pairs; lower is better

_PROPOSALS = 3  # rounds of new blocks at one price
_BISECTIONS = 3
_STEEP = 1e3  # how much worse it is to miss a limit than to spend


def bits(mask: int) -> list[int]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return found


@dataclass(frozen=True)
class Groups:
    masks: Ints
    pairs: Floats

    @classmethod
    def of(cls, masks: Ints, pairs: Floats) -> Groups:
        distinct, place = np.unique(masks, return_inverse=True)
        totals = np.bincount(place, pairs, len(distinct)).astype(float)
        return cls(distinct[totals > 0], totals[totals > 0])

    def held(self, blocks: Sequence[int]) -> Flags:
        """Group × block."""
        wanted = np.array(blocks, np.int64)
        return self.masks[:, None] & wanted == wanted

    def outside(self, blocks: Sequence[int]) -> Groups:
        rows = ~self.held(blocks).any(axis=1)
        return Groups(self.masks[rows], self.pairs[rows])

    def within(self, block: int) -> float:
        return float(self.pairs @ (self.masks & block == block))

    @property
    def total(self) -> float:
        return float(self.pairs.sum())

    def after_moves(self, union: Union, pool: Sequence[int]) -> Floats:
        """The pairs left outside when one block of `union` goes (rows) and one of `pool` comes (columns).

        In the last row none goes, and in the last column none comes.
        """
        held = self.held(union)
        holders = held.sum(axis=1)
        rows = np.flatnonzero(holders <= 1)
        coming = np.ones((len(rows), len(pool) + 1))
        coming[:, :-1] = ~Groups(self.masks[rows], self.pairs[rows]).held(pool)
        only = np.column_stack([held[rows], holders[rows] == 0]) * self.pairs[rows, None]
        left = only.T @ coming
        left[:-1] += left[-1]
        return left


NO_GROUPS = Groups(np.zeros(0, np.int64), np.zeros(0))


@dataclass(frozen=True)
class Point:
    """A union, the matches that it loses, and the pairs that it makes."""

    union: Union
    loss: float
    pairs: float


@dataclass(frozen=True)
class Cover:
    """A local search. Each step adds a block, drops one, or swaps one for another."""

    matches: Groups
    pairs: Groups
    # The blocks worth trying beside a union, when a match is worth so many pairs.
    propose: Callable[[Union, float], Iterable[int]]
    unlisted: Callable[[int], float]  # a block's pairs that are in none of the groups
    at_most: int
    overhead: Callable[[int], float] = lambda block: 0.0  # what else a block costs, as a number of pairs
    shakes: int = 2  # rounds of a wider search, at the end

    def point(self, union: Union) -> Point:
        pairs = self.pairs.total - self.pairs.outside(union).total + sum(map(self.unlisted, union))
        return Point(union, self.matches.outside(union).total, pairs)

    def trade_off(
        self, prices: Iterable[float], limit: float, budget: float, known: Mapping[float, Point] | None = None
    ) -> dict[float, Point]:
        """The best union at each rising price, until one loses at most `limit` or makes over `budget`.

        Those that are `known` need no search.
        """
        found: dict[float, Point] = {}
        union: Union = ()
        for price in prices:
            point = (
                self.point(known[price].union) if known and price in known else self._at_price(union, price)
            )
            found[price], union = point, point.union
            if union and (point.loss <= limit or point.pairs > budget):
                break
        return found

    def cheapest(self, by_price: dict[float, Point], limit: float, budget: float) -> Point:
        """From `trade_off`: the fewest pairs that lose at most `limit`, else the least loss in `budget`."""

        def enough(point: Point) -> bool:
            return point.loss <= limit or point.pairs > budget

        prices = list(by_price)
        high = next((price for price in prices if by_price[price].union and enough(by_price[price])), None)
        if high is None:
            return by_price[prices[-1]]
        low = prices[max(prices.index(high) - 1, 0)]
        starts = [by_price[low], by_price[high]]
        for _ in range(_BISECTIONS):
            price = (low * high) ** 0.5
            point = self._at_price(starts[0].union, price)
            low, high = (low, price) if enough(point) else (price, high)
            starts[int(enough(point))] = point

        def score(loss: Floats, pairs: Floats) -> Floats:
            return pairs + _STEEP * (
                high * np.maximum(loss - limit, 0) + _STEEP * np.maximum(pairs - budget, 0)
            )

        ends = [self._improve(start.union, high, score) for start in starts]
        best = min(ends, key=lambda end: self._value(end, score))
        tried = {block for point in (*by_price.values(), *starts, *ends) for block in point.union}
        for _ in range(self.shakes):
            pool = {*tried, *self.propose(best.union, high)}
            # Make do without each block in turn, which may lead further than single steps can.
            shaken = [self._descend(set(best.union) - {block}, pool - {block}, score) for block in best.union]
            better = min(map(self.point, shaken), key=lambda end: self._value(end, score), default=best)
            if self._value(better, score) >= self._value(best, score) * (1 - 1e-9):
                break
            best = self._improve(better.union, high, score)
        return best

    def _at_price(self, union: Union, price: float) -> Point:
        return self._improve(union, price, lambda loss, pairs: pairs + price * loss)

    def _value(self, point: Point, score: Score) -> float:
        return float(score(np.array(point.loss), np.array(point.pairs))) + sum(
            map(self.overhead, point.union)
        )

    def _improve(self, union: Union, price: float, score: Score) -> Point:
        for _ in range(_PROPOSALS):
            before, union = union, self._descend(union, self.propose(union, price), score)
            if union == before:
                break
        return self.point(union)

    def _descend(self, start: Iterable[int], others: Iterable[int], score: Score) -> Union:
        union = tuple(sorted(start))
        pool = sorted({*union, *others})
        costs = np.array([*([self.unlisted(block), self.overhead(block)] for block in pool), [0, 0]])
        while (better := self._step(union, pool, costs, score)) is not None:
            union = better
        return union

    def _step(self, union: Union, pool: Sequence[int], costs: Floats, score: Score) -> Union | None:
        """The best move, if any gains. `costs`: unlisted pairs and overhead, for `pool` and then for none."""
        places = [pool.index(block) for block in union]
        own = costs[[*places, -1]]
        unlisted, overhead = np.moveaxis(own.sum(axis=0) - own[:, None] + costs, -1, 0)
        pairs = self.pairs.total - self.pairs.after_moves(union, pool) + unlisted
        values = score(self.matches.after_moves(union, pool), pairs) + overhead
        now = values[-1, -1]
        values[:, places] = np.inf
        if len(union) == self.at_most:
            values[-1] = np.inf
        # A gain must be more than rounding, and of equal moves the first is taken.
        best, noise = values.min(), 1e-9 * abs(now) + 1e-15
        if best >= now - noise:
            return None
        going, coming = np.argwhere(values <= best + 1e-12 * abs(best))[0]
        return tuple(sorted([*union[:going], *union[going + 1 :], *pool[coming : coming + 1]]))

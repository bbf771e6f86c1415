"""Builds blocks from keys: what a conjunction of keys would cost, and which ones are worth trying."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from linkspec.linkage.arrays import Floats
from linkspec.linkage.cover import Groups, Union, bits

_MOST_KEYS = 12  # of one block
_BEAM = 10  # conjunctions of each length that are extended
_PROPOSED = 40
_SEEN_TOGETHER = 5  # random pairs that must agree on two keys before they count as dependent
# One more key cuts a block's pairs a hundredfold, say, and its matches by half: 100**0.15 is 2.
_TIGHTENING = 0.15


@dataclass(frozen=True)
class Keys:
    """What is known of each key before any block is joined."""

    fields: Sequence[int]  # the field that it is drawn from
    whole: Sequence[bool]  # whether it is the field's whole value, which implies the field's other keys
    rates: Floats  # the share of all pairs that agree on it
    sample: Groups  # of pairs drawn at random
    pairs: float
    _chances: dict[int, float] = field(default_factory=dict)

    @cached_property
    def _same_field(self) -> Floats:
        return np.equal.outer(self.fields, self.fields)

    @cached_property
    def _family(self) -> list[int]:
        """For each key, a mask of all the keys of its field."""
        return (self._same_field @ (1 << np.arange(len(self.fields)))).tolist()

    @cached_property
    def _lift(self) -> Floats:
        """How many times more often than by chance two keys agree together, as town and postcode do."""
        agrees = self.sample.held([1 << key for key in range(len(self.rates))]).astype(float)
        together = (agrees.T * self.sample.pairs) @ agrees
        expected = np.outer(self.rates, self.rates) * max(self.sample.total, 1)
        lift = np.maximum(together - np.sqrt(together), 0) / np.maximum(expected, 1e-30)
        return np.where(together >= _SEEN_TOGETHER, np.maximum(lift, 1), 1)

    def _narrowing(self, keys: Sequence[int]) -> Floats:
        """For each key, the share of the pairs that agree on `keys` that agree on it too."""
        return np.minimum(self.rates * self._lift[keys].max(axis=0, initial=1), 1)

    def by_chance(self, block: int) -> float:
        """The pairs of strangers that a block is expected to make."""
        if block not in self._chances:
            keys = bits(block)
            commonest = max(keys, key=self.rates.__getitem__)
            keys.remove(commonest)
            before = self.by_chance(block ^ 1 << commonest) if keys else self.pairs
            self._chances[block] = before * float(self._narrowing(keys)[commonest])
        return self._chances[block]

    def implied(self, block: int) -> int:
        """All the keys on which a block's pairs agree."""
        for key in bits(block):
            block |= self._family[key] * self.whole[key]
        return block

    def tightest(self) -> int:
        """The block of every field's rarest key."""
        rarest = {self.fields[key]: key for key in np.lexsort((np.array(self.whole), -self.rates)).tolist()}
        return sum(1 << key for key in sorted(rarest.values(), key=lambda key: self.rates[key])[:_MOST_KEYS])

    def neighbours(self, union: Union) -> list[int]:
        """Each block without one of its keys, or with another key of that field in its place."""
        found = []
        for block in union:
            for key in bits(block):
                rest = block & ~(1 << key)
                found += [rest | 1 << other for other in bits(self._family[key])]
                found += [rest] * bool(rest)
        return found

    def grow(self, matches: Groups, price: float, negligible: float) -> list[int]:
        """By beam search, the blocks whose `matches`, at `price` pairs each, most exceed their own pairs.

        A block takes one key from a field, and no more keys once its pairs are `negligible`.
        """
        agrees = matches.held([1 << key for key in range(len(self.rates))]).astype(float)
        worth: dict[int, float] = {}
        beam = {0: self.pairs}
        for _ in range(_MOST_KEYS):
            held = (matches.held(list(beam)).T * matches.pairs) @ agrees
            costs = np.array([cost * self._narrowing(bits(block)) for block, cost in beam.items()])
            held[[self._same_field[bits(block)].any(axis=0) for block in beam] | (held <= 0)] = 0
            promise = held * np.minimum(0.2 * price * held / np.maximum(costs, 1e-30), 1) ** _TIGHTENING
            parents, beam = list(beam), {}
            for place in np.argsort(-promise, axis=None, kind="stable")[
                : min(np.count_nonzero(held), 8 * _BEAM)
            ]:
                parent, key = divmod(int(place), len(self.rates))
                block, cost = parents[parent] | 1 << key, costs[parent, key]
                if block not in worth:
                    worth[block] = price * held[parent, key] - cost
                    if len(beam) < _BEAM and cost > max(negligible, 0.02 * price * held[parent, key]):
                        beam[block] = cost
            if not beam:
                break
        return sorted(worth, key=lambda block: -worth[block])[:_PROPOSED]

    def guessed_matches(
        self, missing: Floats, moving: Sequence[bool], seed: int, count: int = 6000
    ) -> Groups:
        """How matches usually agree, to choose the pilot's blocks by. It sums to 1.

        Some matches are sloppy in every field, some have moved house, and a loose key survives more errors
        than a tight one. `missing` and `moving` are by field.
        """
        rng = np.random.default_rng(seed)
        errors = rng.choice([0.1, 0.3, 0.55], (count, 1), p=[0.45, 0.35, 0.2])
        moved = (rng.random((count, 1)) < 0.15) & np.array(moving)
        present = rng.random((count, len(missing))) >= missing
        right = (rng.random(present.shape) >= errors) & ~moved
        near = (rng.random(present.shape) < 0.7) & ~moved
        evidence = -np.log(np.clip(self.rates, 1e-30, 0.999))
        looseness = 1 - evidence / (evidence * self._same_field).max(axis=1)
        survives = (rng.random((count, len(self.rates))) < 0.35 + 0.6 * looseness) & ~np.array(self.whole)
        fields = list(self.fields)
        agrees = present[:, fields] & (right[:, fields] | (near[:, fields] & survives))
        return Groups.of(agrees @ (1 << np.arange(len(fields))), np.full(count, 1 / count))

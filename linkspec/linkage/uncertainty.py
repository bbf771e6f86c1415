"""95% intervals that allow for doubt about the model as well as for counting noise.

Inside the blocks, the model may be wrong about the odds of many pairs in the same direction, and more so
the surer it is. Outside them, the number of matches is an extrapolation.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import TINY, Flags, Floats, Ints
from linkspec.linkage.ledger import Ledger

_Z = 1.96


@dataclass(frozen=True)
class Doubt:
    """All zero where the spec fixes the model."""

    bits: float = 0.0  # by which all odds may be off
    slope: float = 0.0  # and by this share of their size
    fewer_outside: float = 1.0  # factors on the matches outside the blocks
    more_outside: float = 1.0
    clump: float = 1.0  # the records of a typical match's entity: a record that is missed takes as many pairs
    noise: bool = False


@dataclass(frozen=True)
class Amounts:
    """Expected numbers of pairs, with what they would be under the least and most favourable models."""

    estimate: Floats
    low: Floats
    high: Floats
    clump: float  # how many of them come together; 0 where the numbers are exact

    def total(self, rows: Flags) -> Amounts:
        estimate, low, high = (np.asarray(part[rows].sum()) for part in (self.estimate, self.low, self.high))
        return Amounts(estimate, low, high, self.clump)

    def by_cut(self, weights: Flags, step: Ints, steps: int, always: Flags) -> Amounts:
        """For each k up to `steps`: the total over rows whose `step` is below k, and the `always` rows."""

        def running(part: Floats) -> Floats:
            return np.concatenate([[0], np.cumsum(np.bincount(step, part * weights, steps))]) + np.sum(
                part * always
            )

        return Amounts(running(self.estimate), running(self.low), running(self.high), self.clump)

    @property
    def upper(self) -> Floats:
        if not self.clump:
            return self.high
        # A Poisson count with a mean below 0.025 is nil, 39 times in 40.
        counting = np.where(self.high < 0.025 * self.clump, 0, self._noise(self.high))
        return self.estimate + np.hypot(self.high - self.estimate, counting)

    @property
    def lower(self) -> Floats:
        if not self.clump:
            return self.low
        return np.maximum(self.estimate - np.hypot(self.estimate - self.low, self._noise(self.estimate)), 0)

    def _noise(self, mean: Floats) -> Floats:
        return _Z * np.sqrt(self.clump * mean) + self.clump / 2


def amounts(ledger: Ledger, doubt: Doubt) -> tuple[Amounts, Amounts]:
    """The matches and the non-matches of each row."""
    matches, others = ledger.matches, ledger.others
    if not doubt.noise:
        return Amounts(matches, matches, matches, 0), Amounts(others, others, others, 0)
    pairs = matches + others
    factor = np.exp2(doubt.bits + doubt.slope * np.minimum(np.abs(ledger.log_odds), 30))

    def part(these: Floats, those: Floats) -> tuple[Floats, Floats]:
        low, high = these / factor, these * factor
        return pairs * low / np.maximum(low + those, TINY), pairs * high / np.maximum(high + those, TINY)

    low, high = part(matches, others)
    low = np.where(ledger.inside, low, matches * doubt.fewer_outside)
    high = np.where(ledger.inside, high, matches * doubt.more_outside)
    # Two entities that are confused make a false pair of each two of their records.
    confused = max(doubt.clump**2 / 2, doubt.clump)
    return Amounts(matches, low, high, doubt.clump), Amounts(others, *part(others, matches), confused)

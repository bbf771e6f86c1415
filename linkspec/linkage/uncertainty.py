"""95% intervals that allow for doubt about the model as well as for counting noise.

Inside the blocks, the model may be wrong about the odds of many pairs in the same direction, and more so
the surer it is. Outside them, the number of matches is an extrapolation.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import TINY, Floats
from linkspec.linkage.ledger import Ledger

_Z = 1.96


@dataclass(frozen=True)
class Doubt:
    """All zero where the spec fixes the model."""

    bits: float = 0.0  # by which all odds may be off
    slope: float = 0.0  # and by this share of their size
    fewer_outside: float = 1.0  # factors on the matches outside the blocks
    more_outside: float = 1.0
    noise: bool = False


@dataclass(frozen=True)
class Amounts:
    """Expected numbers of pairs, with what they would be under the least and most favourable models."""

    estimate: Floats
    low: Floats
    high: Floats
    noise: bool

    def total(self, weights: Floats) -> Amounts:
        return Amounts(*(np.sum(part * weights) for part in (self.estimate, self.low, self.high)), self.noise)

    def by_cut(self, weights: Floats, step: np.ndarray, steps: int, always: Floats) -> Amounts:
        """For each k from 0 to `steps`: the total over rows whose `step` is below k, plus the `always` rows."""

        def running(part: Floats) -> Floats:
            return np.concatenate([[0], np.cumsum(np.bincount(step, part * weights, steps))]) + np.sum(
                part * always
            )

        return Amounts(running(self.estimate), running(self.low), running(self.high), self.noise)

    @property
    def upper(self) -> Floats:
        if not self.noise:
            return self.high
        # A Poisson count with a mean below 0.025 is nil, 39 times in 40.
        counting = np.where(self.high < 0.025, 0, _Z * np.sqrt(self.high) + 0.5)
        return self.estimate + np.hypot(self.high - self.estimate, counting)

    @property
    def lower(self) -> Floats:
        if not self.noise:
            return self.low
        return np.maximum(
            self.estimate - np.hypot(self.estimate - self.low, _Z * np.sqrt(self.estimate) + 0.5), 0
        )


def amounts(ledger: Ledger, doubt: Doubt) -> tuple[Amounts, Amounts]:
    """The matches and the non-matches of each row."""
    matches, others = ledger.matches, ledger.others
    if not doubt.noise:
        return Amounts(matches, matches, matches, False), Amounts(others, others, others, False)
    pairs = matches + others
    factor = np.exp2(doubt.bits + doubt.slope * np.minimum(np.abs(ledger.log_odds), 30))

    def part(these: Floats, those: Floats) -> tuple[Floats, Floats]:
        low, high = these / factor, these * factor
        return pairs * low / np.maximum(low + those, TINY), pairs * high / np.maximum(high + those, TINY)

    low, high = part(matches, others)
    low = np.where(ledger.inside, low, matches * doubt.fewer_outside)
    high = np.where(ledger.inside, high, matches * doubt.more_outside)
    return Amounts(matches, low, high, True), Amounts(others, *part(others, matches), True)

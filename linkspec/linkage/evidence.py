"""The counts that a model is fitted to. No record or pair appears in them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from linkspec.linkage.arrays import Floats, Ints, probability
from linkspec.linkage.layout import Layout
from linkspec.linkage.region import Scheme


class Status(IntEnum):
    """What, beside its probability, bears on a pair's decision."""

    OPEN = 0
    OUTRANKED = 1  # a rival is as likely or more, so under one-to-one it cannot be a link
    ACCEPTED = 2
    DISPUTED = 3  # accepted, but so is a rival
    LABELLED_MATCH = 4
    LABELLED_NON_MATCH = 5


@dataclass(frozen=True)
class Counts:
    codes: Ints  # pattern × component
    pairs: Floats


@dataclass(frozen=True)
class Totals:
    """From value counts: how many of all the pairs in scope have a (level, band) of one component."""

    level: Ints
    band: Ints
    pairs: Floats
    records: Floats  # how many matches could have it, give or take a factor


@dataclass(frozen=True)
class Evidence:
    layout: Layout
    scheme: Scheme  # the blocks, or as much of them as patterns can tell
    candidates: Counts
    sample: Counts  # of pairs drawn at random from all those in scope
    totals: tuple[Totals, ...]
    pairs: int
    records: int
    most_matches: float  # what one-to-one or many-to-one allows
    within: bool = False  # whether records of one source are paired

    @property
    def has_rivals(self) -> bool:
        """Whether one pair's being a match can rule out another's."""
        return self.most_matches < self.pairs


@dataclass(frozen=True)
class Cells:
    """Candidate pairs grouped by pattern and by the bits that rivals and labels add to their odds."""

    pattern: Ints
    shift: Floats
    pairs: Floats

    @classmethod
    def plain(cls, pairs: Floats) -> Cells:
        return cls(np.arange(len(pairs)), np.zeros(len(pairs)), pairs)

    def topped_up(self, pairs: Floats) -> Cells:
        """With unshifted cells for whatever these lack of `pairs`, by pattern."""
        rest = pairs - np.bincount(self.pattern, self.pairs, len(pairs))
        pattern = np.flatnonzero(rest)
        return Cells(
            np.concatenate([self.pattern, pattern]),
            np.concatenate([self.shift, np.zeros(len(pattern))]),
            np.concatenate([self.pairs, rest[pattern]]),
        )

    def chances(self, log_odds: Floats) -> Floats:
        """That a pair of each cell is a match."""
        return probability(log_odds[self.pattern] + self.shift)

"""The sample's values under each reading, its likely matches, and how well two readings agree on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from linkspec.starting.readings import Reading

Index = NDArray[np.intp]

# Fewer likely matches than this say too little about a column.
ENOUGH_PAIRS = 12
_MOST_PAIRS = 500


@dataclass(frozen=True, eq=False)
class Values:
    """An entry for each sampled record of one file."""

    reading: Reading
    labels: NDArray[np.object_]  # as typed, where the column has few values; else empty
    plain: NDArray[np.object_]  # without case, accents and punctuation; empty where missing
    amounts: NDArray[np.float64]  # of a number, or of a date in days; else NaN

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(self.plain != "")

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        """Equal for equal values, in any file. Their order means nothing."""
        return np.fromiter(map(hash, self.plain), np.int64, len(self.plain))

    @cached_property
    def frequencies(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        codes, counts = np.unique(self.codes[self.present], return_counts=True)
        return codes, counts / max(counts.sum(), 1)

    @cached_property
    def chance(self) -> float:
        """That two records agree, if they are taken at random."""
        return float((self.frequencies[1] ** 2).sum()) or 1.0

    @property
    def bits(self) -> float:
        """What agreement on it tells, for the average record."""
        return float(-np.log2(self.chance) * self.present.mean())

    @cached_property
    def has_words(self) -> bool:
        return (
            self.reading.is_wordy
            and sum(" " in text for text in self.plain[:200]) >= len(self.plain[:200]) / 10
        )

    @cached_property
    def equal_pairs(self) -> Pairs:
        """Each record with the next that has the same value."""
        records = np.flatnonzero(self.present)
        records = records[np.argsort(self.codes[records], kind="stable")]
        pairs = Pairs(records[:-1], records[1:], np.ones(len(records))[1:])
        return pairs.where(self.codes[pairs.left] == self.codes[pairs.right])

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        size = 4 if self.reading.type in ("date", "code") else 3
        return np.array([(hash(text[:size]), hash(text[-size:])) for text in self.plain])

    def resembles(self, pairs: Pairs) -> NDArray[np.bool_]:
        """Within the file. A slip of the finger leaves the start of a value, or its end."""
        return np.asarray((self._ends[pairs.left] == self._ends[pairs.right]).any(axis=1))

    def word_sets(self, records: Index) -> list[set[str]]:
        return [set(text.split()) for text in self.plain[records]]


@dataclass(frozen=True)
class Pairs:
    """Records of two files, or of one, with many rare words in common. The most alike come first."""

    left: Index
    right: Index
    similarity: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.left)

    def where(self, chosen: NDArray[np.bool_] | slice) -> Pairs:
        return Pairs(self.left[chosen], self.right[chosen], self.similarity[chosen])

    def best(self) -> Pairs:
        """Those nearly as alike as the best few. The rest may be neighbours or relatives."""
        top = self.similarity[:ENOUGH_PAIRS]
        return self.where(self.similarity >= 0.7 * top.min(initial=1))

    def first(self) -> Pairs:
        return self.where(slice(_MOST_PAIRS))

    def shuffled(self) -> Pairs:
        """The same records, wrongly paired: what chance alone would give."""
        return Pairs(self.left, np.random.default_rng(0).permutation(self.right), self.similarity)

    def with_both(self, a: Values, b: Values) -> Pairs:
        return self.where(a.present[self.left] & b.present[self.right])


def same_record(values: Sequence[Values]) -> Pairs:
    """Each record with itself, for setting two columns of a file against each other."""
    records = np.flatnonzero(np.logical_and.reduce([each.present for each in values]))[:_MOST_PAIRS]
    return Pairs(records, records, np.ones(len(records)))


def beyond_chance(share: float, chance: float) -> float:
    """Cohen's kappa: 0 for what chance gives, and 1 for agreement throughout."""
    return max(share - chance, 0) / (1 - chance) if chance < 1 else 0.0


def value_overlap(a: Values, b: Values) -> tuple[float, float]:
    """The share of the two distributions that is common to both, and the chance that two values agree."""
    (codes_a, shares_a), (codes_b, shares_b) = a.frequencies, b.frequencies
    _, in_a, in_b = np.intersect1d(codes_a, codes_b, assume_unique=True, return_indices=True)
    return float(np.minimum(shares_a[in_a], shares_b[in_b]).sum()), float(shares_a[in_a] @ shares_b[in_b])


def equal_share(a: Values, b: Values, pairs: Pairs) -> float:
    return _mean(a.codes[pairs.left] == b.codes[pairs.right])


def common_words(a: Values, b: Values, pairs: Pairs) -> float:
    """The mean share of the words in either value that are in both."""
    sets = zip(a.word_sets(pairs.left), b.word_sets(pairs.right), strict=True)
    return _mean([len(x & y) / len(x | y) for x, y in sets])


def containment(part: Values, whole: Values, pairs: Pairs) -> float:
    """How far, beyond chance, the words of `part` are among those of `whole`."""

    def share(pairs: Pairs) -> float:
        sets = zip(part.word_sets(pairs.left), whole.word_sets(pairs.right), strict=True)
        return _mean([x <= y for x, y in sets])

    pairs = pairs.with_both(part, whole)
    seen = share(pairs)
    return beyond_chance(seen, share(pairs.shuffled())) if seen and len(pairs) >= 3 else 0.0


def closeness(a: Values, b: Values, pairs: Pairs) -> float:
    """How far, beyond chance, two amounts are as close as only a tenth of wrong pairs are."""
    gaps, wrong = (np.abs(a.amounts[p.left] - b.amounts[p.right]) for p in (pairs, pairs.shuffled()))
    gaps, wrong = gaps[np.isfinite(gaps)], wrong[np.isfinite(wrong)]
    if min(len(gaps), len(wrong)) < ENOUGH_PAIRS:
        return 0.0
    near = np.quantile(wrong, 0.1)
    return beyond_chance(_mean(gaps <= near), _mean(wrong <= near))


def _mean(values: Sequence[float] | NDArray[np.bool_]) -> float:
    return float(np.mean(values)) if len(values) else 0.0

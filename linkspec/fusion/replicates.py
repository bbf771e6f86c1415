"""Reweightings of a file that vary as a fresh sample of the same design would."""

from __future__ import annotations

import numpy as np

from linkspec.fusion.data import Floats, Sample, ratio


def half_sample(sample: Sample, random: np.random.Generator) -> Floats:
    """The share of each cell that falls in a random half: half of each stratum's units, or of the rows."""
    if sample.unit is None or sample.strata is None:
        rows = np.maximum(np.floor(_effective_rows(sample) + random.random(len(sample.weight))), 1)
        return np.asarray(random.binomial(rows.astype(np.int64), 0.5) / rows)
    strata = sample.strata
    order = np.lexsort((random.random(len(strata)), strata))
    chosen = np.empty(len(strata))
    chosen[order] = (np.arange(len(strata)) + random.integers(2, size=strata.max() + 1)[strata[order]]) % 2
    return chosen[sample.unit]


def bootstrap(sample: Sample, random: np.random.Generator) -> Floats:
    """A factor on each cell's weight: the Bayesian bootstrap of rows, or Rao and Wu's of units in strata."""
    if sample.unit is None or sample.strata is None:
        rows = np.maximum(_effective_rows(sample), 1)
        return np.asarray(random.gamma(rows) / rows)
    strata = sample.strata
    sizes = np.bincount(strata)
    order = np.argsort(strata, kind="stable")
    drawn = np.repeat(np.arange(len(sizes)), np.maximum(sizes - 1, 0))
    picks = order[(np.cumsum(sizes) - sizes)[drawn] + random.integers(sizes[drawn])]
    factor = np.bincount(picks, minlength=len(strata)) * (sizes / np.maximum(sizes - 1, 1))[strata]
    # A stratum's only unit has no neighbour to differ from, so it varies on its own.
    factor = np.where(sizes[strata] == 1, random.exponential(size=len(strata)), factor)
    # No weight quite vanishes: a label that one unit alone has must keep its place in the tables.
    return np.asarray(np.maximum(factor, 1e-6)[sample.unit])


def _effective_rows(sample: Sample) -> Floats:
    return ratio(sample.weight**2, sample.squares)

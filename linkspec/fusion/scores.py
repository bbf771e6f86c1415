"""How well a set of parents explains a field, from weighted counts and moments."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np
from pgmpy.structure_score import BaseStructureScore
from scipy.special import chdtrc

from linkspec.fusion.data import Sample, Variable, ratio
from linkspec.fusion.fit import information
from linkspec.fusion.moments import Moments, inverse, moments
from linkspec.fusion.structure import LEARNED_CELLS

PENALTY = 1.5  # for each parameter
OWN_PENALTY = 1.0  # AIC's, for a file's own category: a parent that it lacks biases the joined table
_TOO_LARGE = -1e15


class Score(BaseStructureScore):
    """The log likelihood gained over having no parents, less a penalty for each parameter.

    The rows count for their effective size. A row that lacks one of the family gains nothing.
    """

    def __init__(self, sample: Sample, variables: Sequence[Variable]) -> None:
        self.sample = sample
        self.variables = variables
        self._per_weight = sample.effective_size / sample.weight.sum()
        self._scores: dict[tuple[int, frozenset[int]], float] = {}
        self._moments: dict[frozenset[int], Moments] = {}

    def local_score(self, variable: int, parents: Collection[int]) -> float:
        key = variable, frozenset(parents)
        if key not in self._scores:
            score = self._number if self.variables[variable].is_number else self._category
            # Rounding makes arcs that are equally good tie exactly, whatever the last bits say.
            self._scores[key] = round(score(variable, sorted(parents)) * 2**20) / 2**20 if parents else 0.0
        return self._scores[key]

    def _category(self, v: int, parents: list[int]) -> float:
        shape = [self.variables[u].size for u in (*parents, v)]
        if math.prod(shape) > LEARNED_CELLS:
            return _TOO_LARGE * len(parents)
        counts = self.sample.counts([*parents, v], shape).reshape(-1, shape[-1])
        gain = information(counts) * counts.sum() * self._per_weight
        # A combination of parents that no row has costs nothing: no parameter is fitted to it.
        parameters = max(int(counts.any(axis=1).sum()) - 1, 1) * (shape[-1] - 1)
        return float(gain - (PENALTY if self.variables[v].owner is None else OWN_PENALTY) * parameters)

    def _number(self, v: int, parents: list[int]) -> float:
        family = [*parents, v]
        if self.sample.incomplete.intersection(family):
            found = moments(self.sample, self.variables, family)
        else:
            whole = frozenset(self.sample.codes) - self.sample.incomplete
            if whole not in self._moments:
                self._moments[whole] = moments(self.sample, self.variables, sorted(whole))
            found = self._moments[whole]
        parameters = sum(1 if self.variables[u].is_number else self.variables[u].size - 1 for u in parents)
        rows, total = found.weight * self._per_weight, found.between([v], [v])[0, 0]
        if total <= 0 or rows <= parameters + 2:
            return -PENALTY * parameters - 1
        left = max(found.regress([v], parents)[2][0, 0] / total, 1e-12)
        return float(-rows / 2 * math.log(left) - PENALTY * parameters * rows / (rows - parameters - 2))


def steady_effect(
    sample: Sample, variables: Sequence[Variable], v: int, parents: Sequence[int], other: int
) -> tuple[float, float, float]:
    """Cochran, Mantel and Haenszel's test that `other` moves `v` alike in each combination of `parents`.

    Gives the p-value, the statistic, and the rows per occupied combination if `other` joined the parents.
    """
    family = [*parents, other, v]
    shape = [variables[u].size for u in family]
    counts = (
        sample.counts(family, shape).reshape(-1, *shape[-2:]) * sample.effective_size / sample.weight.sum()
    )
    density = counts.sum() / max(np.count_nonzero(counts.sum(axis=2)), 1)
    counts = counts[counts.sum(axis=(1, 2)) > 2]
    rows = counts.sum(axis=(1, 2))
    first, second = (ratio(counts.sum(axis=axis), rows[:, None]) for axis in (2, 1))
    gap = (counts - rows[:, None, None] * first[:, :, None] * second[:, None, :]).sum(axis=0)
    left, right = (p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :]) for p in (first, second))
    covariance = np.tensordot(left * (rows**2 / (rows - 1))[:, None, None], right, (0, 0)).transpose(
        0, 2, 1, 3
    )
    square = covariance.reshape(gap.size, gap.size)
    precision = inverse(square)
    statistic, freedom = (
        float(gap.ravel() @ precision @ gap.ravel()),
        round(float((precision * square).sum())),
    )
    return (float(chdtrc(freedom, statistic)) if freedom else 1.0), statistic, float(density)

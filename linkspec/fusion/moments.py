"""Weighted means and covariances of numbers and of categories' indicators, and regressions from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.fusion.data import Floats, Sample, Variable

_BLOCK = 2_000_000  # entries of the design matrix built at a time
_COLLINEAR = 1e-10


@dataclass(frozen=True)
class Moments:
    """A column for each number, and for each label of each category."""

    columns: dict[int, list[int]]
    weight: float
    mean: Floats
    covariance: Floats

    def at(self, fields: Sequence[int]) -> list[int]:
        return [column for v in fields for column in self.columns[v]]

    def between(self, first: Sequence[int], second: Sequence[int]) -> Floats:
        return self.covariance[np.ix_(self.at(first), self.at(second))]

    def regress(self, targets: Sequence[int], on: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """Intercepts; slopes, a column for each of the targets' columns; and the residual covariance."""
        cross = self.between(on, targets)
        slopes = inverse(self.between(on, on)) @ cross
        intercepts = self.mean[self.at(targets)] - self.mean[self.at(on)] @ slopes
        return intercepts, slopes, self.between(targets, targets) - cross.T @ slopes


def moments(sample: Sample, variables: Sequence[Variable], fields: Sequence[int]) -> Moments:
    """Over the rows that have all of `fields`."""
    columns: dict[int, list[int]] = {}
    width = 0
    for v in fields:
        columns[v] = list(range(width, width + (1 if variables[v].is_number else variables[v].size)))
        width += len(columns[v])
    cells = np.flatnonzero(sample.complete(fields))
    sums, products = np.zeros(width), np.zeros((width, width))
    for block in np.array_split(cells, len(cells) * width // _BLOCK + 1):
        design = np.zeros((len(block), width))
        for v in fields:
            if variables[v].is_number:
                design[:, columns[v][0]] = sample.means[v][block]
            else:
                design[np.arange(len(block)), sample.codes[v][block].astype(int) + columns[v][0]] = 1
        weighted = design * sample.weight[block, None]
        sums += weighted.sum(axis=0)
        products += weighted.T @ design
    if numbers := [v for v in fields if variables[v].is_number]:
        at = [columns[v][0] for v in numbers]
        for factor, scatter in sample.scatter:
            products[np.ix_(at, at)] += factor * scatter.among(fields, numbers)
    total = float(sample.weight[cells].sum())
    mean = sums / (total or 1)
    second = products / (total or 1)
    covariance = second - np.outer(mean, mean)
    varies = np.diag(covariance) > 1e-12 * np.diag(second)
    return Moments(columns, total, mean, covariance * np.outer(varies, varies))


def spreads(covariance: Floats) -> Floats:
    """Standard deviations, infinite for a constant column so that dividing by them removes it."""
    variance = np.diag(covariance)
    return np.sqrt(np.where(variance > 0, variance, np.inf))


def inverse(covariance: Floats) -> Floats:
    """A generalised inverse that does not depend on the columns' units."""
    scale = np.outer(spreads(covariance), spreads(covariance))
    return np.asarray(np.linalg.pinv(covariance / scale, _COLLINEAR, hermitian=True) / scale)

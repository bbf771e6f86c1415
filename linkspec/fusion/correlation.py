"""The correlation of two numbers that are never seen together, and the range that the files leave open."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.errors import InputError
from linkspec.fusion.data import Floats, Sample, Study
from linkspec.fusion.moments import Moments, inverse, moments, spreads


@dataclass(frozen=True)
class Correlation:
    correlation: float
    lower: float
    upper: float


def correlation(
    study: Study, first: int, second: int, given: Sequence[int], related: bool = False
) -> Correlation:
    """With `related`, the auxiliary rows' partial correlation places the estimate within the bounds."""
    owners = {study.variables[v].owner for v in (first, second)} - {None}
    if len(owners) < 2:
        home = first if study.variables[first].owner is not None else second
        value = float(
            _correlations(_moments(study, study.rows_for(home), [first, second]), [first], [second])[0, 0]
        )
        return Correlation(value, value, value)
    pooled = _moments(study, study.pooled, given)
    own = [_moments(study, study.rows_for(v), [*given, v]) for v in (first, second)]
    # Correlations from different rows need not respect that a category's indicators sum to 1: leave one out.
    common = _correlations(pooled, given, given)
    kept = np.diag(common) > 0
    for v in given:
        if not study.variables[v].is_number:
            kept[[column for column in pooled.columns[v] if kept[column]][-1:]] = False
    precision = inverse(common * np.outer(kept, kept))
    y, z = (_correlations(found, given, [v])[:, 0] for found, v in zip(own, (first, second), strict=True))
    if max(y @ precision @ y, z @ precision @ z) >= 1:
        y, z = (
            _through_regression(found, pooled, given, v)
            for found, v in zip(own, (first, second), strict=True)
        )
    centre = float(y @ precision @ z)
    reach = math.sqrt(math.prod(max(1 - float(r @ precision @ r), 0) for r in (y, z)))
    partial = 0.0
    if related and study.auxiliary is not None:
        has = [v for v in given if v in study.auxiliary.codes]
        residual = moments(study.auxiliary, study.variables, [*has, first, second]).regress(
            [first, second], has
        )[2]
        partial = float(residual[0, 1] / spreads(residual).prod())
    return Correlation(centre + partial * reach, centre - reach, centre + reach)


def _moments(study: Study, sample: Sample, fields: Sequence[int]) -> Moments:
    found = moments(sample, study.variables, list(dict.fromkeys(fields)))
    if fields and (
        not found.weight
        or (fields[-1] not in study.common and not found.between(fields[-1:], fields[-1:]).any())
    ):
        names = ", ".join(f"`{study.variables[v].name}`" for v in fields)
        raise InputError(
            f"there is no correlation with `{study.variables[fields[-1]].name}`: "
            f"it does not vary among the rows that have all of {names}"
        )
    return found


def _correlations(found: Moments, first: Sequence[int], second: Sequence[int]) -> Floats:
    spread = spreads(found.covariance)
    return found.between(first, second) / np.outer(spread[found.at(first)], spread[found.at(second)])


def _through_regression(own: Moments, pooled: Moments, given: Sequence[int], v: int) -> Floats:
    """The correlations that the file's regression implies on the pooled rows, which always fit together."""
    _, slopes, residual = own.regress([v], given)
    common = pooled.between(given, given)
    variance = (slopes.T @ common @ slopes + residual)[0, 0]
    return np.asarray((common @ slopes)[:, 0] / spreads(common) / math.sqrt(variance))

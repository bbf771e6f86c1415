"""Where a fit starts, and how the values and priors of a spec bear on it."""

from __future__ import annotations

from typing import Literal

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import TINY, Floats, shares
from linkspec.linkage.layout import Component, States

_MOST_GAPS = 8.0


def limited_gaps(gaps: Floats, overall: float) -> Floats:
    """Each class's share of gaps, with odds at most a few times those of the first class or of all pairs.

    Without a limit, a nearly blank record would match all its neighbours by its gaps alone.
    """
    usual = max(overall, float(gaps.flat[0]))
    return np.minimum(gaps, _MOST_GAPS * usual / (1 + (_MOST_GAPS - 1) * usual))


def usual_levels(component: Component, errors: float) -> Floats:
    """A guess at m, `missing` aside: `errors` miss the first level, and a third of those miss all."""
    count = len(component.levels) - 1
    if component.role != "comparison" or count == 1:
        return np.full(count, 1 / count)
    if count == 2:
        return np.array([1 - errors / 2, errors / 2])
    return np.array([1 - errors, *[errors * 2 / 3 / (count - 2)] * (count - 2), errors / 3])


def blend(estimate: Floats | float, pairs: float, given: Probability | None) -> Floats:
    """An estimate from `pairs` pairs, moved by what the spec says."""
    estimate = np.asarray(estimate, float)
    if given is None:
        return estimate
    weight = 1.0 if given.fixed else given.strength / (given.strength + pairs)
    return (1 - weight) * estimate + weight * given.value


def obey(table: Floats, states: States, side: Literal["m", "u"], pairs: float) -> Floats:
    """A class × state table under the spec's values. Levels with none share what is left, in proportion."""
    given = [getattr(level, side) for level in states.component.levels[1:]]
    if not any(given):
        return table
    mass = np.maximum(table @ states.to_level, TINY)
    levels = shares(mass[:, 1:])
    levels = np.stack([blend(levels[:, number], pairs, value) for number, value in enumerate(given)], axis=1)
    loose = np.array([value is None for value in given])
    if not loose.any():
        loose = np.array([not value.fixed for value in given])
    rest = np.maximum(1 - levels[:, ~loose].sum(axis=1, keepdims=True), 1e-12)
    levels[:, loose] = shares(levels[:, loose]) * rest
    wanted = np.concatenate([mass[:, :1], levels * (1 - mass[:, :1])], axis=1)
    return table * (wanted / mass)[:, states.level]

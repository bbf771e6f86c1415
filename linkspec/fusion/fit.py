"""Weighted maximum likelihood for a given graph: common fields from pooled rows, others from their file."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from linkspec.errors import InputError, LimitError
from linkspec.fusion.data import Flags, Floats, Study, aligned, shares
from linkspec.fusion.moments import moments
from linkspec.fusion.network import Network, Node, Parents, Regression, Table
from linkspec.limits import MAX_TABLE_CELLS


def fit(study: Study, parents: Parents, only: Iterable[int] | None = None) -> Network:
    nodes = {v: fit_node(study, v, parents[v]) for v in (sorted(parents) if only is None else only)}
    return Network(study.variables, nodes)


def fit_node(study: Study, v: int, parents: tuple[int, ...]) -> Node:
    sample, family = study.rows_for(v), (*parents, v)
    if study.variables[v].is_number:
        found = moments(sample, study.variables, family)
        if not found.weight:
            names = ", ".join(f"`{study.variables[u].name}`" for u in family)
            raise InputError(f"no row has all of {names}", "leave out a field that is mostly missing")
        intercept, slopes, residual = found.regress([v], parents)
        return regression(study, v, parents, intercept[0], slopes[:, 0], residual[0, 0])
    check_size(study, family)
    allowed = allowed_in(study, family)
    counts = sample.counts(family, study.shape(family)) * allowed
    probability = shares(_backed_off(counts) * allowed)
    empty = probability.sum(axis=-1, keepdims=True) == 0
    # Parents that allow no label at all are themselves never drawn; the row need only sum to 1.
    even = shares(np.broadcast_to(allowed, counts.shape) + 1.0 * ~allowed.any(axis=-1, keepdims=True))
    return Table(parents, np.where(empty, even, probability), counts.sum(axis=-1) > 0)


def regression(
    study: Study, v: int, parents: tuple[int, ...], intercept: float, slopes: Floats, variance: float
) -> Regression:
    """From the scale of the moments back to the fields' own units."""
    own = study.variables[v]
    terms, at = [], 0
    intercept = own.centre + own.scale * intercept
    for parent in (study.variables[u] for u in parents):
        width = 1 if parent.is_number else parent.size
        terms.append(slopes[at : at + width] * own.scale / parent.scale)
        intercept -= terms[-1][0] * parent.centre
        at += width
    return Regression(parents, float(intercept), tuple(terms), max(float(variance), 0.0) * own.scale**2)


def allowed_in(study: Study, axes: Sequence[int]) -> Flags:
    """Which cells of a table over `axes` break none of the rules that lie wholly within it."""
    allowed = np.ones((1,) * len(axes), dtype=bool)
    for rule in study.rules:
        if set(rule.fields) <= set(axes):
            allowed = allowed & aligned(rule.allowed, rule.fields, axes)
    return allowed


def check_size(study: Study, family: Sequence[int]) -> None:
    if (cells := math.prod(study.shape(family))) > MAX_TABLE_CELLS:
        *parents, child = (f"`{study.variables[v].name}`" for v in family)
        raise LimitError(
            f"{child} given {', '.join(parents)} is a table of {cells:,} cells; "
            f"the limit is {MAX_TABLE_CELLS:,}",
            "use `structure learned`, require fewer arcs, or merge labels with `recode`",
        )


def _backed_off(counts: Floats) -> Floats:
    """Shares of the last axis. A combination with no rows drops its weakest parents until it has some."""
    probability = shares(counts)
    parents = set(range(counts.ndim - 1))
    empty = counts.sum(axis=-1, keepdims=True) == 0
    if not empty.any():
        return probability
    pairs = {axis: counts.sum(axis=tuple(parents - {axis})) for axis in parents}
    for axis in sorted(parents, key=lambda axis: (round(information(pairs[axis]), 12), axis)):
        counts = counts.sum(axis=axis, keepdims=True)
        probability = np.where(empty, shares(counts), probability)
        empty = empty & (counts.sum(axis=-1, keepdims=True) == 0)
    return probability


def information(table: Floats) -> float:
    """The mutual information of a two-way table, in nats."""
    total = table.sum(keepdims=True)
    if not total.any():
        return 0.0
    return (
        _sum_x_log_x(table) - sum(_sum_x_log_x(table.sum(axis=axis)) for axis in (0, 1)) + _sum_x_log_x(total)
    ) / total.item()


def _sum_x_log_x(counts: Floats) -> float:
    positive = counts[counts > 0]
    return float((positive * np.log(positive)).sum())

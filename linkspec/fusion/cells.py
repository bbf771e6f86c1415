"""Combinations of common fields, with their probabilities: the x that every sum in the method runs over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from linkspec.errors import InputError
from linkspec.fusion.data import Codes, Floats, Ints, Sample, Study, aligned, distinct, ravel, systematic
from linkspec.fusion.network import WORK_CELLS, Network, TooLargeError, ancestors


@dataclass(frozen=True)
class Cells:
    fields: tuple[int, ...]
    codes: Codes
    probability: Floats

    def __len__(self) -> int:
        return len(self.probability)

    def locate(self, codes: Codes, length: int) -> Ints:
        """Each row's cell, or -1."""
        columns = [np.concatenate([self.codes[v], codes[v]]) for v in self.fields]
        first, combination = distinct(columns, len(self) + length)
        cell = np.full(len(first), -1)
        cell[combination[: len(self)]] = np.arange(len(self))
        return cell[combination[len(self) :]]

    def total(self, study: Study, by: Sequence[int], values: Floats, weight: Floats | None = None) -> Floats:
        """Σ p(x) values(x) within each combination of `by`, whose axes come first."""
        shape, width = study.shape(by), math.prod(values.shape[1:])
        weighted = (
            values.reshape(len(self), width) * (self.probability if weight is None else weight)[:, None]
        )
        if by:
            index = ravel(self.codes, by, shape, len(self))[:, None] * width + np.arange(width)
            sums = np.bincount(index.ravel(), weighted.ravel(), math.prod(shape) * width).astype(float)
        else:
            sums = weighted.sum(axis=0)
        return sums.reshape(shape + values.shape[1:])


def probabilities(study: Study, network: Network, fields: Sequence[int]) -> Floats:
    common = [v for v in fields if v in study.common]
    others = [v for v in fields if v not in common]
    cells = fitted_cells(study, network, network.context(fields), math.prod(study.shape(others)))
    table = cells.total(study, common, network.conditional(others, cells.codes, len(cells)))
    return aligned(table, [*common, *others], fields)


def fitted_cells(study: Study, network: Network, fields: tuple[int, ...], width: int) -> Cells:
    """The network's P(fields); or the pooled rows' own, where that rests on a number or is too large.

    `width` is how many values the caller will hold for each cell.
    """
    family = max((network.table(v).probability.shape[-1] for v in _specific_tables(network)), default=1)
    most = max(WORK_CELLS // max(width, family**2), 1)
    numbers = any(study.variables[v].is_number for v in ancestors(network.parents, fields))
    if not numbers and math.prod(study.shape(fields)) <= most:
        with suppress(TooLargeError):
            joint = network.joint(fields)
            occurring = np.flatnonzero(joint)
            codes = np.unravel_index(occurring, joint.shape) if fields else ()
            return Cells(fields, dict(zip(fields, codes, strict=True)), joint.ravel()[occurring])
    return observed_cells(study, study.pooled, fields, most)


def observed_cells(study: Study, sample: Sample, fields: tuple[int, ...], most: int) -> Cells:
    """The combinations that occur, or a systematic sample of `most` of them."""
    table = sample.project(fields)
    kept = table.complete(fields) & (table.weight > 0)
    for rule in study.rules:
        if set(rule.fields) <= set(fields):
            kept &= ~rule.broken_by(table.codes)
    if not kept.any():
        names = ", ".join(f"`{study.variables[v].name}`" for v in fields)
        raise InputError(f"no row has all of {names}", "leave out a common field that is mostly missing")
    at, weight = np.flatnonzero(kept), table.weight[kept]
    if len(at) > most:
        hit, weight = systematic(weight, most)
        at = at[hit]
    return Cells(fields, {v: table.codes[v][at] for v in fields}, weight / weight.sum())


def _specific_tables(network: Network) -> list[int]:
    return [
        v
        for v in network.nodes
        if network.variables[v].owner is not None and not network.variables[v].is_number
    ]

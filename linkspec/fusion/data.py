"""What the files come to once SQL has counted them. Fields are known by their position in `variables`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Codes = Mapping[int, Ints]
Arc = tuple[int, int]

MISSING = -1


@dataclass(frozen=True)
class Variable:
    """A field. A number is also cut into classes, which is how a category depends on it."""

    name: str
    owner: int | None  # the one file that has it; None for a common field
    labels: tuple[str, ...] = ()
    cuts: tuple[float, ...] | None = None  # of a number: the top of each class but the last
    centre: float = 0.0  # moments are of (value - centre) / scale
    scale: float = 1.0

    @property
    def is_number(self) -> bool:
        return self.cuts is not None

    @property
    def size(self) -> int:
        return len(self.labels) if self.cuts is None else len(self.cuts) + 1

    def classes(self, values: Floats) -> Ints:
        return np.where(np.isnan(values), MISSING, np.searchsorted(self.cuts or (), values, side="left"))


@dataclass(frozen=True)
class Rule:
    """An `impossible` condition: `allowed` has an axis for each of `fields`."""

    fields: tuple[int, ...]
    allowed: Flags

    def broken_by(self, codes: Codes) -> Flags:
        columns = tuple(codes[v] for v in self.fields)
        return ~self.allowed[columns] & np.all([column != MISSING for column in columns], axis=0)


@dataclass(frozen=True)
class Scatter:
    """The products of numbers that cell means leave out, for each pattern of item non-response."""

    numbers: tuple[int, ...]
    present: Mapping[int, Flags]
    within: Floats  # pattern, number, number

    def among(self, fields: Sequence[int], numbers: Sequence[int]) -> Floats:
        at = [self.numbers.index(v) for v in numbers]
        complete = np.all([self.present[v] for v in fields], axis=0)
        return self.within[complete].sum(axis=0)[np.ix_(at, at)]


@dataclass(frozen=True)
class Sample:
    """One file, as a row for each cell: each combination of labels and classes that occurs in it."""

    name: str
    codes: Codes
    rows: Floats
    weight: Floats
    squares: Floats  # the sum of squared weights
    once: Floats  # the weight, less half of that of people who are in another file too
    means: Mapping[int, Floats] = field(default_factory=dict)
    scatter: tuple[tuple[float, Scatter], ...] = ()  # each with the factor on its weights
    unit: Ints | None = None  # the cell's sampling unit, where a design is declared
    strata: Ints | None = None  # of each unit

    @cached_property
    def effective_size(self) -> float:
        """Kish's."""
        return float(self.weight.sum() ** 2 / self.squares.sum()) if self.weight.any() else 0.0

    @cached_property
    def incomplete(self) -> frozenset[int]:
        return frozenset(v for v, codes in self.codes.items() if (codes == MISSING).any())

    def complete(self, fields: Iterable[int]) -> Flags:
        found = np.ones(len(self.weight), dtype=bool)
        for v in self.incomplete.intersection(fields):
            found &= self.codes[v] != MISSING
        return found

    def counts(self, fields: Sequence[int], shape: Sequence[int]) -> Floats:
        """The weighted table of the rows that have all of `fields`."""
        index, weight = ravel(self.codes, fields, shape, len(self.weight)), self.weight
        if self.incomplete.intersection(fields):
            kept = self.complete(fields)
            index, weight = index[kept], weight[kept]
        return np.bincount(index, weight, math.prod(shape)).astype(float).reshape(shape)

    def reweighted(self, factor: Floats | float) -> Sample:
        weight = self.weight * factor
        overall = float(weight.sum() / self.weight.sum())
        scatter = tuple((overall * share, part) for share, part in self.scatter)
        squares = self.squares * factor**2
        return replace(self, weight=weight, once=self.once * factor, squares=squares, scatter=scatter)

    def take(self, cells: Ints) -> Sample:
        return replace(
            self,
            codes={v: codes[cells] for v, codes in self.codes.items()},
            means={v: means[cells] for v, means in self.means.items()},
            unit=None if self.unit is None else self.unit[cells],
            **{name: getattr(self, name)[cells] for name in ("rows", "weight", "squares", "once")},
        )

    def project(self, fields: Iterable[int], design: bool = False) -> Sample:
        """The table of these fields alone, with no moments."""
        kept = [v for v in fields if v in self.codes]
        units = self.unit if design else None
        columns = [self.codes[v] for v in kept] + ([] if units is None else [units])
        first, cell = distinct(columns, len(self.weight))
        return Sample(
            self.name,
            {v: self.codes[v][first] for v in kept},
            np.bincount(cell, self.rows).astype(float),
            np.bincount(cell, self.weight).astype(float),
            np.bincount(cell, self.squares).astype(float),
            np.bincount(cell, self.once).astype(float),
            unit=None if units is None else units[first],
            strata=self.strata,
        )

    def thinned(self, most: int) -> Sample:
        """About `most` cells, chosen in proportion to their weight."""
        if len(self.weight) <= most:
            return self
        cells, weight = systematic(self.weight, most)
        kept = self.take(cells).reweighted(weight / self.weight[cells])
        # They are worth no more than `most` rows, however many they stand for.
        squares = np.maximum(kept.squares, weight * weight.sum() / most)
        return replace(kept, squares=squares, scatter=self.scatter)


@dataclass(frozen=True)
class Study:
    """Everything that the method starts from."""

    variables: tuple[Variable, ...]
    files: tuple[Sample, ...]
    factors: tuple[float, ...]  # on each file's weights, where the files share P(X)
    rules: tuple[Rule, ...] = ()
    auxiliary: Sample | None = None

    @property
    def common(self) -> tuple[int, ...]:
        return self.owned_by(None)

    def owned_by(self, owner: int | None) -> tuple[int, ...]:
        return tuple(v for v, variable in enumerate(self.variables) if variable.owner == owner)

    def shape(self, fields: Iterable[int]) -> tuple[int, ...]:
        return tuple(self.variables[v].size for v in fields)

    def rows_for(self, v: int) -> Sample:
        owner = self.variables[v].owner
        return self.pooled if owner is None else self.files[owner]

    @cached_property
    def pooled(self) -> Sample:
        """The common fields of all files."""
        parts = [file.reweighted(factor) for file, factor in zip(self.files, self.factors, strict=True)]
        common = [v for v in self.common if v in parts[0].codes]
        once = np.concatenate([part.once for part in parts])
        return Sample(
            "pooled",
            {v: np.concatenate([part.codes[v] for part in parts]) for v in common},
            np.concatenate([part.rows for part in parts]),
            once,
            np.concatenate([part.squares for part in parts]),
            once,
            {v: np.concatenate([part.means[v] for part in parts]) for v in common if v in parts[0].means},
            tuple(scatter for part in parts for scatter in part.scatter),
        )


def ravel(codes: Codes, fields: Sequence[int], shape: Sequence[int], length: int) -> Ints:
    """Each row's position in a flat table of `fields`; meaningless where one of them is missing."""
    index = np.zeros(length, dtype=np.intp)
    for v, size in zip(fields, shape, strict=True):
        index *= size
        index += codes[v]
    return index


def distinct(columns: Sequence[Ints], length: int) -> tuple[Ints, Ints]:
    """A row that stands for each distinct combination, in sorted order; and each row's combination."""
    key, span = np.zeros(length, dtype=np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) + 2
        if span * size >= 2**62:
            key = np.unique(key, return_inverse=True)[1]
            span = length
        key *= size
        key += column
        key += 1
        span *= size
    if span > 4 * length:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        return first, inverse
    row = np.full(span, -1)
    row[key] = np.arange(length)
    return row[row >= 0], (np.cumsum(row >= 0) - 1)[key]


def systematic(weight: Floats, size: int) -> tuple[Ints, Floats]:
    """A systematic sample in proportion to `weight`: the positions hit, and the weight each stands for."""
    total = np.cumsum(weight)
    step = total[-1] / size
    hit, times = np.unique(np.searchsorted(total, (np.arange(size) + 0.5) * step), return_counts=True)
    return hit, times * step


def aligned(table: NDArray[Any], fields: Sequence[int], axes: Sequence[int]) -> NDArray[Any]:
    """A table over `fields`, laid out to broadcast against one over `axes`."""
    ordered = table.transpose([list(fields).index(v) for v in axes if v in fields])
    return np.expand_dims(ordered, [at for at, v in enumerate(axes) if v not in fields])


def margin_of(table: Floats, axes: Sequence[int]) -> Floats:
    """`table` summed down to `axes`, in that order."""
    summed = table.sum(axis=tuple(axis for axis in range(table.ndim) if axis not in axes))
    return np.asarray(summed).transpose([sorted(axes).index(axis) for axis in axes])


def shares(table: Floats, axis: int | tuple[int, ...] | None = -1) -> Floats:
    """`table` scaled to sum to 1 along `axis`, and left at 0 where it is empty."""
    return ratio(table, table.sum(axis=axis, keepdims=True))


def ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.inf)

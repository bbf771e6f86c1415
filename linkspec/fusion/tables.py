"""A joint table of categories, with what holds of it whether or not the files' fields are independent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from linkspec.fusion.auxiliary import crossing_rules
from linkspec.fusion.bounds import Programmed, frechet, frechet_as_chosen, programmed
from linkspec.fusion.cells import Cells, fitted_cells, observed_cells, probabilities
from linkspec.fusion.data import Flags, Floats, Ints, Sample, Study, aligned, ratio, ravel, shares
from linkspec.fusion.fit import allowed_in, fit
from linkspec.fusion.model import Model
from linkspec.fusion.network import WORK_CELLS, Network, TooLargeError
from linkspec.fusion.replicates import half_sample

SPLITS = 24
_SPLIT_CELLS = 1_000_000  # the work of one half sample


@dataclass(frozen=True)
class JointTable:
    """Each array has an axis for each field."""

    probability: Floats
    lower: Floats
    upper: Floats
    lower_95: Floats
    upper_95: Floats


def joint_table(study: Study, model: Model, fields: Sequence[int], seed: int) -> JointTable:
    layout = _Layout(study, model.independent, fields)
    probability = layout.shaped(probabilities(study, model.network, layout.axes))
    cells = fitted_cells(study, model.independent, layout.context, layout.width)
    margins = layout.margins(model.independent, cells, seen=True)
    plain = bounds = layout.totals(cells, frechet(layout.narrowed(margins), len(cells)))
    program = None
    if layout.rules:
        program = programmed(margins, layout.allowed(cells), layout.targets)
        bounds = layout.totals(cells, program.bounds[:, program.kind])
    halves = _Halves(layout, model.independent, cells, program)
    crossed, error, program_error = halves.estimates(np.random.default_rng([seed, 4]))
    # A plug-in min is too low on average, and a max too high. The cross-fitted bounds are not.
    bias = np.maximum((crossed - plain) * layout.outward, 0)
    wide = plain + layout.outward * (bias + halves.allowance(error))
    if program:
        narrow = bounds + layout.outward * (bias + halves.allowance(program_error))
        wide = np.stack([np.maximum(wide[0], narrow[0]), np.minimum(wide[1], narrow[1])])
    possible = allowed_in(study, fields)
    lower, upper = (
        np.minimum(layout.shaped(bounds[0]), probability),
        np.maximum(layout.shaped(bounds[1]), probability),
    )
    lower_95, upper_95 = np.minimum(layout.shaped(wide[0]), lower), np.maximum(layout.shaped(wide[1]), upper)
    return JointTable(
        *(np.clip(part, 0, 1) * possible for part in (probability, lower, upper, lower_95, upper_95))
    )


def width_given(study: Study, fields: Sequence[int], given: Sequence[int]) -> float:
    """The mean width of the bounds on the specific fields, were `given` the only common fields."""
    shape = study.shape(given)
    weight = shares(study.pooled.counts(given, shape), None).ravel()
    margins = []
    for owner, file in enumerate(study.files):
        if own := [v for v in fields if study.variables[v].owner == owner]:
            margins.append(
                shares(file.counts([*given, *own], shape + study.shape(own)).reshape(len(weight), -1))
            )
    widths = (
        np.subtract(*frechet([margin[x : x + 1] for margin in margins], 1)).mean() for x in range(len(weight))
    )
    return float(-sum(p * width for p, width in zip(weight, widths, strict=True)))


class _Layout:
    """A table's fields, sorted into the common ones and a block for each file.

    A block also takes in the fields that a rule ties to the table, as they can narrow its bounds.
    """

    def __init__(self, study: Study, network: Network, fields: Sequence[int]) -> None:
        self.study, self.fields = study, tuple(fields)
        self.common = [v for v in fields if v in study.common]
        specific = [v for v in fields if v not in self.common]
        owner = [variable.owner for variable in study.variables]
        every = set(specific)
        self.rules = []
        if len({owner[v] for v in specific}) > 1:
            self.rules = crossing_rules(study)
            every.update(v for rule in self.rules for v in rule.fields)
        self.owners = sorted({at for v in every if (at := owner[v]) is not None})
        self.blocks = [[v for v in sorted(every) if owner[v] == at] for at in self.owners]
        self.shown = [[v for v in block if v in specific] for block in self.blocks]
        self.axes = [*self.common, *(v for block in self.shown for v in block)]
        self.context = network.context([*self.common, *every])
        self.sizes = [math.prod(study.shape(block)) for block in self.blocks]
        self.width = math.prod(self.sizes)
        if self.width > WORK_CELLS:
            raise TooLargeError
        self.outward = np.array([-1.0, 1.0]).reshape(2, *[1] * (len(self.common) + len(self.blocks)))

    @cached_property
    def targets(self) -> list[Ints]:
        found = []
        for block, shown, size in zip(self.blocks, self.shown, self.sizes, strict=True):
            codes = dict(zip(block, np.unravel_index(np.arange(size), self.study.shape(block)), strict=True))
            found.append(ravel(codes, shown, self.study.shape(shown), size))
        return found

    def margins(self, network: Network, cells: Cells, seen: bool = False) -> list[Floats]:
        return [
            network.conditional(block, cells.codes, len(cells), seen).reshape(len(cells), -1)
            for block in self.blocks
        ]

    def narrowed(self, margins: Sequence[Floats]) -> list[Floats]:
        """Summed down to the table's own fields."""
        found = []
        for margin, block, shown in zip(margins, self.blocks, self.shown, strict=True):
            hidden = tuple(at + 1 for at, v in enumerate(block) if v not in shown)
            found.append(
                margin.reshape(-1, *self.study.shape(block)).sum(axis=hidden).reshape(len(margin), -1)
            )
        return found

    def allowed(self, cells: Cells) -> Flags:
        specific = [v for block in self.blocks for v in block]
        allowed = np.ones((len(cells), *self.study.shape(specific)), dtype=bool)
        for rule in self.rules:
            given = [v for v in rule.fields if v in cells.fields]
            table = aligned(rule.allowed, rule.fields, [*given, *specific])
            allowed &= table[tuple(cells.codes[v] for v in given)]
        return allowed.reshape(len(cells), *self.sizes)

    def totals(self, cells: Cells, sides: Sequence[Floats] | Floats, weight: Floats | None = None) -> Floats:
        return np.stack([cells.total(self.study, self.common, side, weight) for side in sides])

    def shaped(self, table: Floats) -> Floats:
        return aligned(table.reshape(self.study.shape(self.axes)), self.axes, self.fields)


class _Halves:
    """Sampling error from random half samples, taken on the rows and not on the network's tables."""

    def __init__(self, layout: _Layout, network: Network, fitted: Cells, program: Programmed | None) -> None:
        self.layout, self.network, self.program = layout, network, program
        self.nodes = network.specific_ancestors(v for block in layout.blocks for v in block)
        files = tuple(
            file.project([*layout.context, *self.nodes], design=True) for file in layout.study.files
        )
        self.study = replace(layout.study, files=files)
        most = max(_SPLIT_CELLS // layout.width, math.prod(self.study.shape(layout.common)))
        self.cells = observed_cells(self.study, self.study.pooled, layout.context, most)
        self.where = [self.cells.locate(file.codes, len(file.weight)) for file in files]
        # Where the cells are a sample, each stands for more than its own rows.
        self.expansion = ratio(self.cells.probability, self._pooled(self.study))
        self.in_fitted = fitted.locate(self.cells.codes, len(self.cells))

    def estimates(self, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The cross-fitted bounds; their standard errors; and those of the programmed bounds."""
        layout, cells = self.layout, self.cells
        guide = layout.narrowed(layout.margins(self.network, cells))
        crossed, squares, program_squares = np.zeros(()), np.zeros(()), np.zeros(())
        for _ in range(SPLITS):
            chosen = [half_sample(file, random) for file in self.study.files]
            halves = [self._half(chosen), self._half([1 - share for share in chosen])]
            steady, steady_program = [], []
            for (weight, _, observed), (_, other, _) in zip(halves, halves[::-1], strict=True):
                margins = layout.narrowed(observed)
                found = layout.totals(
                    cells, frechet_as_chosen(layout.narrowed(other), margins, len(cells)), weight
                )
                crossed = crossed + found / (2 * SPLITS)
                steady.append(layout.totals(cells, frechet_as_chosen(guide, margins, len(cells)), weight))
                steady_program.append(self._linear_program(weight, observed))
            squares = squares + (steady[0] - steady[1]) ** 2
            program_squares = program_squares + (steady_program[0] - steady_program[1]) ** 2
        return crossed, np.sqrt(squares / (4 * SPLITS)), np.sqrt(program_squares / (4 * SPLITS))

    def allowance(self, error: Floats) -> Floats:
        """As in Wilson's interval, a cell that no row fell in still gets some room."""
        files = [self.study.files[at] for at in self.layout.owners] or list(self.study.files)
        t = float(stdtrit(max(min(SPLITS, *map(_freedom, self.study.files)), 1), 0.975))
        floor = t**2 / (2 * min(file.effective_size for file in files))
        return np.asarray(floor + np.hypot(t * error, floor))

    def _pooled(self, study: Study) -> Floats:
        parts = zip(study.files, study.factors, self.where, strict=True)
        return np.sum(
            [factor * np.bincount(at + 1, file.once, len(self.cells) + 1)[1:] for file, factor, at in parts],
            axis=0,
        )

    def _half(self, chosen: Sequence[Floats]) -> tuple[Floats, list[Floats], list[Floats]]:
        """P(x); each block's fitted margins; and its observed margins, where the half has rows."""
        files = tuple(file.reweighted(share) for file, share in zip(self.study.files, chosen, strict=True))
        half, layout, length = replace(self.study, files=files), self.layout, len(self.cells)
        fitted = layout.margins(fit(half, self.network.parents, self.nodes), self.cells)
        observed = []
        for owner, block, size, margin in zip(
            layout.owners, layout.blocks, layout.sizes, fitted, strict=True
        ):
            file, at = files[owner], self.where[owner]
            kept = file.complete(block) & (at >= 0)
            index = at * size + ravel(file.codes, block, half.shape(block), len(at))
            counts = (
                np.bincount(index[kept], file.weight[kept], length * size).astype(float).reshape(length, size)
            )
            observed.append(np.where(counts.any(axis=1, keepdims=True), shares(counts), margin))
        return shares(self._pooled(half) * self.expansion), fitted, observed

    def _linear_program(self, weight: Floats, observed: Sequence[Floats]) -> Floats:
        """The programmed bounds, to first order about the whole sample's margins."""
        if self.program is None:
            return np.zeros(())
        kind = self.program.kind[self.in_fitted]
        values = self.program.bounds[:, kind]
        whole = self.layout.margins(self.network, self.cells)
        for slope, margin, centre in zip(self.program.slopes, observed, whole, strict=True):
            values = values + np.einsum("sxl...,xl->sx...", slope[:, kind], margin - centre)
        return self.layout.totals(self.cells, values, weight * (self.in_fitted >= 0))


def _freedom(file: Sample) -> int:
    if file.strata is None:
        return int(file.rows.sum()) - 1
    return int(np.maximum(np.bincount(file.strata) - 1, 1).sum())

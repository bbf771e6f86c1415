"""The least and most that a cell can hold, given each file's margin: by Fréchet, or by linear programming.

A margin is an array of P(file's fields | x), with a row for each x. One that sums to less than 1 leaves
the rest free to fall anywhere, which is how an x that the file lacks widens the bounds.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from linkspec.errors import LimitError
from linkspec.fusion.data import Flags, Floats, Ints, margin_of
from linkspec.limits import MAX_PROGRAM_SIZE

_UNKNOWNS = 5_000  # in one call of the solver, whose time grows faster than the program


def crossed(margins: Sequence[Floats]) -> list[Floats]:
    """Each margin on an axis of its own."""
    axes = range(1, len(margins) + 1)
    return [
        np.expand_dims(margin, [a for a in axes if a != at]) for at, margin in zip(axes, margins, strict=True)
    ]


def frechet(margins: Sequence[Floats], length: int) -> tuple[Floats, Floats]:
    if not margins:
        return np.ones(length), np.ones(length)
    most = [margin + np.maximum(1 - margin.sum(axis=1, keepdims=True), 0) for margin in margins]
    lower = np.maximum(reduce(np.add, crossed(margins)) - (len(margins) - 1), 0)
    return lower, reduce(np.minimum, crossed(most))


def frechet_as_chosen(
    guide: Sequence[Floats], margins: Sequence[Floats], length: int
) -> tuple[Floats, Floats]:
    """Fréchet's bounds on `margins`, with each max and min settled by `guide`.

    Any such choice still gives bounds. They are linear in `margins`, so its noise does not bias them.
    """
    if len(margins) < 2:
        return (margins[0], margins[0]) if margins else (np.ones(length), np.ones(length))
    guide, margins, spare = crossed(guide), crossed(margins), len(margins) - 1
    least, upper = guide[0], margins[0]
    for hint, margin in zip(guide[1:], margins[1:], strict=True):
        least, upper = np.minimum(least, hint), np.where(hint < least, margin, upper)
    return (reduce(np.add, margins) - spare) * (reduce(np.add, guide) > spare), upper


@dataclass(frozen=True)
class Programmed:
    """Bounds for each kind of x, and their slopes in each margin. The first axis is lower, upper."""

    kind: Ints  # of each x
    bounds: Floats  # side, kind, then the cell
    slopes: list[Floats]  # for each margin: side, kind, its label, then the cell


def programmed(margins: Sequence[Floats], allowed: Flags, targets: Sequence[Ints]) -> Programmed:
    """The exact bounds when some combinations are impossible.

    `allowed` has an axis for x, and one for each margin. `targets` gives the cell of the wanted table that
    each label of a margin falls in.
    """
    allowed = allowed | ~allowed.any(axis=tuple(range(1, allowed.ndim)), keepdims=True)
    described = np.hstack([*margins, allowed.reshape(len(allowed), -1)])
    _, first, kind = np.unique(described, axis=0, return_index=True, return_inverse=True)
    margins, allowed = [margin[first] for margin in margins], allowed[first]
    shape = tuple(int(target.max()) + 1 for target in targets)
    # Labels that the rules treat alike are one label to a program, unless the cell tells them apart.
    alike = [
        np.unique(np.moveaxis(allowed, at + 1, 0).reshape(len(target), -1), axis=0, return_inverse=True)[1]
        for at, target in enumerate(targets)
    ]
    size = 2 * math.prod(shape) * len(first) * math.prod(int(labels.max()) + 2 for labels in alike)
    if size > MAX_PROGRAM_SIZE:
        raise LimitError(
            f"bounding a table under `impossible` takes {size:,} unknowns; the limit is {MAX_PROGRAM_SIZE:,}",
            "use fewer common fields, or merge labels with `recode`",
        )
    bounds = np.zeros((2, len(first), *shape))
    slopes = [np.zeros((2, *margin.shape, *shape)) for margin in margins]
    merged, permitted = _merged(margins, allowed, alike)
    for margin, labels, asked, met in zip(
        margins, alike, merged, _attainable(merged, permitted), strict=True
    ):
        margin *= (np.minimum(met, asked) / np.where(asked > 0, asked, 1))[:, labels]
    for cell in np.ndindex(shape):
        inside = [target == at for target, at in zip(targets, cell, strict=True)]
        kinds = [
            np.unique(2 * labels + flags, return_inverse=True)
            for labels, flags in zip(alike, inside, strict=True)
        ]
        merged, permitted = _merged(margins, allowed, [labels for _, labels in kinds])
        cost = reduce(np.multiply.outer, [values % 2 for values, _ in kinds]) * 1.0
        for side, sign in enumerate((1, -1)):
            table, duals = _solve(merged, permitted, sign * cost)
            bounds[side][(..., *cell)] = (table * cost).reshape(len(table), -1).sum(axis=1)
            for slope, dual, (_, labels) in zip(slopes, duals, kinds, strict=True):
                slope[side][(..., *cell)] = sign * dual[:, labels]
    return Programmed(kind, bounds, slopes)


def _merged(margins: Sequence[Floats], allowed: Flags, groups: Sequence[Ints]) -> tuple[list[Floats], Flags]:
    for at, labels in enumerate(groups):
        allowed = allowed.take(np.unique(labels, return_index=True)[1], axis=at + 1)
    return [
        margin @ np.eye(labels.max() + 1)[labels] for margin, labels in zip(margins, groups, strict=True)
    ], allowed


def _attainable(margins: Sequence[Floats], allowed: Flags) -> list[Floats]:
    """In a small cell, chance can make the margins contradict a rule. These are the nearest that do not."""
    table, _ = _solve(margins, allowed, np.zeros(allowed.shape[1:]), shortfall=1)
    return [margin_of(table, [0, at + 1]) for at in range(len(margins))]


def _solve(
    margins: Sequence[Floats], allowed: Flags, cost: Floats, shortfall: float = 100
) -> tuple[Floats, list[Floats]]:
    """For each x, the cheapest table with at least these margins; and the price of each margin."""
    from scipy import sparse
    from scipy.optimize import linprog

    cells, sizes = cost.size, [margin.shape[1] for margin in margins]
    sums = np.vstack(
        [np.eye(size)[:, labels.ravel()] for size, labels in zip(sizes, np.indices(cost.shape), strict=True)]
    )
    reach = np.hstack([sums, np.eye(len(sums))])
    whole = np.hstack([np.ones((1, cells)), np.zeros((1, len(sums)))])
    wanted = np.hstack(list(margins))
    most = np.hstack([allowed.reshape(len(allowed), -1) * 2.0, np.full(wanted.shape, 2.0)])
    tables, duals = [], []
    for rows in np.array_split(np.arange(len(wanted)), min(most.size // _UNKNOWNS + 1, len(wanted))):
        each = sparse.identity(len(rows))
        result: Any = linprog(
            np.tile(np.concatenate([cost.ravel(), np.full(len(sums), shortfall)]), len(rows)),
            A_ub=sparse.kron(each, sparse.csr_array(-reach), "csr"),
            b_ub=-wanted[rows].ravel(),
            A_eq=sparse.kron(each, sparse.csr_array(whole), "csr"),
            b_eq=np.ones(len(rows)),
            bounds=np.column_stack([np.zeros(most[rows].size), most[rows].ravel()]),
            method="highs-ds",
            options={"primal_feasibility_tolerance": 1e-10},
        )
        tables.append(result.x.reshape(len(rows), -1)[:, :cells])
        duals.append(-result.ineqlin.marginals.reshape(len(rows), -1))
    return np.vstack(tables).reshape(allowed.shape), np.split(np.vstack(duals), np.cumsum(sizes)[:-1], axis=1)

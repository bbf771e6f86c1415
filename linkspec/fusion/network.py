"""The joined network, and the probabilities that follow from it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkspec.errors import LimitError
from linkspec.fusion.data import Arc, Codes, Flags, Floats, Variable, ravel

Parents = Mapping[int, tuple[int, ...]]
Factor = tuple[Floats, tuple[int, ...]]

WORK_CELLS = 8_000_000  # the largest array that inference builds
_ROWS = -1  # the axis, in a factor, of the cells that are conditioned on


@dataclass(frozen=True)
class Table:
    """A category's distribution: an axis for each parent, then its own."""

    parents: tuple[int, ...]
    probability: Floats
    seen: Flags  # which combinations of the parents its file has

    def given(self, codes: Codes, length: int) -> Floats:
        rows = ravel(codes, self.parents, self.probability.shape[:-1], length)
        return self.probability.reshape(-1, self.probability.shape[-1])[rows]


@dataclass(frozen=True)
class Regression:
    """A number's Gaussian: a slope for each parent that is a number, and a shift for each label of others."""

    parents: tuple[int, ...]
    intercept: float
    terms: tuple[Floats, ...]
    variance: float

    def mean(self, codes: Codes, values: Mapping[int, Floats], length: int) -> Floats:
        mean = np.full(length, self.intercept)
        for v, term in zip(self.parents, self.terms, strict=True):
            mean += term[0] * values[v] if v in values else term[codes[v]]
        return mean


Node = Table | Regression


class TooLargeError(LimitError):
    def __init__(self) -> None:
        super().__init__(
            f"a table needs more than {WORK_CELLS:,} cells of working space, which is the limit",
            "ask for fewer fields in one `table`, or merge labels with `recode`",
        )


@dataclass(frozen=True)
class Network:
    variables: tuple[Variable, ...]
    nodes: Mapping[int, Node]

    @cached_property
    def parents(self) -> Parents:
        return {v: node.parents for v, node in self.nodes.items()}

    @cached_property
    def order(self) -> list[int]:
        return topological(self.parents)

    @property
    def arcs(self) -> list[Arc]:
        return sorted((parent, v) for v, parents in self.parents.items() for parent in parents)

    def table(self, v: int) -> Table:
        node = self.nodes[v]
        assert isinstance(node, Table)
        return node

    def specific_ancestors(self, fields: Iterable[int]) -> list[int]:
        return [v for v in ancestors(self.parents, fields) if self.variables[v].owner is not None]

    def context(self, fields: Sequence[int]) -> tuple[int, ...]:
        """The common fields among `fields`, and those on which the others depend."""
        near = {*fields, *(parent for v in self.specific_ancestors(fields) for parent in self.parents[v])}
        return tuple(sorted(v for v in near if self.variables[v].owner is None))

    def joint(self, fields: Sequence[int]) -> Floats:
        """The table of `fields`, which with their ancestors are all categories."""
        needed = ancestors(self.parents, fields)
        return _contract([(self.table(v).probability, (*self.parents[v], v)) for v in needed], fields)

    def conditional(self, fields: Sequence[int], cells: Codes, length: int, seen: bool = False) -> Floats:
        """P(fields | cell) for each cell of their context. With `seen`, only the part that rests on rows."""
        factors: list[Factor] = [(np.ones(length), (_ROWS,))]
        for v in self.specific_ancestors(fields):
            node = self.table(v)
            table = node.probability * node.seen[..., None] if seen else node.probability
            axes = (*node.parents, v)
            given = [u for u in axes if self.variables[u].owner is None]
            free = [u for u in axes if u not in given]
            table = table.transpose([axes.index(u) for u in given + free])
            if length * math.prod(table.shape[len(given) :]) > WORK_CELLS:
                raise TooLargeError
            rows = ravel(cells, given, table.shape[: len(given)], length)
            factors.append((table.reshape(-1, *table.shape[len(given) :])[rows], (_ROWS, *free)))
        return _contract(factors, (_ROWS, *fields))


def parents_of(nodes: Iterable[int], arcs: Iterable[Arc]) -> dict[int, tuple[int, ...]]:
    parents: dict[int, tuple[int, ...]] = dict.fromkeys(nodes, ())
    for parent, child in sorted(arcs):
        parents[child] += (parent,)
    return parents


def ancestors(parents: Parents, fields: Iterable[int]) -> list[int]:
    """`fields` and all above them."""
    found, waiting = set(), list(fields)
    while waiting:
        if (v := waiting.pop()) not in found:
            found.add(v)
            waiting += parents.get(v, ())
    return sorted(found)


def topological(parents: Parents) -> list[int]:
    """Parents first; otherwise in the order of the fields."""
    order: list[int] = []
    while len(order) < len(parents):
        ready = [v for v in parents if v not in order and all(u in order for u in parents[v])]
        if not ready:
            raise ValueError("its arcs form a cycle")
        order.append(min(ready))
    return order


def _contract(factors: list[Factor], keep: Sequence[int]) -> Floats:
    """Variable elimination, smallest product first."""
    sizes = {v: size for table, axes in factors for v, size in zip(axes, table.shape, strict=True)}

    def around(v: int) -> list[int]:
        return sorted({u for _, axes in factors if v in axes for u in axes})

    def product(parts: list[Factor], result: Sequence[int]) -> Floats:
        axes = sorted({u for _, axes in parts for u in axes})
        if (
            math.prod(sizes[u] for u in axes) > 8 * WORK_CELLS
            or math.prod(map(sizes.__getitem__, result)) > WORK_CELLS
        ):
            raise TooLargeError
        operands: list[Any] = [x for table, own in parts for x in (table, [axes.index(u) for u in own])]
        return np.asarray(np.einsum(*operands, [axes.index(u) for u in result], optimize="greedy"))

    hidden = sorted(set(sizes) - set(keep))
    while hidden:
        v = min(hidden, key=lambda v: math.prod(sizes[u] for u in around(v)))
        hidden.remove(v)
        rest = tuple(u for u in around(v) if u != v)
        merged = product([factor for factor in factors if v in factor[1]], rest)
        factors = [factor for factor in factors if v not in factor[1]] + [(merged, rest)]
    return product(factors, keep) if factors else np.ones(())

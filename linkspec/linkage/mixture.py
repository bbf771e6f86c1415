"""Latent classes. Components are independent within a class, so a mix of classes carries dependence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import Floats, Ints, shares

_CHUNK = 20_000  # patterns scored at a time, to stay in cache
_FLOOR = 1e-140  # on a class's part in a group, so that two groups cannot multiply to nothing


class Patterns:
    """A matrix of states, with neighbouring components joined so that scoring takes few look-ups."""

    def __init__(self, states: Ints, widths: Sequence[int]) -> None:
        self._widths = list(widths)
        self._groups: list[list[int]] = []
        self._joint: list[Ints] = []  # for each group, each pattern's place in its joint table
        for c, width in enumerate(widths):
            if c and self._size(self._groups[-1]) * width <= len(states) / 8:
                self._groups[-1].append(c)
                self._joint[-1] = self._joint[-1] * width + states[:, c]
            else:
                self._groups.append([c])
                self._joint.append(states[:, c].astype(np.intp))
        self._cells: dict[int, list[Ints]] = {}

    def posterior(self, sizes: Floats, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """log2 Σ size · Π table for each pattern, and each class's part in that sum, as class × pattern."""
        parts, logs = np.maximum(sizes, 1e-20)[:, None], np.zeros(len(self._joint[0]))
        for number, (group, joint) in enumerate(zip(self._groups, self._joint, strict=True), 1):
            table = tables[group[0]]
            for c in group[1:]:
                table = (table[:, :, None] * tables[c][:, None, :]).reshape(len(sizes), -1)
            gathered = np.maximum(table, _FLOOR).take(joint, axis=1)
            parts = np.multiply(gathered, parts, out=gathered)
            if number % 2 == 0 or number == len(self._groups):
                total = parts.sum(axis=0)
                parts *= 1 / total
                logs += np.log2(total)
        return logs, parts

    def count(self, weights: Floats) -> list[Floats]:
        """From pairs by class and pattern, to pairs by class and state for each component."""
        classes, counts = len(weights), []
        if classes not in self._cells:
            rows = np.arange(classes)[:, None]
            pairs = zip(self._groups, self._joint, strict=True)
            self._cells = {classes: [(rows * self._size(group) + joint).ravel() for group, joint in pairs]}
        for group, cells in zip(self._groups, self._cells[classes], strict=True):
            joint = np.bincount(cells, weights.ravel(), classes * self._size(group))
            for c in group:
                joint = joint.reshape(classes, self._widths[c], -1)
                counts.append(joint.sum(axis=2))
                joint = joint.sum(axis=1)
        return counts

    def _size(self, group: Sequence[int]) -> int:
        return math.prod(self._widths[c] for c in group)


@dataclass(frozen=True)
class Mixture:
    names: tuple[str, ...]
    shares: Floats
    tables: tuple[Floats, ...]  # for each component, class × state

    def log_density(self, states: Ints) -> Floats:
        """In bits."""
        used = [c for c, table in enumerate(self.tables) if not c or (table != 1).any()]
        states, tables = states[:, used], [self.tables[c] for c in used]
        widths = [table.shape[1] for table in tables]
        chunks = (states[start : start + _CHUNK] for start in range(0, max(len(states), 1), _CHUNK))
        return np.concatenate([Patterns(c, widths).posterior(self.shares, tables)[0] for c in chunks])

    def margin(self, component: int) -> Floats:
        return self.shares @ self.tables[component]

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """`count` patterns, shared among the classes in proportion."""
        ends = np.round(np.cumsum(shares(self.shares)) * count).astype(int)
        ends[-1] = count  # With no records, no class has a share.
        patterns = np.empty((count, len(self.tables)), np.int16)
        for k, (start, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
            for c, table in enumerate(self.tables):
                cuts = np.cumsum(shares(table[k]))[:-1]
                patterns[start:end, c] = np.searchsorted(cuts, rng.random(end - start), side="right")
        return patterns

"""Latent classes. Components are independent within a class, so a mix of classes carries dependence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, Ints, shares

_CHUNK = 20_000  # patterns scored at a time, to stay in cache


class Patterns:
    """A matrix of states in the sparse form that makes scoring and counting one product each."""

    def __init__(self, states: Ints, widths: Sequence[int]) -> None:
        from scipy.sparse import csr_array

        self._edges = np.cumsum([0, *widths])
        columns = (states + self._edges[:-1]).ravel().astype(np.int32)
        starts = np.arange(0, columns.size + 1, len(widths), dtype=np.int32)
        self._matrix = csr_array((np.ones(columns.size), columns, starts), (len(states), self._edges[-1]))
        self._transposed = self._matrix.T

    def posterior(self, sizes: Floats, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """log2 Σ size · Π table for each pattern, and each class's part in that sum."""
        logs = np.log2(np.maximum(np.concatenate(tables, axis=1), TINY))
        logs[:, : self._edges[1]] += np.log2(np.maximum(sizes, TINY))[:, None]
        parts = self._matrix @ np.ascontiguousarray(logs.T)
        top = parts[:, 0].copy()
        for column in parts.T[1:]:
            np.maximum(top, column, out=top)
        parts -= top[:, None]
        np.exp2(np.maximum(parts, -200, out=parts), out=parts)
        total = np.einsum("pk->p", parts)
        parts /= total[:, None]
        return top + np.log2(total), parts

    def count(self, weights: Floats) -> list[Floats]:
        """From pairs by pattern and class, to pairs by class and state for each component."""
        counts = (self._transposed @ weights).T
        return [counts[:, start:end] for start, end in zip(self._edges[:-1], self._edges[1:], strict=True)]


@dataclass(frozen=True)
class Mixture:
    names: tuple[str, ...]
    shares: Floats
    tables: tuple[Floats, ...]  # for each component, class × state

    def log_density(self, states: Ints) -> Floats:
        """In bits."""
        widths = [table.shape[1] for table in self.tables]
        chunks = (states[start : start + _CHUNK] for start in range(0, max(len(states), 1), _CHUNK))
        return np.concatenate([Patterns(c, widths).posterior(self.shares, self.tables)[0] for c in chunks])

    def margin(self, component: int) -> Floats:
        return self.shares @ self.tables[component]

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """`count` patterns, shared among the classes in proportion."""
        ends = np.round(np.cumsum(shares(self.shares)) * count).astype(int)
        patterns = np.empty((count, len(self.tables)), np.int16)
        for k, (start, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
            for c, table in enumerate(self.tables):
                cuts = np.cumsum(shares(table[k]))[:-1]
                patterns[start:end, c] = np.searchsorted(cuts, rng.random(end - start), side="right")
        return patterns

"""Array types and the small numerical idioms that this package shares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

TINY = 1e-300


def probability(log_odds: Floats | float) -> Floats:
    """From odds in bits."""
    return 1 / (1 + np.exp2(-np.clip(log_odds, -1000, 1000)))


def totals(group: Ints, values: Floats | Ints | Flags | None, groups: int = 0) -> Floats:
    """The sum of `values` in each group, or the groups' sizes."""
    return np.bincount(group, values, groups).astype(float, copy=False)


def shares(counts: Floats) -> Floats:
    """Rows scaled to sum to 1; a row of zeros stays so."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), TINY)


def scramble(values: Ints) -> NDArray[np.uint64]:
    """SplitMix64's finaliser: a fixed stand-in for a random number per value."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def distinct(values: Ints) -> Ints:
    """Of small whole numbers, in order. Needs no sort."""
    return np.flatnonzero(np.bincount(values))


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of a matrix of small whole numbers, in order, and each row's place among them."""
    key = np.zeros(len(rows), np.int64)
    room = 1
    for column in rows.T:
        radix = int(column.max(initial=0)) + 1
        if room * radix >= 2**62:
            key = np.unique(key, return_inverse=True)[1]
            room = len(rows)
        key = key * radix + column
        room *= radix
    _, first, place = np.unique(key, return_index=True, return_inverse=True)
    return rows[first], place


def renumber(size: int, *ends: Ints) -> tuple[Ints, list[Ints]]:
    """The nodes below `size` that `ends` mention, and `ends` as places among them. Needs no sort."""
    used = np.zeros(size, bool)
    for end in ends:
        used[end] = True
    place = np.cumsum(used, dtype=np.int32) - 1
    return np.flatnonzero(used), [place[end] for end in ends]


def components(size: int, left: Ints, right: Ints) -> Ints:
    """A label per node, equal within each connected component, and numbered from 0 by its least node."""
    root = np.arange(size, dtype=np.int32)
    while len(left):
        higher = np.maximum(left, right)
        np.minimum.at(root, higher, np.minimum(left, right))
        while len(higher):
            parent = root[higher]
            root[higher] = above = root[parent]
            higher = higher[above != parent]
        left, right = root[left], root[right]
        apart = left != right
        left, right = left[apart], right[apart]
    while not np.array_equal(above := root[root], root):
        root = above
    return (np.cumsum(root == np.arange(size, dtype=np.int32), dtype=np.int32) - 1)[root]

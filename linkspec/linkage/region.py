"""Γ*, the patterns inside the blocks, and its probability when components are independent.

A decision diagram reads the components in turn and remembers which blocks can still agree. So the cost
follows the number of blocks that overlap, never the number of patterns.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from linkspec.errors import LimitError
from linkspec.linkage.arrays import Flags, Floats, Ints, totals
from linkspec.linkage.layout import States, Term

Scheme = Sequence[Sequence[Term]]  # a union of blocks, each a conjunction

_INSIDE = -1  # the node reached once a block has agreed in full
_MOST_NODES = 20_000
_MOST_BLOCKS = 62  # each has a bit of one integer


class Region:
    def __init__(self, states: Sequence[States], scheme: Scheme) -> None:
        if len(scheme) > _MOST_BLOCKS:
            raise LimitError(
                "there are too many `accept` passes to search for blocks beside them",
                "write the `block` lines yourself, or use fewer passes",
            )
        # For each component and state, a bit for each block that the state leaves possible.
        self.allowed = [np.full(len(part), (1 << len(scheme)) - 1, np.int64) for part in states]
        ending = [0] * len(states)
        for number, terms in enumerate(scheme):
            ending[max((term.component for term in terms), default=0)] |= 1 << number
            for term in terms:
                self.allowed[term.component][~states[term.component].satisfies(term)] &= ~(1 << number)

        self._layers: list[tuple[Floats, Ints, int]] = []
        nodes = np.array([(1 << len(scheme)) - 1], np.int64)
        for allowed, ends in zip(self.allowed, ending, strict=True):
            signatures, signature = np.unique(allowed, return_inverse=True)
            alive = nodes[:, None] & signatures
            alive[(nodes[:, None] == _INSIDE) | (alive & ends != 0)] = _INSIDE
            nodes, following = np.unique(alive, return_inverse=True)
            if len(nodes) > _MOST_NODES:
                raise LimitError(
                    "the blocks overlap in too many ways to work out what they lose",
                    "use fewer blocks, or build them from fewer fields",
                )
            self._layers.append(
                (np.eye(len(signatures))[signature], following.reshape(alive.shape), len(nodes))
            )
        self._accepting = (nodes == _INSIDE).astype(float)

    def blocks_of(self, patterns: Ints) -> Ints:
        """For each pattern, a bit for each block that it is in."""
        blocks = self.allowed[0][patterns[:, 0]]
        for c in range(1, len(self.allowed)):
            blocks &= self.allowed[c][patterns[:, c]]
        return blocks

    def contains(self, patterns: Ints) -> Flags:
        return self.blocks_of(patterns) != 0

    def share(self, tables: Sequence[Floats]) -> Floats:
        """P(Γ*) for each class; `tables` has a class × state matrix per component."""
        return self._backward(tables)[0][:, 0]

    def sweep(self, tables: Sequence[Floats]) -> Iterator[Floats]:
        """P(Γ* | state) for each component in turn. The caller may update each table as it goes."""
        backward = self._backward(tables)
        classes = len(tables[0])
        forward: Floats = np.ones((classes, 1))
        for c, (to_signature, following, width) in enumerate(self._layers):
            yield (
                np.minimum(np.einsum("kn,kns->ks", forward, backward[c + 1][:, following]), 1)
                @ to_signature.T
            )
            flow = forward[:, :, None] * (tables[c] @ to_signature)[:, None, :]
            target = following + width * np.arange(classes)[:, None, None]
            forward = totals(target.ravel(), flow.ravel(), classes * width).reshape(classes, width)

    def _backward(self, tables: Sequence[Floats]) -> list[Floats]:
        messages = [np.tile(self._accepting, (len(tables[0]), 1))]
        for table, (to_signature, following, _) in zip(tables[::-1], self._layers[::-1], strict=True):
            messages.append(np.einsum("ks,kns->kn", table @ to_signature, messages[-1][:, following]))
        return messages[::-1]

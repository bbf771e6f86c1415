"""What value counts and the random sample say of one component, over all pairs."""

from __future__ import annotations

import numpy as np

from linkspec.linkage.arrays import TINY, Flags, Floats, Ints
from linkspec.linkage.evidence import Totals
from linkspec.linkage.layout import MISSING, States

# Pairs added to each state, so that none that was not seen is thought impossible.
UNSEEN = 0.3


class Margin:
    def __init__(
        self,
        states: States,
        totals: Totals,
        all_pairs: float,
        inside: tuple[Ints, Floats],
        sample: tuple[Ints, Floats],
        sample_inside: Flags,
    ) -> None:
        """`inside` and `sample` are each a state and a number of pairs for every pattern."""
        self.states = states
        size = len(states)
        seen = np.bincount(*inside, minlength=size)
        sampled = np.bincount(*sample, minlength=size)
        rate = sample[1].sum() / max(all_pairs, 1)

        # States that differ only in their keys split a known total as the sample does.
        member = (states.level == totals.level[:, None]) & (states.band == totals.band[:, None])
        familiar = sampled + np.where(seen > 0, 0.5, 0.1)
        split = member * familiar / np.maximum(member @ familiar, TINY)[:, None]
        self.known: Flags = member.any(axis=0)
        total = totals.pairs @ split
        self.missing = min(float(totals.pairs[totals.level == MISSING].sum()) / max(all_pairs, 1), 1 - 1e-9)

        # Pairs outside the blocks, and the share of them that was looked at.
        beyond = np.bincount(sample[0], sample[1] * ~sample_inside, minlength=size)
        self.outside: Floats = np.where(self.known, np.maximum(total - seen, 0), beyond)
        self.rate: Floats = np.where(self.known, 1.0, rate)

        # How a level's matches are expected to spread over its states, before any is seen.
        self.spread: Floats = self.within_level(np.where(self.known, totals.records @ split + 0.01, familiar))
        guess = np.where(self.known, total + UNSEEN, seen + (beyond + UNSEEN) / max(rate, TINY))
        self.overall: Floats = self.complete(guess / max(all_pairs, 1))

    def within_level(self, counts: Floats) -> Floats:
        return counts / np.maximum(counts @ self.states.to_level, TINY)[..., self.states.level]

    def with_gaps(self, table: Floats) -> Floats:
        """Scale to a distribution that is missing as often as all pairs are."""
        present = table * self.states.present
        present *= (1 - self.missing) / np.maximum(present.sum(axis=-1, keepdims=True), TINY)
        return np.where(self.states.present, present, self.missing * self.spread)

    def complete(self, row: Floats) -> Floats:
        """As `with_gaps`, but states that were only sampled take up the slack."""
        sampled = self.states.present & ~self.known
        room = 1 - self.missing - row[self.states.present & self.known].sum()
        if room > 0 and sampled.any():
            row = np.where(sampled, row * room / row[sampled].sum(), row)
        return self.with_gaps(row)

    def table(self, levels: Floats) -> Floats:
        """States from the shares of the levels but `missing`."""
        return self.with_gaps(np.concatenate([[0], levels])[self.states.level] * self.spread)

    @property
    def chance(self) -> float:
        """How often two records that have the field reach its first level."""
        return float(self.overall[self.states.level == 1].sum()) / (1 - self.missing)

"""All pairs, grouped by their odds: what the rule cuts, and what every estimate is summed from."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from linkspec.linkage.arrays import Flags, Floats, Ints, probability, totals
from linkspec.linkage.evidence import Status
from linkspec.linkage.model import Model

# Odds this close, in bits, are equal; cuts sit this far below the odds that they admit.
TOLERANCE = 1e-9
_STEPS = 64  # groups per bit, where pairs are not grouped by pattern
_SURE = 64.0  # bits beyond which all pairs share a group
MOST_LISTED = 50_000
_DRAWS = 50_000


def _step(log_odds: Floats) -> Ints:
    return np.floor((np.clip(log_odds, -_SURE, _SURE) + TOLERANCE + _SURE) * _STEPS).astype(np.intp)


@dataclass(frozen=True)
class Ledger:
    """A row is a group of pairs. Outside the blocks, both numbers are the model's expectation."""

    log_odds: Floats  # in bits: the least in the group
    matches: Floats
    others: Floats
    status: Ints
    inside: Flags

    @classmethod
    def of_pairs(cls, log_odds: Floats, status: Ints | None = None, pairs: Floats | None = None) -> Ledger:
        """Of candidates: single pairs or, with `pairs`, groups of them with equal odds."""
        group = _step(log_odds) * len(Status) + (0 if status is None else status)
        matches, others = probability(log_odds), probability(-log_odds)
        if pairs is not None:
            matches, others = matches * pairs, others * pairs
        matches, others = totals(group, matches), totals(group, others)
        used = np.flatnonzero(matches + others)
        step, status = np.divmod(used, len(Status))
        return cls(step / _STEPS - _SURE, matches[used], others[used], status, np.ones(len(used), bool))

    @classmethod
    def of_patterns(cls, log_odds: Floats, pairs: Floats) -> Ledger:
        """Of candidates, with a row for each pattern at its very odds."""
        matches, others = pairs * probability(log_odds), pairs * probability(-log_odds)
        return cls(log_odds, matches, others, np.full(len(pairs), Status.OPEN), np.ones(len(pairs), bool))

    def on_steps(self) -> Ledger:
        """With odds rounded down as in `of_pairs`, so that no cut falls inside one of its groups."""
        return replace(self, log_odds=_step(self.log_odds) / _STEPS - _SURE)

    def __add__(self, other: Ledger) -> Ledger:
        return Ledger(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )

    def __getitem__(self, rows: Flags | Ints) -> Ledger:
        return Ledger(*(getattr(self, f.name)[rows] for f in fields(self)))

    def scaled(self, factor: float) -> Ledger:
        return replace(self, matches=self.matches * factor, others=self.others * factor)


@dataclass(frozen=True)
class Spread:
    """The model's distribution of patterns: all of them where they are few, else a draw from the matches.

    A draw gives u by importance weights. That is accurate at high weights, where the rule cuts.
    """

    patterns: Ints
    m: Floats
    u: Floats
    log_odds: Floats
    complete: bool

    @classmethod
    def of(cls, model: Model, seed: int) -> Spread:
        margins = [model.match.margin(c) + model.non_match.margin(c) for c in range(len(model.states))]
        possible = [np.flatnonzero(margin > 1e-25) for margin in margins]
        complete = np.prod([float(len(states)) for states in possible]) <= MOST_LISTED
        if complete:
            patterns: Ints = np.stack(
                [axis.ravel() for axis in np.meshgrid(*possible, indexing="ij")], axis=1
            )
            m, u = np.exp2(model.match.log_density(patterns)), np.exp2(model.log_u(patterns))
        else:
            patterns = model.match.draw(_DRAWS, np.random.default_rng(seed))
            m = np.full(_DRAWS, 1 / _DRAWS)
            u = m * np.exp2(np.minimum(model.log_u(patterns) - model.match.log_density(patterns), 1000))
        return cls(patterns, m, u, model.log_odds(patterns), bool(complete))

    def ledger(self, model: Model, pairs: float, inside: Flags, shift: float = 0) -> Ledger:
        """Among `pairs` pairs. `shift` is what a pair with no rival has added to its odds."""
        status = np.full(len(inside), Status.OPEN)
        return Ledger(
            self.log_odds + shift, self.m * model.p * pairs, self.u * (1 - model.p) * pairs, status, inside
        )

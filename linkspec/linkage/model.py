"""A fitted Fellegi–Sunter model: m(γ), u(γ) and the share p of pairs that match."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, Ints, shares
from linkspec.linkage.layout import Layout, States, index_states
from linkspec.linkage.mixture import Mixture
from linkspec.linkage.priors import limited_gaps


@dataclass(frozen=True)
class Model:
    """u(γ) is the `non_match` mixture times each of the `factors`, which average 1."""

    layout: Layout
    states: tuple[States, ...]
    p: float
    match: Mixture
    non_match: Mixture
    factors: tuple[Mixture, ...] = ()
    # For each non-match class, the fields on which it departs from chance.
    dependences: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def index(self, codes: Ints) -> Ints:
        return index_states(self.states, codes)

    def weight(self, patterns: Ints) -> Floats:
        """log2 m/u."""
        return self.scored_match.log_density(patterns) - self.log_u(patterns)

    def log_u(self, patterns: Ints) -> Floats:
        return np.sum([part.log_density(patterns) for part in (self.non_match, *self.factors)], axis=0)

    def log_odds(self, patterns: Ints) -> Floats:
        """In bits, before any rival is heard."""
        prior = self.prior_odds
        return self.weight(patterns) + (
            prior[0] if self.sources is None else prior[patterns[:, self.sources]]
        )

    @cached_property
    def sources(self) -> int | None:
        """The component that says which two sources a pair is from, where that varies."""
        return next((c for c, part in enumerate(self.layout.components) if part.role == "sources"), None)

    @cached_property
    def prior_odds(self) -> Floats:
        """In bits: one value, or one for each state of `sources`."""
        odds = np.log2([max(self.p, TINY) / max(1 - self.p, TINY)])
        if self.sources is None:
            return odds
        m, u = (np.maximum(side.margin(self.sources), TINY) for side in (self.match, self.non_match))
        return odds + np.log2(m / u)

    @cached_property
    def scored_match(self) -> Mixture:
        """`match` without the evidence that a weight leaves out.

        The pair of sources belongs to the prior. A level with fixed m and u weighs just m/u, whatever
        keys agree; and when all are fixed, fields that are only blocked on weigh nothing. A gap can weigh
        only so much.
        """
        tables = list(self.match.tables)
        for c, states in enumerate(self.states):
            component, u = states.component, self.non_match.margin(c)
            if component.role == "sources" or (component.role == "key" and self.layout.textbook):
                tables[c] = np.tile(u, (len(tables[c]), 1))
            elif component.role == "comparison":
                whole = component.fixed("m") and component.fixed("u")
                fixed = [whole or bool(g.m and g.m.fixed and g.u and g.u.fixed) for g in component.levels]
                within = u / np.maximum(u @ states.to_level, TINY)[states.level]
                flat = (tables[c] @ states.to_level)[:, states.level] * within
                tables[c] = np.where(np.array(fixed)[states.level], flat, tables[c])
                gaps = np.maximum(tables[c] @ ~states.present, TINY)[:, None]
                kept = limited_gaps(gaps, float(u @ ~states.present)) / gaps
                tables[c] = np.where(states.present, tables[c], tables[c] * kept)
        return replace(self.match, tables=tuple(tables))

    def level_shares(self, component: int) -> tuple[Floats, Floats]:
        """m and u of each level but `missing`, over all classes, among pairs that have the field."""
        to_level = self.states[component].to_level[:, 1:]
        return shares(self.match.margin(component) @ to_level), shares(
            self.non_match.margin(component) @ to_level
        )

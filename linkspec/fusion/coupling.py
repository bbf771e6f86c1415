"""Arcs between files. Each keeps what the files say of Y and Z given X, and changes only how they pair up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, xlogy

from linkspec.fusion.cells import probabilities
from linkspec.fusion.data import Floats, Sample, Study, aligned, margin_of, ratio, shares
from linkspec.fusion.fit import allowed_in, check_size, regression
from linkspec.fusion.moments import moments
from linkspec.fusion.network import Network, Regression, Table

INTERACTION_LEVEL = 1e-3
_ROUNDS = 60
_SWEEPS = 2_000


@dataclass(frozen=True)
class Coupling:
    """How `child` comes to depend on `foreign`, fields of other files."""

    child: int
    context: tuple[int, ...]  # its other parents
    foreign: tuple[int, ...]
    # The associations that the auxiliary rows supply: the common fields that it varies with, then the field.
    terms: tuple[tuple[int, ...], ...] = ()


def coupled(study: Study, network: Network, coupling: Coupling) -> tuple[Network, float]:
    """`network` with the arcs added, and the share of the child's distribution that had to move."""
    node: Table | Regression
    if study.variables[coupling.child].is_number:
        node, strain = _shifted(study, coupling), 0.0
    else:
        raking = _Raking(study, network, coupling)
        raking.fit(coupling.terms)
        node, strain = raking.table()
    return replace(network, nodes={**network.nodes, coupling.child: node}), strain


def with_interactions(study: Study, network: Network, coupling: Coupling) -> Coupling:
    """Let each association vary with the common fields for which the auxiliary rows show that it does."""
    if study.variables[coupling.child].is_number or study.auxiliary is None:
        return coupling
    raking = _Raking(study, network, coupling)
    terms = list(coupling.terms)
    open_fields = [v for v in coupling.context if v in study.auxiliary.codes]
    while terms:
        raking.fit(terms)
        tests = [
            (raking.interaction(term, v), at, v)
            for at, term in enumerate(terms)
            for v in open_fields
            if v not in term
        ]
        if not tests or min(tests)[0][0] >= INTERACTION_LEVEL:
            break
        _, at, v = min(tests)
        terms[at] = (v, *terms[at])
    return replace(coupling, terms=tuple(terms))


class _Raking:
    """Iterative proportional fitting of P(foreign, child | context)."""

    def __init__(self, study: Study, network: Network, coupling: Coupling) -> None:
        self.study = study
        self.context, self.child = coupling.context, coupling.child
        self.axes = (*coupling.context, *coupling.foreign, coupling.child)
        check_size(study, self.axes)
        self.across = tuple(range(len(self.context), len(self.axes) - 1))
        joint = probabilities(study, network, self.axes[:-1])[..., None]
        self.mass = joint.sum(axis=self.across, keepdims=True)
        overall = joint.sum(axis=tuple(range(len(self.context))), keepdims=True)
        self.foreign = np.where(self.mass > 0, shares(joint, self.across), overall)
        self.base = network.table(self.child)
        self.own = aligned(self.base.probability, (*self.base.parents, self.child), self.axes)
        self.allowed = allowed_in(study, self.axes)
        self.start = self.foreign * self.own * self.allowed
        self.joint = self.start.copy()

    def fit(self, terms: Sequence[tuple[int, ...]]) -> None:
        self.joint = self.start.copy()
        if terms:
            rows = self._auxiliary_rows()
            goals = [self._observed(term, rows) for term in terms]
            for _ in range(_ROUNDS):
                before = self.joint.copy()
                for term, observed in zip(terms, goals, strict=True):
                    step = ratio(observed, self._expected(term, rows, observed))
                    self.joint *= aligned(np.where(step > 0, step, 1), (*term, self.child), self.axes)
                    self._keep_margins(10)
                if (self.mass * abs(self.joint - before)).sum() < 1e-6:
                    break
        self._keep_margins(_SWEEPS)

    def table(self) -> tuple[Table, float]:
        probability = shares(self.joint)
        for fallback in (self.own * self.allowed, self.allowed, True):
            rest = shares(np.broadcast_to(fallback, probability.shape) * 1.0)
            probability = np.where(probability.any(axis=-1, keepdims=True), probability, rest)
        moved = (self.foreign * probability).sum(axis=self.across, keepdims=True) - self.own
        seen = np.broadcast_to(
            aligned(self.base.seen, self.base.parents, self.axes[:-1]), probability.shape[:-1]
        )
        return Table(self.axes[:-1], probability, seen), float((self.mass * abs(moved)).sum() / 2)

    def interaction(self, term: tuple[int, ...], v: int) -> tuple[float, float]:
        """The p-value of the deviance that letting `term` vary with `v` would remove; and its negative."""
        wider, rows = (v, *term), self._auxiliary_rows()
        observed = self._observed(wider, rows, prior=0)
        expected = self._expected(wider, rows, observed)
        deviance = 2 * float(xlogy(observed, ratio(observed, expected) + (expected == 0)).sum())
        strata, first, second = self.study.shape(term[:-1]), *self.study.shape((term[-1], self.child))
        freedom = math.prod(strata) * (self.study.variables[v].size - 1) * (first - 1) * (second - 1)
        return (float(chdtrc(freedom, max(deviance, 0))) if freedom else 1.0), -deviance

    def _keep_margins(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self.joint *= ratio(self.own, self.joint.sum(axis=self.across, keepdims=True))
            found = self.joint.sum(axis=-1, keepdims=True)
            self.joint *= ratio(self.foreign, found)
            self.joint[self.joint < 1e-200] = 0
            if (self.mass * abs(found - self.foreign)).sum() < 1e-12:
                return

    def _auxiliary_rows(self) -> Floats:
        """Where they lie among the contexts. The network spreads them over the fields that they lack."""
        sample = self._auxiliary
        has = [v for v in self.context if v in sample.codes]
        lacks = tuple(at for at, v in enumerate(self.context) if v not in has)
        return aligned(sample.counts(has, self.study.shape(has)), has, self.axes) * shares(self.mass, lacks)

    @property
    def _auxiliary(self) -> Sample:
        assert self.study.auxiliary is not None
        return self.study.auxiliary

    def _margin(self, table: Floats, fields: Sequence[int]) -> Floats:
        return margin_of(table, [self.axes.index(v) for v in fields])

    def _observed(self, term: tuple[int, ...], rows: Floats, prior: float = 1) -> Floats:
        """The auxiliary table, with `prior` independent rows in each stratum so that chance makes no zero."""
        fields, sample = (*term, self.child), self._auxiliary
        counts = sample.counts(fields, self.study.shape(fields)) * sample.effective_size / sample.weight.sum()
        independent = shares(
            self._margin(self.start * (rows + 1e-9 * rows.sum() * self.mass), fields), (-2, -1)
        )
        return (counts + prior * independent) * (independent > 0)

    def _expected(self, term: tuple[int, ...], rows: Floats, observed: Floats) -> Floats:
        """Raked to the margins of `observed`: the auxiliary rows supply odds ratios, and nothing else."""
        expected = self._margin(self.joint * (rows + 1e-9 * rows.sum() * self.mass), (*term, self.child))
        for axis in (-1, -2) * 25:
            expected = expected * ratio(
                observed.sum(axis=axis, keepdims=True), expected.sum(axis=axis, keepdims=True)
            )
        return expected


def _shifted(study: Study, coupling: Coupling) -> Regression:
    """A number's own regression, plus the auxiliary slope on what the context leaves of `foreign`."""
    v, context, foreign = coupling.child, coupling.context, coupling.foreign
    variables, auxiliary = study.variables, study.auxiliary
    assert auxiliary is not None
    has = [u for u in context if u in auxiliary.codes]
    together = moments(auxiliary, variables, [*has, *foreign, v])
    _, slopes, left = together.regress([v], [*has, *foreign])
    gains = slopes[len(together.at(has)) :, 0]
    unexplained = ratio(left, together.regress([v], has)[2])[0, 0]
    own = moments(study.rows_for(v), variables, [*context, v])
    intercepts, own_slopes, residual = own.regress([v], context)
    intercept, slope = intercepts[0], own_slopes[:, 0].copy()
    for u in foreign:
        # Its own file has more rows, but cannot show how it goes with another file's fields.
        home = study.rows_for(u)
        on = context if all(w in home.codes for w in context) else has
        found = moments(home, variables, [*on, u]) if all(w in home.codes for w in on) else together
        starts, predictions, _ = found.regress([u], on)
        gain = gains[np.array(together.columns[u]) - len(together.at(has))]
        intercept -= starts @ gain
        slope[own.at(on)] -= predictions @ gain
    parents = (*context, *foreign)
    return regression(
        study, v, parents, intercept, np.concatenate([slope, gains]), residual[0, 0] * unexplained
    )

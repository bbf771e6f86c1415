"""The stages of a fit. Each starts where the one before stopped, so that relatives get their classes
before the matches are free to take them."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import Floats, Ints
from linkspec.linkage.dependences import grow
from linkspec.linkage.em import EM, Expectation
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.model import Model
from linkspec.linkage.uncertainty import Doubt

P = lambda k, v: float(os.environ.get(k, v))

# From the odds of each candidate pattern, in bits, to the pairs' shifts under one-to-one and labels.
Resolver = Callable[[Floats, Ints], Cells]
MOST_ITERATIONS = 200  # of the last stage


@dataclass(frozen=True)
class Fit:
    model: Model
    iterations: int
    converged: bool
    doubt: Doubt


def fit(evidence: Evidence, prior: Probability | None, resolve: Resolver | None = None) -> Fit:
    em = EM(evidence, prior)
    for _ in range(4):
        if not grow(em, _settle(em, 4, 0.02, shape_matches=False)[0].matches, False):
            break
    for hearing in range(4):
        if resolve:
            em.hear(resolve(em.model().log_odds(em.observed), em.kept))
        if not grow(em, _settle(em, 12, P("T1", 0.01))[0].matches, resolve is not None) and (
            hearing or not resolve
        ):
            break
    last, converged = _settle(em, MOST_ITERATIONS, P("TOL", 0.003))
    em.loosen_matches(last.matches, int(P("LI", 15)))
    fixed = evidence.layout.textbook and prior is not None and prior.fixed
    return Fit(em.model(), em.iterations, converged, Doubt() if fixed else Doubt(1.0, 0.05, 0.5, 2.0, True))


def _settle(em: EM, most: int, tolerance: float, shape_matches: bool = True) -> tuple[Expectation, bool]:
    """Iterate until a step moves fewer matches than this share of those that are in doubt."""
    last, total = em.expect(), em.matches
    for _ in range(most):
        em.maximise(last.counts, shape_matches)
        now = em.expect()
        change = np.abs(now.matches - last.matches).sum() + abs(em.matches - total)
        last, total = now, em.matches
        if change < tolerance * (now.doubtful + abs(total - now.matches.sum()) + 10):
            return last, True
    return last, False

"""The stages of a fit. Each starts where the one before stopped, so that relatives get their classes
before the matches are free to take them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import Floats, Ints
from linkspec.linkage.dependences import grow
from linkspec.linkage.em import EM, Expectation
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.matches import P
from linkspec.linkage.model import Model
from linkspec.linkage.uncertainty import Doubt

# From the odds of each candidate pattern, in bits, to the pairs' shifts under one-to-one and labels.
Resolver = Callable[[Floats, Ints], Cells]


@dataclass(frozen=True)
class Fit:
    model: Model
    iterations: int
    converged: bool
    doubt: Doubt


def fit(evidence: Evidence, prior: Probability | None, resolve: Resolver | None = None) -> Fit:
    em = EM(evidence, prior)
    iterations = 0

    def settle(most: int, tolerance: float, shape_matches: bool = True) -> tuple[Expectation, bool]:
        nonlocal iterations
        last, total = em.expect(), em.sizes[: em.first].sum()
        for _ in range(most):
            iterations += 1
            em.maximise(last.counts, shape_matches)
            now, matches = em.expect(), em.sizes[: em.first].sum()
            change = np.abs(now.matches - last.matches).sum() + abs(matches - total)
            last, total = now, matches
            if change < tolerance * matches + 0.01:
                return last, True
        return last, False

    for _ in range(4):
        if not grow(em, settle(4, 1e-3, shape_matches=False)[0].matches, False):
            break
    for _ in range(4):
        if resolve:
            em.hear(resolve(em.model().log_odds(em.observed), em.kept))
        if not grow(em, settle(15, 2e-4)[0].matches, resolve is not None) and not resolve:
            break
    _, converged = settle(int(P("IT", 100)), P("TOL", 2e-5))
    fixed = evidence.layout.textbook and prior is not None and prior.fixed
    return Fit(em.model(), iterations, converged, Doubt() if fixed else Doubt(1.0, 0.05, 0.5, 2.0, True))

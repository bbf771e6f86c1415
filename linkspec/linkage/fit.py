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

    def hear() -> None:
        if resolve:
            em.hear(resolve(em.model().log_odds(em.observed), em.kept))

    _settle(em, em.step_sizes, 2, 0)
    hear()
    for _ in range(4):
        _settle(em, em.step_sizes, 3, 0.02)
        if not grow(em):
            break
    for number in range(4):
        if number in (1, 3):
            hear()
        if (
            not grow(
                em, _settle(em, em.step, int(P("I1", 8)), P("T1", 0.01), accelerate=P("A1", 1))[0].refuted
            )
            and number
        ):
            break
    em.hold_lookalikes = False
    last, converged = _settle(em, em.step, MOST_ITERATIONS, P("TOL", 0.003), accelerate=P("A2", 1))
    iterations = em.iterations
    if not evidence.layout.textbook:
        _settle(em, em.loosened(last.matches), int(P("LI", 60)), P("T3", 0.002), accelerate=True)
    fixed = evidence.layout.textbook and prior is not None and prior.fixed
    return Fit(em.model(), iterations, converged, Doubt() if fixed else Doubt(1.0, 0.05, 0.5, 2.0, True))


def _settle(
    em: EM, step: Callable[[], Expectation], most: int, tolerance: float, accelerate: bool = False
) -> tuple[Expectation, bool]:
    """Iterate until a step moves fewer matches than this share of those that are in doubt.

    The acceleration is SQUAREM (Varadhan and Roland): two steps show a slow drift, and a leap follows it.
    """
    last, reach, trail = step(), 2.0, [em.position()]
    for _ in range(most - 1):
        if accelerate and len(trail) == 3:
            first, bend = trail[1] - trail[0], trail[2] - 2 * trail[1] + trail[0]
            weights = em.precision(last)
            length = min(
                max(np.sqrt(np.sum(weights * first**2) / (np.sum(weights * bend**2) + 1e-300)), 1), reach
            )
            reach = min(2 * reach, P("RM", 16)) if length == reach else reach
            leap = trail[0] + 2 * length * first + length**2 * bend
            em.move_to(trail[2] + np.clip(leap - trail[2], -1, 1))
            now, trail = step(), []
        else:
            now = step()
        change = np.abs(now.matches - last.matches).sum() + abs(now.total - last.total)
        if change < tolerance * (now.doubtful + abs(now.total - now.matches.sum()) + 10) and not (
            accelerate and trail
        ):
            return now, True
        last = now
        trail.append(em.position())
    return last, False

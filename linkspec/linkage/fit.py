"""The stages of a fit. Each starts where the one before stopped, so that relatives get their classes
before the matches are free to take them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import Floats, Ints
from linkspec.linkage.dependences import grow
from linkspec.linkage.em import EM
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.model import Model
from linkspec.linkage.settling import settle
from linkspec.linkage.uncertainty import Doubt

# From the odds of each candidate pattern, in bits, to the pairs' shifts under one-to-one and labels.
# It is told which patterns are wanted, and whether the odds are still crude.
Resolver = Callable[[Floats, Ints, bool], Cells]
MOST_ITERATIONS = 200  # of the last stage


@dataclass(frozen=True)
class Fit:
    model: Model
    iterations: int
    converged: bool
    doubt: Doubt


def fit(evidence: Evidence, prior: Probability | None, resolve: Resolver | None = None) -> Fit:
    em = EM(evidence, prior)

    def hear(crude: bool = False) -> None:
        if resolve:
            em.hear(resolve(em.model().log_odds(em.observed), em.kept, crude))

    # Matches keep the shape that is usual, while the non-matches find theirs.
    for number in range(5):
        for _ in range(3 if number else 2):
            em.step_sizes()
        if not number:
            hear(crude=True)
        elif not grow(em):
            break
    # Both sides move, and rivals may prove more classes.
    for number in range(4):
        if number % 2:
            hear()
        if not grow(em, settle(em, em.step, 6, 0.01)[0].refuted) and number:
            break
    em.hold_lookalikes = False
    last, converged = settle(em, em.step, MOST_ITERATIONS, 0.005)
    iterations = em.iterations
    if not evidence.layout.textbook:
        settle(em, em.loosened(last.matches), 45, 0.003)
    fixed = evidence.layout.textbook and prior is not None and prior.fixed
    return Fit(em.model(), iterations, converged, Doubt() if fixed else _doubt(em))


def _doubt(em: EM) -> Doubt:
    """The sizes are those with which intervals covered the truth on generated and on public data."""
    evidence = em.evidence
    # Without one-to-one, no rival exposes a twin or a namesake.
    bits = 1.0 if evidence.has_rivals else 1.6
    # Nothing shows how often matches differ on a field that every block needs, or how many have moved
    # if every block needs the address.
    needed = set.intersection(*({term.component for term in terms} for terms in evidence.scheme))
    blind = any(not evidence.layout.components[c].fixed("m") for c in needed)
    seen = em.region.share(em.tables)[: em.first]
    blind |= bool(em.match.moved.any() and seen[em.match.moved].max() < 0.2 * seen.max())
    fewer, more = (0.02, 4.0) if blind else (0.45, 2.0)
    clump = max(2 * em.matches / max(evidence.records, 1) + evidence.within, 1)
    return Doubt(bits, 0.05, fewer, more, clump, True)

"""The errors that a rule is expected to make, and whether the bounds of a spec hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from linkspec.language.spec import Bounds
from linkspec.linkage.arrays import TINY
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.rule import Decision, Rule, overall_bounds, share_of_matches, within
from linkspec.linkage.uncertainty import Amounts, Doubt, amounts


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, total: Amounts) -> Estimate:
        return cls(float(total.estimate), float(total.lower), float(total.upper))

    def over(self, whole: float) -> Estimate:
        return Estimate(*(min(part / max(whole, TINY), 1.0) for part in (self.value, self.low, self.high)))

    def of_matches(self, matches: float) -> Estimate:
        parts = share_of_matches(np.array([self.value, self.low, self.high]), np.array(self.value), matches)
        return Estimate(*parts.tolist())

    def complement(self) -> Estimate:
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


@dataclass(frozen=True)
class Estimates:
    counts: dict[str, Estimate]  # matches, false_links, missed_links, missed_by_blocking
    rates: dict[str, Estimate]  # mu, lambda, omega, omega1, omega2, precision, recall


def estimate(ledger: Ledger, doubt: Doubt, pairs: float, rule: Rule) -> Estimates:
    matches, others = amounts(ledger, doubt)
    decisions = rule.decide(ledger.log_odds, ledger.status)
    linked, rejected = (decisions == Decision.LINK) & ledger.inside, decisions == Decision.NON_LINK
    false = Estimate.of(others.total(linked))
    missed = Estimate.of(matches.total(rejected | ~ledger.inside))
    links = float((ledger.matches + ledger.others)[linked].sum())

    # Matches are the links, less the false ones, and those that are not links.
    total, unlinked = float(ledger.matches.sum()), Estimate.of(matches.total(~linked))
    counts = {
        "matches": Estimate(
            total, max(links - false.high, 0) + unlinked.low, links - false.low + unlinked.high
        ),
        "false_links": Estimate(false.value, false.low, min(false.high, links)),
        "missed_links": missed,
        "missed_by_blocking": Estimate.of(matches.total(~ledger.inside)),
    }
    rates = {
        "mu": false.over(pairs - total),
        "lambda": Estimate.of(matches.total(rejected)).of_matches(total),
        "omega": Estimate.of(matches.total(~rejected & ~ledger.inside)).of_matches(total),
        "omega1": missed.of_matches(total),
        "omega2": false.over(pairs - total),
        "precision": false.over(links).complement(),
        "recall": missed.of_matches(total).complement(),
    }
    return Estimates(counts, rates)


def judge(
    estimates: Estimates, bounds: Bounds, method: int | None, review: int, candidates: int
) -> dict[str, dict[str, Any]]:
    """Each rate beside its bound. `holds` is None where no bound applies.

    ω1 and ω2 are method 2's: there they stand in for λ with ω, and for μ; under method 1 they are idle.
    """
    written = {
        "mu": bounds.mu,
        "lambda": bounds.lambda_,
        "omega": bounds.omega,
        "precision": bounds.precision,
        "recall": bounds.recall,
    }
    if method == 2:
        omega1, omega2 = overall_bounds(bounds)
        written |= {"omega1": omega1, "omega2": omega2, "lambda": None, "omega": None}
        written["mu"] = bounds.mu if bounds.omega2 is None else None
    elif method is None:
        written |= {k: v for k, v in (("omega1", bounds.omega1), ("omega2", bounds.omega2)) if v is not None}

    verdicts: dict[str, dict[str, Any]] = {}
    for name, bound in written.items():
        rate = estimates.rates[name]
        holds = None
        if bound is not None:
            at_least = name in ("precision", "recall")
            holds = bool(within(1 - rate.low, 1 - bound) if at_least else within(rate.high, bound))
        verdicts[name] = {
            "bound": bound,
            "estimate": rate.value,
            "interval": [rate.low, rate.high],
            "holds": holds,
        }
    for name, most, count in (("review", bounds.review, review), ("pairs", bounds.pairs, candidates)):
        if most is not None:
            verdicts[name] = {
                "bound": most,
                "estimate": count,
                "interval": [count, count],
                "holds": count <= most,
            }
    return verdicts

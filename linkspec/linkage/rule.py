"""The Fellegi–Sunter rule: link from the top and reject from the bottom while the bounds allow."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from linkspec.language.spec import Bounds
from linkspec.linkage.arrays import TINY, Flags, Floats, Ints
from linkspec.linkage.evidence import Status
from linkspec.linkage.ledger import TOLERANCE, Ledger
from linkspec.linkage.uncertainty import Amounts, Doubt, amounts

HALF = -TOLERANCE  # the cut at probability ½


class Decision(IntEnum):
    NON_LINK = 0
    REVIEW = 1
    LINK = 2


# Decisions that no cut moves.
SETTLED = {
    Status.ACCEPTED: Decision.LINK,
    Status.DISPUTED: Decision.REVIEW,
    Status.LABELLED_MATCH: Decision.LINK,
    Status.LABELLED_NON_MATCH: Decision.NON_LINK,
}


@dataclass(frozen=True)
class Rule:
    """Cuts on the odds, in bits. A pair on a cut is above it."""

    link: float
    reject: float
    reviews: bool  # whether there is a review for an outranked pair to go to

    def decide(self, log_odds: Floats, status: Ints) -> Ints:
        linked = (log_odds >= self.link) & (status == Status.OPEN)
        reviewed = (log_odds >= self.reject) & self.reviews
        decisions = np.where(linked, Decision.LINK, np.where(reviewed, Decision.REVIEW, Decision.NON_LINK))
        for settled, decision in SETTLED.items():
            decisions[status == settled] = decision
        return decisions.astype(np.int8)


def within(value: Floats | float, bound: float) -> Flags:
    """`value <= bound`, where sums that reach a bound exactly are not undone by rounding."""
    return np.asarray(value) <= bound * (1 + 1e-9) + 1e-15


def share_of_matches(part: Floats, estimate: Floats, matches: float) -> Floats:
    """`part` as a share of all matches, whose number moves with it."""
    return part / np.maximum(matches - estimate + part, TINY)


def overall_bounds(bounds: Bounds) -> tuple[float | None, float | None]:
    """Method 2's bounds on false non-matches and false matches, ω1 and ω2, with their defaults."""
    missed = bounds.omega1
    if missed is None and bounds.lambda_ is not None:
        missed = bounds.lambda_ + (bounds.omega or 0)
    return missed, bounds.mu if bounds.omega2 is None else bounds.omega2


def derive(ledger: Ledger, doubt: Doubt, pairs: float, bounds: Bounds, method: int = 1) -> Rule:
    """The rule for `bounds`, among `pairs` pairs in all. Method 2 derives it inside the blocks."""
    mu, rejected = bounds.mu, bounds.lambda_
    missed = [] if bounds.recall is None else [1 - bounds.recall]
    if method == 2:
        omega1, mu = overall_bounds(bounds)
        rejected, missed = None, missed + ([] if omega1 is None else [omega1])
    upper_side = mu is not None or bounds.precision is not None
    lower_side = rejected is not None or bool(missed)
    reviews = upper_side and lower_side

    # Cut k lies just below the k-th distinct odds; the last lies above them all.
    order = np.argsort(ledger.log_odds, kind="stable")
    fresh = np.diff(ledger.log_odds[order], prepend=-np.inf) > TOLERANCE
    step = np.empty(len(order), np.intp)
    step[order] = np.cumsum(fresh) - 1
    cuts = np.append(ledger.log_odds[order][fresh] - TOLERANCE, np.inf)
    steps = len(cuts) - 1

    matches, others = amounts(ledger, doubt)
    total = float(ledger.matches.sum())
    is_open = ledger.status == Status.OPEN
    settled = {d: np.isin(ledger.status, [s for s in SETTLED if SETTLED[s] == d]) for d in Decision}

    # With the model's own numbers, method 1 sets its rule before it blocks.
    linkable = is_open & (ledger.inside | (method == 1 and not doubt.noise))
    from_top = steps - 1 - step
    false = others.by_cut(linkable, from_top, steps, settled[Decision.LINK]).upper[::-1]
    sizes = ledger.matches + ledger.others
    links = (
        Amounts(sizes, sizes, sizes, 0)
        .by_cut(linkable, from_top, steps, settled[Decision.LINK])
        .estimate[::-1]
    )
    may_link = np.ones(len(cuts), bool)
    if mu is not None:
        may_link &= within(false / max(pairs - total, TINY), mu)
    if bounds.precision is not None:
        may_link &= within(false / np.maximum(links, TINY), 1 - bounds.precision)
    link = float(cuts[np.argmax(may_link)]) if may_link.any() else np.inf
    if may_link[0]:
        link = -np.inf

    outranked = ledger.status == Status.OUTRANKED
    moving, lost = is_open | (outranked & reviews), settled[Decision.NON_LINK] | (outranked & (not reviews))
    limits = [(moving & ledger.inside, lost | ~ledger.inside, bound) for bound in missed]
    limits += [] if rejected is None else [(moving, lost, rejected)]
    highest, tight = [], []
    for rows, always, bound in limits:
        part = matches.by_cut(rows, step, steps, always)
        kept = np.flatnonzero(within(share_of_matches(part.upper, part.estimate, total), bound))
        if len(kept):  # a bound that no cut can keep moves none
            highest.append(cuts[kept[-1]])
            tight.append(cuts[step[rows & (step < kept[-1])].max(initial=-1) + 1])
    reject = float(min(highest, default=HALF))

    if not reviews:
        cut = max(HALF, link) if upper_side else min(HALF, reject)
        return Rule(cut, cut, False)
    if reject >= link:
        cut = min(max(HALF, link), reject)
        return Rule(cut, cut, True)
    return Rule(link, float(min(tight, default=HALF)), True)

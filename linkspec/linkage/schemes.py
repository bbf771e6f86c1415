"""What each union of some blocks would do, by Kelley's two methods, under one model.

A scheme is a mask with a bit for each block. It is judged as a run with those blocks would judge itself:
from the pairs that were compared where it holds them, and from the model elsewhere.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from linkspec.language.spec import Bounds
from linkspec.linkage.arrays import TINY, Flags, Floats, Ints, probability
from linkspec.linkage.cover import Groups, bits
from linkspec.linkage.estimates import Estimate, estimate, judge
from linkspec.linkage.evidence import Status
from linkspec.linkage.given import convolved
from linkspec.linkage.ledger import TOLERANCE, Ledger, Spread
from linkspec.linkage.model import Model
from linkspec.linkage.region import Region, Scheme
from linkspec.linkage.rule import Decision, Rule, derive, overall_bounds, share_of_matches, within
from linkspec.linkage.uncertainty import Doubt, amounts

DEFAULT_OMEGA = 0.005
_STEPS = 16  # groups per bit, where the odds are not the model's own
_SURE = 40  # bits beyond which all pairs share a group
_DRAWN_NON_MATCHES = 20_000
# The bounds that a choice of blocks can keep or break.
_AT_STAKE = {
    1: ("omega", "recall", "review", "pairs"),
    2: ("omega1", "omega2", "precision", "recall", "review", "pairs"),
}


def loss_is_bounded(bounds: Bounds) -> bool:
    """Whether a written bound limits what the blocks may lose."""
    return any(bound is not None for bound in (bounds.omega, bounds.omega1, bounds.recall))


def allowed_loss(bounds: Bounds) -> float:
    """ω as written; else half of the matches that may be missed in all; else the default."""
    if bounds.omega is not None:
        return bounds.omega
    missed = [bounds.omega1, None if bounds.recall is None else 1 - bounds.recall]
    return min((round(share / 2, 12) for share in missed if share is not None), default=DEFAULT_OMEGA)


def two_sided(bounds: Bounds) -> bool:
    """Whether method 2 has the bounds that it needs."""
    missed, false = overall_bounds(bounds)
    return (missed is not None or bounds.recall is not None) and (
        false is not None or bounds.precision is not None
    )


def upper_loss(lost: Floats, matches: float, doubt: Doubt) -> Floats:
    """The unfavourable end of ω, for each expected number of matches that blocks lose."""
    nothing = np.zeros(len(lost))
    outside = Ledger(nothing, lost, nothing, nothing.astype(int), nothing.astype(bool))
    return share_of_matches(amounts(outside, doubt)[0].upper, lost, matches)


def most_lost(omega: float, matches: float, doubt: Doubt) -> float:
    """The expected matches that blocks may lose while that end keeps ω."""
    lost = omega * matches * np.linspace(0, 1, 501)
    return float(lost[within(upper_loss(lost, matches, doubt), omega)].max(initial=0))


@dataclass(frozen=True)
class Rows:
    """Groups of pairs with equal odds that are in the same blocks."""

    odds: Floats  # the distinct odds, in bits
    step: Ints  # each row's place among them
    blocks: Ints
    matches: Floats
    others: Floats

    @classmethod
    def of(cls, log_odds: Floats, blocks: Ints, matches: Floats, others: Floats, exact: bool) -> Rows:
        if exact:
            odds, step = np.unique(log_odds, return_inverse=True)
            return cls(odds, step, blocks, matches, others)
        odds = np.arange(-_SURE * _STEPS, _SURE * _STEPS + 1) / _STEPS
        step = ((np.clip(log_odds, -_SURE, _SURE) + _SURE + TOLERANCE) * _STEPS).astype(np.intp)
        masks, mask = np.unique(blocks, return_inverse=True)
        cells, cell = np.unique(mask * len(odds) + step, return_inverse=True)
        sums = (np.bincount(cell, part, len(cells)).astype(float) for part in (matches, others))
        return cls(odds, cells % len(odds), masks[cells // len(odds)], *sums)

    @classmethod
    def compared(cls, log_odds: Floats, blocks: Ints, pairs: Floats) -> Rows:
        return cls.of(log_odds, blocks, pairs * probability(log_odds), pairs * probability(-log_odds), False)

    def ranked_as(self, ledger: Ledger) -> Rows:
        """These pairs with the odds that `ledger` gives them once rivals are heard, rank for rank."""
        if not len(self.step) or not len(ledger.log_odds):
            return self
        mine, theirs = np.argsort(self.step, kind="stable"), np.argsort(ledger.log_odds, kind="stable")
        sizes = ledger.matches + ledger.others
        my_ends, their_ends = (
            np.cumsum((self.matches + self.others)[mine]).round(),
            np.cumsum(sizes[theirs]).round(),
        )
        ends = np.union1d(my_ends, np.minimum(their_ends, my_ends[-1]))
        row = mine[np.searchsorted(my_ends, ends)]
        line = theirs[np.minimum(np.searchsorted(their_ends, ends), len(theirs) - 1)]
        part = np.diff(ends, prepend=0) / sizes[line]
        matches, others = ledger.matches[line] * part, ledger.others[line] * part
        return Rows.of(ledger.log_odds[line], self.blocks[row], matches, others, False)

    def pairs(self, rows: Flags) -> float:
        return float(self.matches @ rows + self.others @ rows)

    def ledger(self, rows: Flags, inside: bool, status: Status = Status.OPEN) -> Ledger:
        step = self.step[rows]
        matches, others = (
            np.bincount(step, part[rows], len(self.odds)).astype(float)
            for part in (self.matches, self.others)
        )
        used = np.flatnonzero(matches + others)
        return Ledger(
            self.odds[used],
            matches[used],
            others[used],
            np.full(len(used), status),
            np.full(len(used), inside),
        )


@dataclass(frozen=True)
class Compared:
    """The pairs of the blocks that were joined, and the sizes of the others."""

    rows: Rows
    joined: int  # a bit for each block
    sizes: Sequence[float]  # from value counts; read only for blocks that were not joined
    lost: float  # the matches that the fit puts outside the joined blocks
    modelled: bool  # the spec fixes the model, so the errors are its own and the rows only count pairs


@dataclass(frozen=True)
class Outcome:
    """A scheme under one method. Rates are shares of the matches, the non-matches or all pairs."""

    scheme: int
    rule: Rule
    rates: dict[str, Estimate]
    pair_share: float
    pairs: float
    review_share: float
    missed: tuple[str, ...]  # the bounds that it does not keep

    @property
    def admissible(self) -> bool:
        return not self.missed


class _Sorted(NamedTuple):
    """All pairs, inside a scheme or outside it."""

    ledger: Ledger
    share: float  # of them that is inside
    pairs: float

    @property
    def found(self) -> float:
        return float(self.ledger.matches[self.ledger.inside].sum())


class Schemes:
    """`terms` starts with `accepts` deterministic passes. Those are in every scheme, and have no bit."""

    def __init__(
        self,
        model: Model,
        doubt: Doubt,
        spread: Spread,
        terms: Scheme,
        bounds: Bounds,
        pairs: float = 1,
        accepts: int = 0,
        lone_shift: float = 0,
        compared: Compared | None = None,
    ) -> None:
        self.model, self.doubt, self.bounds, self.pairs = model, doubt, bounds, pairs
        self.count = len(terms) - accepts
        self.everything = (1 << self.count) - 1
        self._terms, self._accepts, self._compared, self._spread = terms, accepts, compared, spread
        self._observed = compared.rows if compared and not compared.modelled else None
        self._region = Region(model.states, terms)
        whole = spread.ledger(model, pairs, np.zeros(len(spread.m), bool), lone_shift)
        blocks = self._region.blocks_of(spread.patterns)
        self._modelled = Rows.of(whole.log_odds, blocks, whole.matches, whole.others, self._observed is None)
        self._outcomes: dict[tuple[int, int], Outcome] = {}
        self._sorted = lru_cache(16)(self._sort)

    def outcome(self, scheme: int, method: int) -> Outcome:
        if (scheme, method) not in self._outcomes:
            self._outcomes[scheme, method] = self._judge(scheme, method)
        return self._outcomes[scheme, method]

    def ledger(self, scheme: int) -> Ledger:
        return self._sorted(scheme).ledger

    def groups(self) -> tuple[Groups, Groups, list[float]]:
        """For a quick search: the matches that the rule wants, all pairs, and each block's further pairs."""
        modelled, passes = self._modelled, (1 << self._accepts) - 1
        wanted = modelled.odds[modelled.step] >= self.outcome(self.everything, 1).rule.reject
        lost = modelled.matches * wanted * (modelled.blocks & passes == 0)
        beyond = modelled.blocks == 0
        exact = self.outcome(self.everything, 1).rates["omega"].value * self.matches
        lost[beyond] *= exact / max(lost[beyond].sum(), TINY)

        rows = self._observed or modelled
        blocks, pairs = rows.blocks, rows.matches + rows.others
        if not self._observed and not self._spread.complete:
            # A draw from the matches says little of the many pairs that weigh little.
            drawn = self.model.non_match.draw(_DRAWN_NON_MATCHES, np.random.default_rng(0))
            blocks = np.concatenate([blocks, self._region.blocks_of(drawn)])
            pairs = np.append(rows.matches, np.full(len(drawn), (1 - self.model.p) * self.pairs / len(drawn)))
        further = [self._not_joined(1 << b) if self._observed else 0.0 for b in range(self.count)]
        return (
            Groups.of(modelled.blocks >> self._accepts, lost),
            Groups.of(blocks >> self._accepts, pairs * (blocks & passes == 0)),
            further,
        )

    @cached_property
    def matches(self) -> float:
        return float(self.ledger(self.everything).matches.sum())

    def adds(self, block: int) -> tuple[float, float, float]:
        """A block's pairs; then the pairs and the matches that it has and no other block does."""
        others = self.everything ^ 1 << block
        if self._compared and self._compared.joined >> block & 1:
            rows = self._compared.rows
            held = rows.blocks >> block + self._accepts & 1 == 1
            only = held & (rows.blocks & self._with_passes(others) == 0)
            return rows.pairs(held), rows.pairs(only), float(rows.matches[only].sum())
        alone, among, without = (self._sorted(scheme) for scheme in (1 << block, self.everything, others))
        return alone.pairs, among.pairs - without.pairs, among.found - without.found

    def _with_passes(self, scheme: int) -> int:
        return (scheme + 1 << self._accepts) - 1

    def _not_joined(self, scheme: int) -> float:
        """The pairs of blocks that were only counted, as if they shared none with each other."""
        assert self._compared
        rows, sizes = self._compared.rows, self._compared.sizes
        return sum(
            max(sizes[block] - rows.pairs(rows.blocks >> block + self._accepts & 1 == 1), 0)
            for block in bits(scheme & ~self._compared.joined)
        )

    @cached_property
    def _overstated(self) -> float:
        """The matches that the model puts outside the joined blocks, and that the fit has ruled out."""
        assert self._compared
        match, mask = self.model.match, self._with_passes(self._compared.joined)
        region = Region(self.model.states, [self._terms[block] for block in bits(mask)])
        return (
            self.model.p * self.pairs * float(1 - match.shares @ region.share(match.tables))
            - self._compared.lost
        )

    def _sort(self, scheme: int) -> _Sorted:
        model, modelled, compared, mask = (
            self.model,
            self._modelled,
            self._compared,
            self._with_passes(scheme),
        )
        terms = [self._terms[block] for block in bits(mask)]
        region = Region(model.states, terms)
        held = float(model.match.shares @ region.share(model.match.tables))
        inside = modelled.blocks & mask != 0
        outside = modelled.ledger(~inside, False)
        count = (
            compared.rows.pairs(compared.rows.blocks & mask != 0) + self._not_joined(scheme)
            if compared
            else 0
        )
        if compared is None or compared.modelled:
            chance = float(model.non_match.shares @ region.share(model.non_match.tables))
            share = model.p * held + (1 - model.p) * chance
            listed = compared or self._spread.complete
            ledger = modelled.ledger(inside, True) + outside if listed else convolved(model, terms)
            return _Sorted(ledger, share, count if compared else share)

        rows = compared.rows
        accepted = rows.blocks & self._with_passes(0) != 0
        not_joined = modelled.blocks & self._with_passes(compared.joined) == 0
        # The draw gives the shape of what is outside the blocks; the model gives its size.
        lost = model.p * self.pairs * max(1 - held, 0)
        lost = max(lost - self._overstated, 0.1 * lost * (scheme != compared.joined))
        ledger = (
            rows.ledger(accepted, True, Status.ACCEPTED)
            + rows.ledger((rows.blocks & mask != 0) & ~accepted, True)
            + modelled.ledger(inside & not_joined, True)
            + outside.scaled(lost / outside.matches.sum() if outside.matches.any() else 0)
        )
        return _Sorted(ledger, min(count / max(self.pairs, 1), 1), min(count, self.pairs))

    def _judge(self, scheme: int, method: int) -> Outcome:
        ledger, share, count = self._sorted(scheme)
        bounds = replace(self.bounds, omega=allowed_loss(self.bounds)) if method == 1 else self.bounds
        rule = derive(ledger, self.doubt, self.pairs, bounds, method)
        estimates = estimate(ledger, self.doubt, self.pairs, rule)
        reviewed = (rule.decide(ledger.log_odds, ledger.status) == Decision.REVIEW) & ledger.inside
        review = float((ledger.matches + ledger.others)[reviewed].sum())
        verdicts = judge(estimates, bounds, method, round(review), round(count))
        missed = tuple(name for name in _AT_STAKE[method] if verdicts.get(name, {}).get("holds") is False)
        return Outcome(scheme, rule, estimates.rates, share, count, review / max(self.pairs, 1), missed)

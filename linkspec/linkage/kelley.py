"""Kelley's choice among schemes: method 1 takes the fewest pairs within ω, and method 2 the least review."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from linkspec.linkage.arrays import Floats, Ints
from linkspec.linkage.cover import Cover, Groups, Point, bits
from linkspec.linkage.schemes import Outcome, Schemes, allowed_loss, most_lost, two_sided

_QUICK_ERROR = 1.3  # a quick loss comes from a draw, and may be this far above the scheme's own
_USUAL_ROWS, _USUAL_FIELDS = 2000, 8  # a scheme takes longer to judge where a ledger or a model has more
_SEARCHED = 256  # schemes that a search judges, at most
_TRADE_OFF = 8  # points


@dataclass(frozen=True)
class Effort:
    listed: int  # schemes, up to which the quick figures of all are worked out
    judged: int  # and how many a method may judge in full


THOROUGH, BRIEF = Effort(2**14, 2**12), Effort(2**8, 2**4)


@dataclass(frozen=True)
class Verdict:
    """`best` is admissible if any scheme that was judged is; else it is the one that comes nearest."""

    best: Outcome
    exact: bool


class Kelley:
    def __init__(self, schemes: Schemes, at_most: int | None, effort: Effort) -> None:
        self.schemes, self._thorough = schemes, effort is THOROUGH
        rows = len(schemes.ledger(schemes.everything).log_odds)
        slower = max(rows // _USUAL_ROWS, len(schemes.model.states) ** 2 // _USUAL_FIELDS**2, 1)
        self._effort = Effort(effort.listed, max(effort.judged // slower, min(effort.judged, _SEARCHED)))
        self._searching = min(effort.judged, _SEARCHED)
        self.at_most = min(at_most or schemes.count, schemes.count)
        self.number = sum(math.comb(schemes.count, size) for size in range(1, self.at_most + 1))
        matches, pairs, further = schemes.groups()
        blocks = [1 << block for block in range(schemes.count)]
        self._cover = Cover(
            matches,
            pairs,
            lambda union, price: blocks,
            dict(zip(blocks, further, strict=True)).__getitem__,
            self.at_most,
            shakes=3 * self._thorough,
        )
        self._limit = most_lost(allowed_loss(schemes.bounds), schemes.matches, schemes.doubt)
        self._budget = math.inf if schemes.bounds.pairs is None else schemes.bounds.pairs

    def all_schemes(self) -> list[int]:
        """Smaller schemes first, then in the order of the spec. That order settles ties."""
        blocks = [1 << block for block in range(self.schemes.count)]
        return [sum(some) for size in range(1, self.at_most + 1) for some in combinations(blocks, size)]

    def by(self, method: int) -> Verdict:
        verdict = self.method1 if method == 1 else self.method2
        assert verdict, "the checker has seen to method 2's bounds"
        return verdict

    @cached_property
    def method1(self) -> Verdict:
        if self.number <= self._effort.judged // 16:
            return Verdict(self._best((self.schemes.outcome(s, 1) for s in self.all_schemes()), 1), True)
        # The quick figures order the schemes, so only those near the bound are judged in full.
        schemes, loss, pairs = self._quick
        order = np.argsort(pairs, kind="stable")
        hopeful = order[
            ((loss <= self._limit * _QUICK_ERROR) & (pairs <= self._budget * _QUICK_ERROR))[order]
        ]
        judged = [self.schemes.outcome(int(schemes[self._least_loss]), 1)]
        enough, exact = math.inf, self.number <= self._effort.listed
        for number, place in enumerate(hopeful):
            if pairs[place] > enough:
                break
            if number == (self._effort.judged if exact else self._searching):
                exact = False
                break
            judged.append(self.schemes.outcome(int(schemes[place]), 1))
            if judged[-1].admissible:
                enough = min(enough, pairs[place] * (1 + 1e-9 if exact else 1.1))
        return Verdict(self._best(judged, 1), exact)

    @cached_property
    def method2(self) -> Verdict | None:
        if not two_sided(self.schemes.bounds):
            return None
        if self.number <= self._effort.judged:
            return Verdict(self._best((self.schemes.outcome(s, 2) for s in self.all_schemes()), 2), True)
        starts = {self.method1.best.scheme, *self.trade_off[-4:], int(self._quick[0][self._least_loss])}
        judged = {scheme: self.schemes.outcome(scheme, 2) for scheme in starts}
        # Best first: look beside the best scheme not yet looked beside, for as long as the effort allows.
        explored: set[int] = set()
        while len(judged) < self._searching and len(explored) < len(judged):
            scheme = self._best((o for s, o in judged.items() if s not in explored), 2).scheme
            explored.add(scheme)
            for other in self._beside(scheme):
                if len(judged) < self._searching:
                    judged[other] = self.schemes.outcome(other, 2)
        return Verdict(self._best(judged.values(), 2), False)

    @cached_property
    def trade_off(self) -> list[int]:
        """A few of the schemes that lose less than any cheaper one, by rising pairs."""
        schemes, loss, pairs = self._quick
        order = np.lexsort((loss, pairs))
        before = np.minimum.accumulate(np.append(np.inf, loss[order]))[:-1]
        front = order[loss[order] < before * (1 - 1e-9)]
        height = np.log(loss[front] + 1e-5 * self.schemes.matches + 1e-300)
        wanted = np.linspace(height[0], height[-1], _TRADE_OFF)
        places = (
            range(len(front)) if len(front) <= _TRADE_OFF else np.abs(height - wanted[:, None]).argmin(axis=1)
        )
        return schemes[front[np.unique(places)]].tolist()

    @cached_property
    def _quick(self) -> tuple[Ints, Floats, Floats]:
        """Schemes, with their lost matches and their pairs: all of them, or those that a search finds."""
        cover = self._cover
        schemes = np.array(
            self.all_schemes() if self.number <= self._effort.listed else self._searched(), np.int64
        )
        further = (schemes[:, None] >> np.arange(self.schemes.count) & 1) @ np.array(
            [cover.unlisted(1 << block) for block in range(self.schemes.count)]
        )
        return (
            schemes,
            _outside(cover.matches, schemes),
            cover.pairs.total - _outside(cover.pairs, schemes) + further,
        )

    def _searched(self) -> list[int]:
        cover, thorough = self._cover, self._thorough
        prices = 2.0 ** np.arange(1, 40, 1 if thorough else 3)
        by_price = cover.trade_off(
            prices, cover.matches.outside([1 << b for b in range(self.schemes.count)]).total, math.inf
        )
        points: list[Point] = list(by_price.values())
        found = [self.schemes.everything] * (self.at_most == self.schemes.count)
        for slack in (1, 0.9, 0.75, 1.1) if thorough else (0.95,):
            points.append(cover.cheapest(by_price, self._limit * slack, self._budget))
            found += list(self._beside(sum(points[-1].union))) * thorough
        found += [sum(point.union) for point in points]
        return sorted({1, *found} - {0}, key=_plainest)

    @cached_property
    def _least_loss(self) -> int:
        """Which of `_quick` loses least within `pairs <=`; failing any, the cheapest."""
        _, loss, pairs = self._quick
        return int(np.lexsort((pairs, loss, np.maximum(pairs, self._budget)))[0])

    def _beside(self, scheme: int) -> Iterator[int]:
        """The schemes with one block more or one fewer, and then those with one swapped."""
        held, free = bits(scheme), bits(self.schemes.everything & ~scheme)
        yield from (scheme | 1 << block for block in free if len(held) < self.at_most)
        yield from (scheme ^ 1 << block for block in held if len(held) > 1)
        yield from (scheme ^ 1 << going ^ 1 << coming for going in held for coming in free)

    def _best(self, outcomes: Iterable[Outcome], method: int) -> Outcome:
        def rank(outcome: Outcome) -> tuple[object, ...]:
            if outcome.admissible:
                figures = [0, outcome.review_share * (method == 2), outcome.pair_share]
            elif set(outcome.missed) == {"review"}:
                figures = [1, outcome.review_share, outcome.pair_share]
            elif "pairs" in outcome.missed:
                figures = [3, outcome.pairs, outcome.pair_share]
            else:
                figures = [2, outcome.rates["omega" if method == 1 else "omega1"].high, outcome.pair_share]
            return [float(f"{figure:.9g}") for figure in figures], _plainest(outcome.scheme)

        return min(outcomes, key=rank)


def _plainest(scheme: int) -> tuple[int, list[int]]:
    return scheme.bit_count(), bits(scheme)


def _outside(groups: Groups, schemes: Ints) -> Floats:
    """For each scheme, the pairs that none of its blocks holds."""
    parts = np.array_split(schemes, 1 + len(schemes) * len(groups.masks) // 2**20)
    return np.concatenate([(part[:, None] & groups.masks == 0) @ groups.pairs for part in parts])

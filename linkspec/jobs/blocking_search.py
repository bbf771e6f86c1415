"""The search for blocks: the cheapest conjunctions of keys that hold the matches that a pilot finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from linkspec.errors import InputError
from linkspec.jobs.block_sizes import most_candidates
from linkspec.jobs.blocking_keys import as_block, describe_keys, field_of, offered_keys
from linkspec.jobs.blocking_pilot import Findings, Pilot
from linkspec.jobs.link_records import Records
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Block
from linkspec.linkage.arrays import Floats
from linkspec.linkage.cover import NO_GROUPS, Cover, Groups, Point, Union, bits
from linkspec.linkage.schemes import allowed_loss, loss_is_bounded, most_lost, upper_loss

MOST_BLOCKS = 16
FEW_PAIRS = 20_000  # in all. So small a job keeps loose blocks, and needs no fit to choose them
# Where no bound asks for more, the first pairs are free. After those, a match is worth so many pairs, up to
# so many for each record.
FREE_PAIRS, USUAL_PRICE, USUAL_PAIRS_PER_RECORD = 500_000, 500, 10
_PRICES = USUAL_PRICE * 2.0 ** np.arange(-8, 12)
_JOIN_PAIRS, _JOIN_PAIRS_PER_RECORD = 1000, 0.2  # a join takes as long as so many pairs, whichever is more
_CAUTION = 0.7  # the share of ω to aim at: a fit to tight blocks expects more loss than the pilot
_RECOUNTS = 4
_LEEWAY = 2.5  # by which blocks' sizes may pass a budget in sum, since that counts shared pairs many times


class Search:
    """Runs the pilot when it is made. A block is a mask over the keys; pairs are the whole job's."""

    def __init__(self, workspace: Workspace, records: Records) -> None:
        self._spec, self._records = workspace.spec, records
        spec, bounds = workspace.spec, workspace.spec.bounds
        self._offered = offered_keys(spec, records)
        if not self._offered:
            raise InputError(
                "there is nothing to block on: no pair of records has a field that is filled in both",
                "check that the sources have rows, and that the fields' columns have values",
            )
        self._pilot = Pilot(workspace, records, self._offered)
        self._keys = describe_keys(self._pilot.design, records, self._offered, self._pilot.sample)
        self._join = max(_JOIN_PAIRS, _JOIN_PAIRS_PER_RECORD * sum(records.counts))
        self._at_most = min((spec.choose and spec.choose.at_most) or MOST_BLOCKS, MOST_BLOCKS)
        self._counted: dict[int, float] = {}
        self._by_price: dict[float, Point] = {}
        self._loose = self._by_guess(self._pilot.budget, MOST_BLOCKS)
        affordable = records.pairs > FEW_PAIRS and self._loose.pairs <= most_candidates(spec, records)
        self._found = self._pilot.run(self.blocks(self._loose)) if affordable else None

        usual = max(FREE_PAIRS, USUAL_PAIRS_PER_RECORD * sum(records.counts))
        self._budget = (
            usual if bounds.pairs is None else bounds.pairs * (1 if self._pilot.one_in == 1 else 0.985)
        )
        self._aim, self._prices = 0.0, _PRICES
        if self._found:
            self._set_aim(self._found)
        self.best = self._choose()

    def blocks(self, point: Point) -> tuple[Block, ...]:
        """The tightest first, so that a link is credited to the block that says most."""
        return tuple(
            as_block(self._offered, block) for block in sorted(point.union, key=self._keys.by_chance)
        )

    def tighten(self, pairs: float, loss: float) -> bool:
        """The whole job had these multiples of what its bounds allow. Say whether there is a new aim."""
        if pairs > 1:
            self._budget = min(self._budget, self.best.pairs) * 0.99 / pairs
        elif loss > 1 + 1e-9 and self._found and self.best.loss <= self._aim:
            self._aim = self.best.loss * 0.8 / loss
        else:
            return False
        return True

    def choose_again(self) -> bool:
        """Say whether that has led to other blocks, which come at least near the new aim."""
        self._pilot.work_out_keys()
        before, again = self.best, self._choose()
        if before.pairs > self._budget or again.loss <= self._aim / 0.8:
            self.best = again
        return self.best.union != before.union

    def trade_off(self) -> list[dict[str, Any]]:
        """What the pilot expects of the best blocks at each price."""
        if not self._found:
            return []
        points = sorted(
            {point for point in self._by_price.values() if point.union}, key=lambda p: (p.pairs, p.union)
        )
        highs = upper_loss(np.array([point.loss for point in points]), self._found.matches, self._found.doubt)
        return [
            {
                "blocks": [block.name for block in self.blocks(point)],
                "pairs": round(point.pairs + self._found.accepted),
                "pair_share": (point.pairs + self._found.accepted) / self._records.pairs,
                "loss": point.loss / self._found.matches,
                "loss_high": float(high),
            }
            for point, high in zip(points, highs, strict=True)
        ]

    def _set_aim(self, found: Findings) -> None:
        """A written bound on the loss may take any price, and more pairs than usual if it can then be met."""
        bounds = self._spec.bounds
        self._budget -= found.accepted
        limit = most_lost(allowed_loss(bounds), found.matches, found.doubt)
        self._aim = _CAUTION * limit
        cover = self._cover(found)
        if not loss_is_bounded(bounds) and bounds.pairs is None:
            self._by_price = cover.trade_off(_PRICES[_PRICES <= USUAL_PRICE], self._aim, self._budget)
            if max(point.pairs for point in self._by_price.values()) > FREE_PAIRS:
                self._prices = _PRICES[_PRICES <= USUAL_PRICE]
            else:
                self._budget = FREE_PAIRS
                self._by_price = cover.trade_off(_PRICES, self._aim, FREE_PAIRS, self._by_price)
            return
        room = 0.8 * most_candidates(self._spec, self._records)
        self._by_price = cover.trade_off(_PRICES, self._aim, room)
        room = room if bounds.pairs is None else self._budget
        least = min((point.loss for point in self._by_price.values() if point.pairs <= room), default=np.inf)
        if loss_is_bounded(bounds) and least <= limit:
            self._budget = room
            if least > self._aim:
                self._aim = (least + limit) / 2

    def _choose(self) -> Point:
        """The cheapest blocks that lose no more than the aim, or else the least loss within the budget."""
        if not self._found:
            roomy = (
                self._spec.bounds.pairs is None
                and self._at_most == MOST_BLOCKS
                and self._loose.pairs <= self._budget
            )
            return self._loose if roomy else self._by_guess(self._budget, self._at_most)
        cover = self._cover(self._found)
        return self._cheapest(cover, self._prices, self._aim, self._budget, self._by_price)

    def _by_guess(self, budget: float, at_most: int) -> Point:
        """With no fit to go by: the blocks within `budget` that hold most matches of the usual kind."""
        records = self._records
        fields = [self._spec.fields[name] for name in dict.fromkeys(map(field_of, self._offered))]
        filled = np.array([sum(records.pairing.pairs(records.present(field.name))) for field in fields])
        moving = [field.shared and field.type != "family_name" for field in fields]
        guess = self._keys.guessed_matches(1 - filled / records.pairs, moving, self._spec.seed)
        guess = replace(guess, pairs=guess.pairs * sum(records.counts) / 2)
        cover = self._covering(
            guess, NO_GROUPS, lambda b: self._counted.get(b, self._keys.by_chance(b)), at_most
        )
        return self._cheapest(replace(cover, shakes=0), _PRICES[::2], 0, budget, None)

    def _cover(self, found: Findings) -> Cover:
        @cache
        def beyond_pilot(block: int, counted: float | None) -> float:
            implied = self._keys.implied(block)
            if any(implied & loose == loose for loose in self._loose.union):
                return 0.0
            if counted is not None:
                return max(counted - found.pairs.within(block), 0)
            chance = self._keys.by_chance(block)
            return max(chance - found.strangers.within(block), chance / 4)

        return self._covering(
            found.wanted, found.pairs, lambda b: beyond_pilot(b, self._counted.get(b)), self._at_most
        )

    def _covering(
        self, matches: Groups, pairs: Groups, unlisted: Callable[[int], float], at_most: int
    ) -> Cover:
        def propose(union: Union, price: float) -> list[int]:
            return self._keys.grow(matches.outside(union), price, self._join / 4) + self._keys.neighbours(
                union
            )

        @cache
        def overhead(block: int) -> float:
            """Each key adds to a join's work and to a reader's, and one that must be derived adds more."""
            return self._join * (0.5 + sum(0.15 if self._keys.whole[key] else 0.3 for key in bits(block)))

        return Cover(matches, pairs, propose, unlisted, at_most, overhead)

    def _cheapest(
        self, cover: Cover, prices: Floats, limit: float, budget: float, known: dict[float, Point] | None
    ) -> Point:
        """A block's size is estimated until it is chosen, and then counted. A surprise reopens the choice."""
        guessing = known is None
        for attempt in range(_RECOUNTS):
            by_price = cover.trade_off(prices, limit, budget, {} if attempt or known is None else known)
            point = cover.cheapest(by_price, limit, budget)
            if not point.union:  # no block is worth a join, or none fits the budget
                point = cover.point((self._keys.tightest(),))
            if fresh := [block for block in point.union if block not in self._counted]:
                sizes = self._pilot.count([as_block(self._offered, block) for block in fresh])
                self._counted |= zip(fresh, sizes, strict=True)
            expected, point = point.pairs, cover.point(point.union)
            if point.pairs <= (_LEEWAY * budget if guessing else max(min(1.2 * expected, budget), expected)):
                break
        while len(point.union) > 1 and point.pairs > _LEEWAY * budget:
            point = cover.point(tuple(sorted(sorted(point.union, key=cover.unlisted)[:-1])))
        return point

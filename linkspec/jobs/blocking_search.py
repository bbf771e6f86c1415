"""The search for blocks: loose blocks on a pilot sample, a fit to its pairs, and the cheapest cover of its matches."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from linkspec.compiler import candidates as steps
from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.errors import InputError
from linkspec.jobs.block_sizes import count_pairs, most_candidates, refuse_explosion
from linkspec.jobs.blocking_keys import agreeing, as_block, describe_keys, field_of, offered_keys
from linkspec.jobs.link_fit import Fitted, fit_model
from linkspec.jobs.link_patterns import read_evidence
from linkspec.jobs.link_records import Records
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Block
from linkspec.linkage import guard
from linkspec.linkage.arrays import probability
from linkspec.linkage.cover import NO_GROUPS, Cover, Groups, Point, Union, bits
from linkspec.linkage.evidence import Evidence
from linkspec.linkage.region import Region
from linkspec.linkage.rule import derive
from linkspec.linkage.schemes import allowed_loss, most_lost, upper_loss
from linkspec.linkage.standings import scarcity_bits

P = lambda k, v: float(os.environ.get(k, v))
PILOT_RECORDS = P("PR", 20_000)  # on the left, at most
PILOT_PAIRS = P("PP", 400_000)
MOST_BLOCKS = int(P("MB", 16))
# With no ω in the spec, the search also stops at this many pairs, or this many per record if that is more.
USUAL_PAIRS, USUAL_PAIRS_PER_RECORD = 200_000, 10
FEW_PAIRS = 20_000  # files with no more pairs than this keep the pilot's loose blocks
_JOIN_PAIRS, _JOIN_PAIRS_PER_RECORD = 1000, P("OH", 0.1)  # what a join takes as long as, whichever is more
_PRICES = 2.0 ** np.arange(1, 21)  # the pairs that one more match may cost
_RECOUNTS = 4
_LEEWAY = 2.5  # by which the sum of blocks' sizes may pass a budget, since it counts shared pairs many times


class Search:
    """Runs the pilot when it is made. Blocks are masks over `keys`, and pairs are those of the whole files."""

    def __init__(self, workspace: Workspace, records: Records) -> None:
        spec, engine = workspace.spec, workspace.engine
        self._workspace, self._records = workspace, records
        self.keys = offered_keys(spec, records)
        if not self.keys:
            raise InputError(
                "there is nothing to block on: no field has values on both sides of a pair",
                "check that the sources have rows, and that the fields' columns are filled",
            )
        self._told = [*(key for block in spec.accepts for key in block.keys), *self.keys]
        self._design = design = Design(spec, self._told)
        left = sum(records.counts[s] for s in {s for s, _ in records.pairing.scopes})
        self._one_in = math.ceil(left / PILOT_RECORDS)
        self._join = max(_JOIN_PAIRS, _JOIN_PAIRS_PER_RECORD * sum(records.counts))
        self._at_most = min((spec.choose and spec.choose.at_most) or MOST_BLOCKS, MOST_BLOCKS)
        self._counted: dict[int, float] = {}
        usual = max(USUAL_PAIRS, USUAL_PAIRS_PER_RECORD * sum(records.counts))
        demanding = any(
            bound is not None for bound in (spec.bounds.omega, spec.bounds.omega1, spec.bounds.recall)
        )
        self.budget = float(
            spec.bounds.pairs or (0.8 * most_candidates(spec, records) if demanding else usual)
        )

        engine.run(keys_step(engine.dialect, design))
        if spec.accepts:
            refuse_explosion(engine, design, records, spec.accepts)
        engine.run(steps.sample_step(engine.dialect, design, records.counts))
        self._sample = self._compare(design, "sample").sample
        self._keys = describe_keys(design, records, self.keys, self._sample)
        self._guess = self._guessed_matches()
        self._pilot = self._by_guess(PILOT_PAIRS * self._one_in, MOST_BLOCKS).union
        self.matches, self.limit, self._cover = 0.0, 0.0, None
        self.by_price: dict[float, Point] = {}
        if records.pairs > FEW_PAIRS:
            self._learn(self._fit_pilot())

    def blocks(self, union: Union) -> tuple[Block, ...]:
        """The tightest first, so that a link is credited to the block that says most."""
        return tuple(as_block(self.keys, block) for block in sorted(union, key=self._keys.by_chance))

    def best(self) -> Point:
        """The cheapest blocks that lose at most `limit` matches, or else those that lose least in `budget`."""
        if self._cover is None:
            return self._by_guess(min(self.budget, PILOT_PAIRS * self._one_in), self._at_most)
        return self._cheapest(self._cover, self.limit, self.budget)

    def again(self) -> Point:
        """As `best`, after other steps have put their own keys in `keyed`."""
        engine = self._workspace.engine
        engine.run(keys_step(engine.dialect, self._design))
        return self.best()

    def trade_off(self) -> list[dict[str, Any]]:
        """What the pilot expects of the best blocks at each price."""
        if self._cover is None:
            return []
        points = sorted(
            {point for point in self.by_price.values() if point.union}, key=lambda point: point.pairs
        )
        highs = upper_loss(np.array([point.loss for point in points]), self.matches, self.doubt)
        return [
            {
                "blocks": [block.name for block in self.blocks(point.union)],
                "pairs": round(point.pairs),
                "loss": point.loss / self.matches,
                "loss_high": float(high),
            }
            for point, high in zip(points, highs, strict=True)
        ]

    def _guessed_matches(self) -> Groups:
        spec, records = self._workspace.spec, self._records
        names = list(dict.fromkeys(map(field_of, self.keys)))
        filled = np.array([sum(records.pairing.pairs(records.present(name))) for name in names])
        moving = [spec.fields[name].shared and spec.fields[name].type != "family_name" for name in names]
        guess = self._keys.guessed_matches(1 - filled / records.pairs, moving, spec.seed)
        return replace(guess, pairs=guess.pairs * sum(records.counts) / 2)

    def _by_guess(self, budget: float, at_most: int) -> Point:
        """With no fit to go by: the blocks within `budget` that would hold most matches, were they as usual."""
        held = self._guess

        def pairs(block: int) -> float:
            return self._counted.get(block, self._keys.by_chance(block))

        return self._cheapest(self._covering(held, NO_GROUPS, pairs, at_most), 0, budget, loosely=True)

    def _covering(
        self, matches: Groups, pairs: Groups, unlisted: Callable[[int], float], at_most: int
    ) -> Cover:
        def propose(union: Union, price: float) -> list[int]:
            grown = self._keys.grow(matches.outside(union), price, self._join / 4)
            return grown + self._keys.neighbours(union)

        return Cover(matches, pairs, propose, unlisted, at_most, self._overhead)

    def _overhead(self, block: int) -> float:
        """Each key adds to a join's work and to a reader's, and one that must be derived adds more."""
        return self._join * (0.5 + sum(0.15 if self._keys.whole[key] else 0.3 for key in bits(block)))

    def _cheapest(self, cover: Cover, limit: float, budget: float, loosely: bool = False) -> Point:
        """Sizes are first estimated. Those of the chosen blocks are then counted, and a surprise reopens the choice."""
        for _ in range(_RECOUNTS):
            self.by_price = cover.trade_off(_PRICES[:: 2 if loosely else 1], limit, budget)
            point = cover.cheapest(self.by_price, limit, budget)
            if not point.union:  # nothing is worth a join, or fits the budget: take the tightest block
                point = cover.point((self._keys.tightest(),))
            if fresh := [block for block in point.union if block not in self._counted]:
                blocks = [as_block(self.keys, block) for block in fresh]
                sizes = count_pairs(self._workspace.engine, self._design, blocks, self._one_in)
                self._counted |= zip(fresh, sizes, strict=True)
            expected, point = point.pairs, cover.point(point.union)
            if os.environ.get("DBG"):
                print("cheapest", len(point.union), expected, point.pairs, point.loss, limit, budget)
            if point.pairs <= (_LEEWAY * budget if loosely else max(min(1.2 * expected, budget), expected)):
                break
        while len(point.union) > 1 and point.pairs > _LEEWAY * budget:
            point = cover.point(tuple(sorted(point.union, key=cover.unlisted)[:-1]))
        return point

    def _compare(self, design: Design, table: str) -> Evidence:
        engine = self._workspace.engine
        engine.run(
            steps.compare_step(engine.dialect, design, [table], "compared", f"compare the pilot's {table}")
        )
        engine.run(steps.counts_step(engine.dialect, design))
        return read_evidence(engine, design, self._records)

    def _fit_pilot(self) -> Fitted:
        """The pilot holds a known share of all pairs, and is fitted as a job of that size."""
        workspace, share = self._workspace, 1 / self._one_in
        design = Design(replace(workspace.spec, blocks=self.blocks(self._pilot)), self._told)
        engine = workspace.engine
        if sum(self._counted[block] for block in self._pilot) > _LEEWAY * PILOT_PAIRS * self._one_in:
            refuse_explosion(engine, design, self._records, design.blocks)
        engine.run(steps.candidates_step(engine.dialect, design, design.blocks, one_in=self._one_in))
        whole = self._compare(design, "candidates")
        evidence = replace(
            whole,
            sample=self._sample,
            totals=tuple(replace(totals, pairs=totals.pairs * share) for totals in whole.totals),
            pairs=round(whole.pairs * share),
            records=round(whole.records * share),
            most_matches=whole.most_matches * share,
        )
        return fit_model(workspace, design, self._records, evidence)

    def _learn(self, pilot: Fitted) -> None:
        """Set up the cover of the pilot's matches, unless its fit is in doubt."""
        spec, records, scale = self._workspace.spec, self._records, self._one_in
        model, doubt, evidence, spread = pilot.fit.model, pilot.fit.doubt, pilot.evidence, pilot.spread
        beyond = pilot.lost
        if os.environ.get("DBG"):
            print(
                "pilot",
                [b.name for b in self.blocks(self._pilot)],
                evidence.candidates.pairs.sum(),
                pilot.ledger.matches.sum(),
                beyond,
                guard.doubts(model, evidence, pilot.candidates, beyond, True),
            )
        if doubt.noise and guard.doubts(model, evidence, pilot.candidates, beyond, True):
            return
        self.matches = float(pilot.ledger.matches.sum()) * scale
        self.limit = most_lost(allowed_loss(spec.bounds), self.matches, doubt)
        self.doubt = doubt
        shift = pilot.lone_shift
        if scale > 1 and pilot.graph.shape.scarce and records.pairing.constrained:
            # Few records have a partner in the pilot, but in the whole job many will be spoken for.
            scopes = len(records.pairing.scopes)
            shift = float(
                scarcity_bits(records.pairing, records.counts, np.full(scopes, self.matches / scopes)).max()
            )
        cut = derive(pilot.ledger, doubt, evidence.pairs, spec.bounds).reject - shift

        passes = Region(model.states, evidence.scheme[: len(spec.accepts)])
        seen, drawn = (
            agreeing(self._design, self.keys, model.states, p) for p in (pilot.patterns, spread.patterns)
        )
        pairs = evidence.candidates.pairs * scale
        self.budget -= float(pairs[passes.contains(pilot.patterns)].sum())
        pairs = pairs * ~passes.contains(pilot.patterns)
        found = pairs * probability(pilot.log_odds)
        inside = Region(model.states, evidence.scheme).contains(spread.patterns)
        expected = spread.m * self.matches * ~passes.contains(spread.patterns)
        expected[~inside] *= beyond * scale / max(expected[~inside].sum(), 1e-300)
        # Blocks cut to fit the pilot's own matches would lose more of others, so the model has half the say.
        w = P("W", 0.5)
        weights = [
            found * (pilot.log_odds >= cut) * (1 - w),
            expected * (spread.log_odds >= cut) * np.where(inside, w, 1),
        ]
        matches = Groups.of(np.concatenate([seen, drawn]), np.concatenate(weights))
        listed, strangers = Groups.of(seen, pairs), Groups.of(seen, pairs - found)
        self._cover = self._covering(matches, listed, self._beyond_pilot(listed, strangers), self._at_most)

    def _beyond_pilot(self, listed: Groups, strangers: Groups) -> Callable[[int], float]:
        """A block's pairs that the pilot's blocks do not hold."""

        @cache
        def beyond(block: int, counted: float | None) -> float:
            implied = self._keys.implied(block)
            if any(implied & loose == loose for loose in self._pilot):
                return 0.0
            if counted is not None:
                return max(counted - listed.within(block), 0)
            chance = self._keys.by_chance(block)
            return max(chance - strangers.within(block), chance / 4)

        return lambda block: beyond(block, self._counted.get(block))

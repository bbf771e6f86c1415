"""The pilot of a search: some records meet all the others in loose blocks, and a fit finds their matches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkspec.compiler import candidates as steps
from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.jobs.block_sizes import count_pairs, refuse_explosion
from linkspec.jobs.blocking_keys import agreeing
from linkspec.jobs.link_fit import Fitted, fit_model
from linkspec.jobs.link_patterns import read_evidence
from linkspec.jobs.link_records import Records
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Block, Key
from linkspec.linkage import guard
from linkspec.linkage.arrays import probability
from linkspec.linkage.cover import Groups
from linkspec.linkage.evidence import Evidence
from linkspec.linkage.region import Region
from linkspec.linkage.rule import derive
from linkspec.linkage.standings import scarcity_bits
from linkspec.linkage.uncertainty import Doubt

_RECORDS = 20_000  # on the left, at most
_PAIRS_PER_RECORD, _LEAST_PAIRS, _MOST_PAIRS = 20, 100_000, 400_000


@dataclass(frozen=True)
class Findings:
    """Pairs by the keys on which they agree, scaled up to the whole job, less those of `accept` passes."""

    wanted: Groups  # the matches that the rule would link or review, inside the pilot's blocks and outside
    pairs: Groups  # inside them
    strangers: Groups  # the non-matches among those
    matches: float  # all of them
    accepted: float
    doubt: Doubt


class Pilot:
    """Works out `keys` for every record, and compares a random `sample` of pairs, when it is made."""

    def __init__(self, workspace: Workspace, records: Records, keys: Sequence[Key]) -> None:
        spec, engine = workspace.spec, workspace.engine
        self._workspace, self._records, self._keys = workspace, records, keys
        self._told = [*(key for block in spec.accepts for key in block.keys), *keys]
        self.design = Design(spec, self._told)
        left = sum(records.counts[s] for s in {s for s, _ in records.pairing.scopes})
        self.one_in = math.ceil(left / _RECORDS)
        # The pairs that its blocks may make in the whole job.
        self.budget = (
            min(max(_PAIRS_PER_RECORD * sum(records.counts), _LEAST_PAIRS), _MOST_PAIRS) * self.one_in
        )
        self.work_out_keys()
        if spec.accepts:
            refuse_explosion(engine, self.design, records, spec.accepts)
        engine.run(steps.sample_step(engine.dialect, self.design, records.counts))
        self.sample = self._compare(self.design, "sample").sample

    def work_out_keys(self) -> None:
        engine = self._workspace.engine
        engine.run(keys_step(engine.dialect, self.design))

    def count(self, blocks: Sequence[Block]) -> list[float]:
        return count_pairs(self._workspace.engine, self.design, blocks, self.one_in)

    def run(self, blocks: tuple[Block, ...]) -> Findings | None:
        """The pilot is fitted as a job with its share of all pairs. None where that fit is in doubt."""
        workspace, engine, share = self._workspace, self._workspace.engine, 1 / self.one_in
        design = Design(replace(workspace.spec, blocks=blocks), self._told)
        engine.run(steps.candidates_step(engine.dialect, design, design.blocks, one_in=self.one_in))
        whole = self._compare(design, "candidates")
        evidence = replace(
            whole,
            sample=self.sample,
            totals=tuple(replace(totals, pairs=totals.pairs * share) for totals in whole.totals),
            pairs=round(whole.pairs * share),
            records=round(whole.records * share),
            most_matches=whole.most_matches * share,
        )
        fitted = fit_model(workspace, design, self._records, evidence)
        if fitted.fit.doubt.noise and guard.doubts(
            fitted.fit.model, evidence, fitted.candidates, fitted.lost, True
        ):
            return None
        return self._findings(fitted)

    def _compare(self, design: Design, table: str) -> Evidence:
        engine = self._workspace.engine
        engine.run(
            steps.compare_step(engine.dialect, design, [table], "compared", f"compare the pilot's {table}")
        )
        engine.run(steps.counts_step(engine.dialect, design))
        return read_evidence(engine, design, self._records)

    def _findings(self, fitted: Fitted) -> Findings:
        spec, model, evidence, spread = self._workspace.spec, fitted.fit.model, fitted.evidence, fitted.spread
        matches = float(fitted.ledger.matches.sum()) * self.one_in
        rule = derive(fitted.ledger, fitted.fit.doubt, evidence.pairs, spec.bounds)
        cut = rule.reject - self._lone_shift(fitted, matches)
        passes = Region(model.states, evidence.scheme[: len(spec.accepts)])
        seen, drawn = (
            agreeing(self.design, self._keys, model.states, p) for p in (fitted.patterns, spread.patterns)
        )

        every = evidence.candidates.pairs * self.one_in
        pairs = every * ~passes.contains(fitted.patterns)
        found = pairs * probability(fitted.log_odds)
        expected = spread.m * matches * ~passes.contains(spread.patterns)
        inside = Region(model.states, evidence.scheme).contains(spread.patterns)
        if expected[~inside].any():
            expected[~inside] *= fitted.lost * self.one_in / expected[~inside].sum()
        # Blocks cut to the pilot's own matches would lose more of the rest, so the model has half the say.
        expected[inside] /= 2
        wanted = [found / 2 * (fitted.log_odds >= cut), expected * (spread.log_odds >= cut)]
        return Findings(
            Groups.of(np.concatenate([seen, drawn]), np.concatenate(wanted)),
            Groups.of(seen, pairs),
            Groups.of(seen, pairs - found),
            matches,
            float((every - pairs).sum()),
            fitted.fit.doubt,
        )

    def _lone_shift(self, fitted: Fitted, matches: float) -> float:
        """Few records have a partner in a pilot, but in the whole job many will be spoken for."""
        pairing = self._records.pairing
        if self.one_in == 1 or not (fitted.graph.shape.scarce and pairing.constrained):
            return fitted.lone_shift
        partnered = np.full(len(pairing.scopes), matches / len(pairing.scopes))
        return float(scarcity_bits(pairing, self._records.counts, partnered).max())

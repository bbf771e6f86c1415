"""From pattern counts to a model, and the ledger of all pairs under it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from linkspec.compiler.design import Design
from linkspec.jobs.link_records import Records
from linkspec.jobs.model_file import Saved
from linkspec.jobs.pair_graph import PairGraph, pair_graph
from linkspec.jobs.pair_shard import GraphShape
from linkspec.jobs.workspace import Workspace
from linkspec.linkage.arrays import TINY, Floats, Ints, probability
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.fit import Fit, Resolver, fit
from linkspec.linkage.ledger import Ledger, Spread
from linkspec.linkage.refit import resize
from linkspec.linkage.region import Region

_MOST_HEARINGS = 4


@dataclass(frozen=True)
class Fitted:
    evidence: Evidence
    fit: Fit
    graph: PairGraph
    patterns: Ints  # the states of each row of `pattern_counts`
    log_odds: Floats  # and its odds, in bits
    spread: Spread
    ledger: Ledger
    candidates: Ledger  # the pairs as observed, even where `ledger` has the model's own numbers

    @property
    def lone_shift(self) -> float:
        """What a pair with no rival has added to its odds."""
        return float(self.graph.scarcity.max())

    @property
    def lost(self) -> float:
        """The expected matches outside the blocks."""
        return float(self.ledger.matches[~self.ledger.inside].sum())

    @property
    def typical(self) -> float:
        """The mean probability of a match, where a pair that was not compared has none."""
        matches, others = self.candidates.matches, self.candidates.others
        return float((matches**2 / (matches + others)).sum() / max(matches.sum() + self.lost, 1))


def _resolver(graph: PairGraph) -> Resolver:
    """Scarcity feeds on itself where nearly every record has a partner, so a hearing may be held again."""

    def resolve(log_odds: Floats, patterns: Ints, crude: bool) -> Cells:
        for _ in range(_MOST_HEARINGS):
            before = graph.scarcity
            cells = graph.cells(log_odds, patterns, crude)
            if not before.any() or np.abs(graph.scarcity - before).max() < 1:
                break
        return cells

    return resolve


def fit_model(
    workspace: Workspace,
    design: Design,
    records: Records,
    evidence: Evidence,
    saved: Saved | None = None,
    labels: bool = False,
) -> Fitted:
    spec = design.spec
    fixed_p = spec.prior is not None and spec.prior.fixed
    shape = GraphShape(design.pairing, records.counts, len(spec.accepts), labels, not fixed_p)
    graph = pair_graph(workspace.engine, shape)
    resolve = _resolver(graph) if design.pairing.constrained or labels else None
    if saved is None:
        workspace.log("fit the model")
        result = fit(evidence, spec.prior, resolve)
    elif saved.records == records.counts and len(saved.scarcity) == len(graph.scarcity):
        result, graph.scarcity = saved.fit, saved.scarcity
    else:
        before = (
            sum(design.pairing.pairs(saved.records))
            if len(saved.records) == len(records.counts)
            else evidence.pairs
        )
        growth = (evidence.pairs + 1) / (evidence.records + 1) / ((before + 1) / (sum(saved.records) + 1))
        result = replace(saved.fit, model=resize(saved.fit.model, evidence, spec.prior, growth, resolve))
    workspace.log("weigh the pairs")
    model = result.model
    patterns = model.index(evidence.candidates.codes)
    log_odds = model.log_odds(patterns)
    candidates = graph.ledger(log_odds, evidence.candidates.pairs)

    region, spread = Region(model.states, evidence.scheme), Spread.of(model, spec.seed)
    everything = spread.ledger(
        model, evidence.pairs, region.contains(spread.patterns), float(graph.scarcity.max())
    )
    if not result.doubt.noise and shape.plain:
        ledger, candidates = everything, Ledger.of_patterns(log_odds, evidence.candidates.pairs)
    else:
        # The draw gives the shape of what is outside the blocks; the model gives its size exactly.
        lost = model.p * evidence.pairs * float(1 - model.match.shares @ region.share(model.match.tables))
        beyond = ~region.contains(patterns)  # candidates that the fit could not tell were inside
        lost = max(
            lost - float(evidence.candidates.pairs[beyond] @ probability(log_odds[beyond])), 0.1 * lost
        )
        lost = min(lost, max(evidence.most_matches - float(candidates.matches.sum()), 0))
        outside = everything[~everything.inside].on_steps()
        ledger = candidates + outside.scaled(lost / max(float(outside.matches.sum()), TINY))
    return Fitted(evidence, result, graph, patterns, log_odds, spread, ledger, candidates)

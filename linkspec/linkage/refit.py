"""A saved model on files of another size: each class keeps its shape, but not its number of pairs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import shares
from linkspec.linkage.em import thin
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.fit import Resolver
from linkspec.linkage.mixture import Patterns
from linkspec.linkage.model import Model
from linkspec.linkage.priors import blend
from linkspec.linkage.region import Region


def resize(
    model: Model, evidence: Evidence, prior: Probability | None, growth: float, resolve: Resolver | None
) -> Model:
    """`growth` is the pairs per record now, over the pairs per record when the model was fitted."""
    region, observed = Region(model.states, evidence.scheme), model.index(evidence.candidates.codes)
    kept, scale, _ = thin(observed, evidence.candidates.pairs * region.contains(observed))
    patterns, pairs, total = observed[kept], evidence.candidates.pairs[kept] * scale, max(evidence.pairs, 1)
    design = Patterns(patterns, [len(states) for states in model.states])
    inside = np.append(
        model.match.shares @ region.share(model.match.tables), region.share(model.non_match.tables)[1:]
    )
    # Matches and relatives come so many to a record, and namesakes so many to a pair. Start from the larger.
    start = np.append(model.p, model.non_match.shares[1:]) * total / min(growth, 1)
    start[0] = min(model.p * total / growth, total / 2)
    cells, sizes = Cells.plain(pairs), start
    for iteration in range(20):
        p = float(blend(min(sizes[0], evidence.most_matches, 0.999 * total) / total, total, prior))
        kin = sizes[1:] / total * min(1, 0.9 * total / max(sizes[1:].sum(), 1e-300))
        model = replace(
            model, p=p, non_match=replace(model.non_match, shares=shares(np.append(1 - kin.sum(), kin)))
        )
        if resolve and iteration % 5 == 2:
            cells = resolve(model.log_odds(observed), kept, False).topped_up(evidence.candidates.pairs[kept])
            cells = replace(cells, pairs=cells.pairs * scale[cells.pattern])
        matches = np.bincount(
            cells.pattern, cells.pairs * cells.chances(model.log_odds(patterns)), len(pairs)
        )
        parts = design.posterior(model.non_match.shares, model.non_match.tables)[1]
        found = np.append(matches.sum(), np.einsum("p,kp->k", pairs - matches, parts)[1:])
        sizes = (found + 1) / (inside + 1 / np.maximum(start, 1e-9))
    return model

"""From a fit to the schemes of its blocks."""

from __future__ import annotations

from collections.abc import Sequence

from linkspec.compiler.design import Design
from linkspec.jobs.link_fit import Fitted
from linkspec.linkage.region import Region
from linkspec.linkage.schemes import Compared, Rows, Schemes


def schemes_of(
    design: Design, fitted: Fitted, joined: int | None = None, sizes: Sequence[float] = ()
) -> Schemes:
    """Of the blocks of `design`. If `fitted` has the pairs of only those `joined`, `sizes` counts all."""
    spec, model, doubt = design.spec, fitted.fit.model, fitted.fit.doubt
    blocks = Region(model.states, design.scheme).blocks_of(fitted.patterns)
    everything = (1 << len(spec.blocks)) - 1
    joined = everything if joined is None else joined
    # A pattern cannot always tell which block found it: a key may be drawn from several fields.
    blocks[blocks == 0] = joined << len(spec.accepts)
    rows = Rows.compared(fitted.log_odds, blocks, fitted.evidence.candidates.pairs)
    plain = fitted.graph.shape.plain
    compared = Compared(
        rows if plain else rows.ranked_as(fitted.candidates),
        joined,
        sizes,
        fitted.lost,
        plain and not doubt.noise,
    )
    return Schemes(
        model,
        doubt,
        fitted.spread,
        design.scheme,
        spec.bounds,
        fitted.evidence.pairs,
        len(spec.accepts),
        fitted.lone_shift,
        compared,
    )

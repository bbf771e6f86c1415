"""From records to the counts of their candidate pairs' patterns."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from linkspec import limits
from linkspec.compiler import candidates as steps
from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.compiler.steps import Dialect, Step
from linkspec.engines.base import Columns, Engine
from linkspec.errors import LimitError
from linkspec.jobs.link_records import Records
from linkspec.language.spec import Block, Spec
from linkspec.linkage.evidence import Counts, Evidence
from linkspec.linkage.layout import Layout

_PROBED_RECORDS = 40_000


def most_candidates(spec: Spec, records: Records) -> int:
    default = max(limits.CANDIDATE_PAIRS, limits.CANDIDATE_PAIRS_PER_RECORD * sum(records.counts))
    return max(default, spec.bounds.pairs or 0)


def refuse_explosion(engine: Engine, design: Design, records: Records, blocks: Sequence[Block]) -> None:
    """Before any join. A sample of the records shows whether the full count is worth making."""
    limit = most_candidates(design.spec, records)
    if records.pairs <= limit:
        return
    for one_in in dict.fromkeys([math.ceil(sum(records.counts) / _PROBED_RECORDS), 1]):
        engine.run(steps.sizes_step(engine.dialect, design, blocks, one_in))
        groups = engine.rows("block_sizes", "block", "example")
        total = sum({row["block"]: row["total"] for row in groups}.values()) * one_in**2
        if total <= (limit / 3 if one_in > 1 else limit):
            return
    worst = max(groups, key=lambda row: (row["total"], row["pairs"]))
    block = blocks[worst["block"] - 1]
    raise LimitError(
        f"the blocks would make {total:,.0f} pairs, and the limit is {limit:,}. Block `{block.name}` "
        f"({design.spec.name}, line {block.line}) makes {worst['total']:,.0f}; its largest group, "
        f"{worst['example']!r}, makes {worst['pairs']:,.0f}",
        "if that value is a placeholder, list it after `missing` on the source's line; otherwise add a key to "
        "the block, or allow more with `pairs <= N` in `errors`",
    )


def comparing_steps(
    dialect: Dialect, design: Design, records: Sequence[int], training: bool, labels: bool = False
) -> list[Step]:
    inputs = ["candidates", *["labelled"] * labels, *["sample"] * training]
    return [
        steps.candidates_step(dialect, design, design.blocks, labels),
        *([steps.sample_step(dialect, design, records)] if training else []),
        steps.compare_step(dialect, design, inputs, "compared", "compare the pairs"),
        steps.counts_step(dialect, design, labels),
    ]


def count_patterns(
    engine: Engine, design: Design, records: Records, training: bool = True, labels: bool = False
) -> Evidence:
    """Leaves `candidates`, `pairs` and `pattern_counts`. Only `training` needs the random sample."""
    dialect = engine.dialect
    engine.run(keys_step(dialect, design))
    refuse_explosion(engine, design, records, design.blocks)
    for step in comparing_steps(dialect, design, records.counts, training, labels):
        engine.run(step)
    return Evidence(
        design.layout,
        design.scheme,
        as_counts(design.layout, engine.read("pattern_counts")),
        as_counts(design.layout, engine.read("sample_counts")),
        tuple(records.totals(component) for component in design.layout.components),
        records.pairs,
        sum(records.counts),
        design.pairing.most_matches(records.counts),
    )


def as_counts(layout: Layout, table: Columns) -> Counts:
    """In the order of the words, which is how `pattern_counts` numbers its patterns."""
    words = [table[f"word_{word + 1}"] for word in range(layout.words)]
    order = np.lexsort(words[::-1])
    return Counts(layout.unpack([word[order] for word in words]), table["pairs"][order].astype(float))

"""From records to the counts of their candidate pairs' patterns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linkspec.compiler import candidates as steps
from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.compiler.steps import Dialect, Step
from linkspec.engines.base import Columns, Engine
from linkspec.jobs.block_sizes import refuse_explosion
from linkspec.jobs.link_records import Records
from linkspec.linkage.evidence import Counts, Evidence
from linkspec.linkage.layout import Layout


def comparing_steps(
    dialect: Dialect, design: Design, records: Sequence[int], training: bool, labels: bool = False
) -> list[Step]:
    inputs = ["candidates", *["labelled"] * labels, *["sample"] * training]
    return [
        steps.candidates_step(dialect, design, design.blocks, labels, records=sum(records)),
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
    return read_evidence(engine, design, records)


def read_evidence(engine: Engine, design: Design, records: Records) -> Evidence:
    return Evidence(
        design.layout,
        design.scheme,
        as_counts(design.layout, engine.read("pattern_counts")),
        as_counts(design.layout, engine.read("sample_counts")),
        tuple(records.totals(component) for component in design.layout.components),
        records.pairs,
        sum(records.counts),
        design.pairing.most_matches(records.counts),
        bool(design.pairing.within),
    )


def as_counts(layout: Layout, table: Columns) -> Counts:
    """In the order of the words, which is how `pattern_counts` numbers its patterns."""
    words = [table[f"word_{word + 1}"] for word in range(layout.words)]
    order = np.lexsort(words[::-1])
    return Counts(layout.unpack([word[order] for word in words]), table["pairs"][order].astype(float))

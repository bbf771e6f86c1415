"""The steps that count, find and compare pairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from linkspec.compiler.design import Design
from linkspec.compiler.pair_tests import Form, PairTests
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.expressions import FieldValue
from linkspec.language.spec import Block, Key
from linkspec.linkage.layout import BANDS, NEAR_BAND_WIDTH

SAMPLED = 0  # the block number of a pair that was drawn at random
_SAMPLED_RECORDS = 20_000  # from each source
_BUCKETED_WINDOWS = 2  # each trebles the rows on the left of a join


def _joins(tests: PairTests, blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """Each block as an equi-join. A window joins on neighbouring buckets, and a list on its items."""

    def shown(key: Key) -> str:
        whole = isinstance(key.value, FieldValue) and key.within is None
        return (
            Form(key.value.name, "value").column
            if whole and isinstance(key.value, FieldValue)
            else tests.key_column(key)
        )

    joins = []
    for block in blocks:
        keys: list[dict[str, Any]] = []
        for key in block.keys:
            way, width = "items" if key.value.kind == "list" else "equal", None
            if key.within:
                room = sum(other["way"] in ("buckets", "ratios") for other in keys) < _BUCKETED_WINDOWS
                way = (
                    "none"
                    if not room or (key.relative and key.within >= 1)
                    else "ratios"
                    if key.relative
                    else "buckets"
                )
                width = (-math.log1p(-key.within) if way == "ratios" else key.within) * (1 + 1e-6)
            column, agrees = tests.key_column(key), tests.key_agrees(key)
            keys.append(
                {
                    "number": len(keys) + 1,
                    "way": way,
                    "width": width,
                    "column": column,
                    "agrees": agrees,
                    "shown": shown(key),
                }
            )
        joins.append({"name": block.name, "line": block.line, "keys": keys})
    return joins


def sizes_step(
    dialect: Dialect, design: Design, blocks: Sequence[Block], one_in: int = 1, largest: int = 5
) -> Step:
    """Leaves `block_sizes`: each block's largest groups, beside its total, among one record in `one_in`."""
    joins = _joins(PairTests(dialect, design), blocks)
    title = "count each block's pairs before any join" + (
        f", among one record in {one_in}" if one_in > 1 else ""
    )
    return dialect.step(
        "linkage/block_sizes", title, blocks=joins, pairing=design.pairing, one_in=one_in, largest=largest
    )


def candidates_step(dialect: Dialect, design: Design, blocks: Sequence[Block], labels: bool = False) -> Step:
    joins = _joins(PairTests(dialect, design), blocks)
    return dialect.step(
        "linkage/candidates", "find the candidate pairs", labels=labels, blocks=joins, pairing=design.pairing
    )


def sample_step(dialect: Dialect, design: Design, records: Sequence[int]) -> Step:
    pairs = min(max(10 * sum(records), 60_000), 300_000)
    cuts = [int(2**31 * min(1, _SAMPLED_RECORDS / max(count, 1))) for count in records]
    title = "draw pairs at random"
    return dialect.step(
        "linkage/sample", title, pairing=design.pairing, cuts=cuts, pairs=pairs, block=SAMPLED
    )


def compare_step(dialect: Dialect, design: Design, inputs: Sequence[str], output: str, title: str) -> Step:
    """From tables of (l, r, block) to one of (l, r, block, word_1…)."""
    tests, layout = PairTests(dialect, design), design.layout
    components = []
    for component, (word, multiplier) in zip(layout.components, layout.places, strict=True):
        levels = []
        if component.role == "comparison":
            written = design.comparisons[component.name].levels
            for level, grade, start in zip(written, component.levels[1:], component.starts[1:], strict=False):
                band = {1: None, BANDS: "same"}.get(grade.bands, "rarer")
                test = None if level.test is None else tests.level(level.test)
                levels.append(
                    {"label": level.label, "line": level.line, "test": test, "start": start, "band": band}
                )
        keys = design.refining[component.name] if component.role != "sources" else []
        components.append(
            {
                "name": component.name,
                "role": component.role,
                "line": design.comparisons[component.name].line if component.role == "comparison" else None,
                "levels": levels,
                "keys": [
                    (tests.key_agrees(key), component.starts[-1] << bit, key.text)
                    for bit, key in enumerate(keys)
                ],
                "word": word,
                "multiplier": multiplier,
            }
        )
    return dialect.step(
        "linkage/compare",
        title,
        components=components,
        words=layout.words,
        scopes=design.pairing.scopes,
        near_shift=NEAR_BAND_WIDTH.bit_length() - 1,
        inputs=inputs,
        output=output,
    )


def counts_step(dialect: Dialect, design: Design, labels: bool = False) -> Step:
    return dialect.step(
        "linkage/pattern_counts",
        "count the pairs of each pattern",
        layout=design.layout,
        labels=labels,
        block=SAMPLED,
    )

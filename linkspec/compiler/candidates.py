"""The steps that count, find and compare pairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from linkspec.catalogue.comparators import COMPARATORS
from linkspec.compiler.design import Design, is_whole
from linkspec.compiler.pair_tests import Form, PairTests
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.expressions import Expr, Test, fields_in
from linkspec.language.spec import Block, Level
from linkspec.linkage.layout import BANDS, NEAR_BAND_WIDTH, Component

SAMPLED = 0  # the block number of a pair that was drawn at random
LARGE_JOB = 25_000  # records, beyond which one group of a block can keep a task for long
_SAMPLED_RECORDS = 20_000  # from each source
_BUCKETED_WINDOWS = 2  # each trebles the rows on the left of a join


def block_joins(tests: PairTests, blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """Each block as an equi-join. A window joins on neighbouring buckets, and a list on its items."""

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
                    "kind": key.value.kind,
                    "column": column,
                    "agrees": agrees,
                    "field": fields_in(key.value)[0] if is_whole(key) else None,
                }
            )
        joins.append({"name": block.name, "line": block.line, "keys": keys})
    return joins


def probe_test(one_in: int) -> str | None:
    """Which records a pilot has on the left. Their values decide, never their ids or order."""
    return f"fingerprint % {one_in} = 0" if one_in > 1 else None


def candidates_step(
    dialect: Dialect,
    design: Design,
    blocks: Sequence[Block],
    labels: bool = False,
    one_in: int = 1,
    records: int = 0,
) -> Step:
    """With `one_in`, only that share of the pairs, for a pilot. Many `records` may hold a large group."""
    return dialect.step(
        "linkage/candidates",
        "find the candidate pairs" + f" of one record in {one_in}" * (one_in > 1),
        labels=labels,
        blocks=block_joins(PairTests(dialect, design), blocks),
        pairing=design.pairing,
        probes=probe_test(one_in),
        large=records > LARGE_JOB,
    )


def sample_step(dialect: Dialect, design: Design, records: Sequence[int]) -> Step:
    """Every pair in scope has the same chance, whichever of its sources comes first."""
    pairs = min(max(10 * sum(records), 60_000), 300_000)
    # Two sources can each be drawn at a rate of its own. With more scopes, that would favour some.
    sizes = records if len(design.pairing.scopes) == 1 else [sum(records) // 2] * len(records)
    shares = [min(1, _SAMPLED_RECORDS / max(size, 1)) for size in sizes]
    among = sum(design.pairing.pairs([round(n * share) for n, share in zip(records, shares, strict=True)]))
    cuts = [int(2**31 * share) for share in shares]
    title = "draw pairs at random"
    return dialect.step(
        "linkage/sample",
        title,
        pairing=design.pairing,
        cuts=cuts,
        hands=max(round(among / pairs), 1),
        block=SAMPLED,
    )


def compare_step(dialect: Dialect, design: Design, inputs: Sequence[str], output: str, title: str) -> Step:
    """From tables of (l, r, block) to one of (l, r, block, word_1…)."""
    tests, layout = PairTests(dialect, design), design.layout
    components = []
    for component, (word, multiplier) in zip(layout.components, layout.places, strict=True):
        comparison = design.comparisons[component.name] if component.role == "comparison" else None
        keys = design.refining[component.name] if component.role != "sources" else []
        components.append(
            {
                "name": component.name,
                "role": component.role,
                "line": comparison and comparison.line,
                "levels": _levels(tests, component, comparison.levels[:-1]) if comparison else [],
                "last": component.starts[-2],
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
        pairing=design.pairing,
        joined=tests.joined,
        near_shift=NEAR_BAND_WIDTH.bit_length() - 1,
        inputs=inputs,
        output=output,
    )


def _levels(tests: PairTests, component: Component, written: Sequence[Level]) -> list[dict[str, Any]]:
    """Where the last levels loosen one test step by step, the loosest is tried first: most pairs fail it."""
    run = len(written) - 1
    while run > 0 and _loosens(written[run - 1].test, written[run].test):
        run -= 1
    sql = [tests.level(level.test) for level in written if level.test]
    levels, short_cut = [], sql[-1] if run < len(written) - 1 else None
    if short_cut:
        sql[-1] = ""  # A pair that gets this far has passed it.
    for number, (level, test) in enumerate(zip(written, sql, strict=True)):
        sides = {1: "", BANDS: "l"}.get(component.levels[number + 1].bands, "lr")
        levels.append(
            {
                "label": level.label,
                "line": level.line,
                "test": test,
                "short_cut": short_cut if number == run else None,
                "start": component.starts[number + 1],
                "bands": [tests.column(side, Form(component.name, "band")) for side in sides],
            }
        )
    return levels


def _loosens(stricter: Expr | None, looser: Expr | None) -> bool:
    if not (isinstance(stricter, Test) and isinstance(looser, Test)) or stricter.comparator == "overlap":
        return False  # overlap reads a threshold as a count or as a share
    if stricter.threshold is None or replace(stricter, threshold=looser.threshold) != looser:
        return False
    assert looser.threshold is not None
    return (stricter.threshold < looser.threshold) == (COMPARATORS[looser.comparator].operator == "<=")


def counts_step(dialect: Dialect, design: Design, labels: bool = False) -> Step:
    return dialect.step(
        "linkage/pattern_counts",
        "count the pairs of each pattern",
        layout=design.layout,
        labels=labels,
        block=SAMPLED,
    )

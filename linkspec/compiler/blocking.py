"""The steps that count a block's pairs without making them."""

from __future__ import annotations

from collections.abc import Sequence

from linkspec.compiler.candidates import block_joins, probe_test
from linkspec.compiler.design import Design
from linkspec.compiler.pair_tests import PairTests
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.spec import Block

_TITLE = "count each block's pairs before any join"


def sizes_step(dialect: Dialect, design: Design, blocks: Sequence[Block], one_in: int = 1) -> Step:
    """Leaves `block_sizes`: each block's `total`, with only the pilot's records on the left."""
    title = _TITLE + f", for one record in {one_in}" * (one_in > 1)
    return _step(dialect, design, blocks, title, probe_test(one_in), None, 0)


def glance_step(dialect: Dialect, design: Design, blocks: Sequence[Block], one_in: int) -> Step:
    """Likewise, among one record in `one_in` on both sides, drawn by number so that copies part."""
    draw = f"CAST(rec AS BIGINT) * rec % 2147483647 * 48271 % 2147483647 % {one_in} = 0"
    return _step(dialect, design, blocks, f"{_TITLE}, among one record in {one_in}", draw, draw, 0)


def groups_step(dialect: Dialect, design: Design, blocks: Sequence[Block], largest: int) -> Step:
    """Leaves `block_sizes`: the `pairs` and an `example` of each block's largest groups."""
    return _step(dialect, design, blocks, "find each block's largest groups", None, None, largest)


def _step(
    dialect: Dialect,
    design: Design,
    blocks: Sequence[Block],
    title: str,
    left_draw: str | None,
    right_draw: str | None,
    largest: int,
) -> Step:
    return dialect.step(
        "blocking/block_sizes",
        title,
        blocks=block_joins(PairTests(dialect, design), blocks),
        pairing=design.pairing,
        left_draw=left_draw,
        right_draw=right_draw,
        largest=largest,
    )

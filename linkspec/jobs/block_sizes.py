"""How many pairs blocks would make, from value counts, and the refusal of blocks that would make too many."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from linkspec import limits
from linkspec.compiler import blocking as steps
from linkspec.compiler.design import Design
from linkspec.engines.base import Engine
from linkspec.errors import LimitError
from linkspec.jobs.link_records import Records
from linkspec.language.spec import Block, Spec

_GLANCED_RECORDS = 40_000


def most_candidates(spec: Spec, records: Records) -> int:
    default = max(limits.CANDIDATE_PAIRS, limits.CANDIDATE_PAIRS_PER_RECORD * sum(records.counts))
    return max(default, spec.bounds.pairs or 0)


def count_pairs(engine: Engine, design: Design, blocks: Sequence[Block], one_in: int = 1) -> list[float]:
    """Each block's pairs: exactly, or as one record in `one_in` shows them."""
    engine.run(steps.sizes_step(engine.dialect, design, blocks, one_in))
    return [row["total"] * one_in for row in engine.rows("block_sizes", "block")]


def largest_groups(
    engine: Engine, design: Design, blocks: Sequence[Block], count: int
) -> list[list[dict[str, Any]]]:
    """For each block, the values that make most pairs. They are records' values, so no file may hold them."""
    engine.run(steps.groups_step(engine.dialect, design, blocks, count))
    rows = sorted(engine.rows("block_sizes"), key=lambda row: (-row["pairs"], row["example"]))
    return [
        [{"value": row["example"], "pairs": round(row["pairs"])} for row in rows if row["block"] == number]
        for number in range(1, len(blocks) + 1)
    ]


def refuse_explosion(engine: Engine, design: Design, records: Records, blocks: Sequence[Block]) -> None:
    """Before any join. A sample of the records shows whether the full count is worth making."""
    limit = most_candidates(design.spec, records)
    if records.pairs <= limit:
        return
    if (one_in := math.ceil(sum(records.counts) / _GLANCED_RECORDS)) > 1:
        engine.run(steps.glance_step(engine.dialect, design, blocks, one_in))
        if engine.read("block_sizes")["total"].sum() * one_in**2 <= limit / 3:
            return
    sizes = count_pairs(engine, design, blocks)
    if sum(sizes) <= limit:
        return
    block = blocks[sizes.index(max(sizes))]
    [[group]] = largest_groups(engine, design, [block], 1)
    where = f" ({design.spec.name}, line {block.line})" if block.line else ""
    raise LimitError(
        f"the blocks would make {sum(sizes):,.0f} pairs, and the limit is {limit:,}. "
        f"Block `{block.name}`{where} makes {max(sizes):,.0f}; "
        f"its largest group, {group['value']!r}, makes {group['pairs']:,}",
        "if that value is a placeholder, list it after `missing` on the source's line; otherwise add keys "
        "or fields, or allow more with `pairs <= N` in `errors`",
    )

"""`blocking` in summary.json, and the same figures for a plan. No record's value is among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from linkspec.compiler.design import Design
from linkspec.jobs.blocking import Choice, method_of
from linkspec.jobs.blocking_advice import advise
from linkspec.jobs.blocking_keys import block_line
from linkspec.jobs.blocking_schemes import schemes_of
from linkspec.jobs.link_fit import Fitted
from linkspec.jobs.link_records import Records
from linkspec.language.spec import Block, Spec
from linkspec.linkage.cover import bits
from linkspec.linkage.kelley import BRIEF, Kelley, Verdict
from linkspec.linkage.rule import Rule
from linkspec.linkage.schemes import Outcome, allowed_loss

_LISTED_IN_A_RUN = 15  # schemes, up to which all are listed


def describe_blocking(
    spec: Spec, design: Design, records: Records, fitted: Fitted, rule: Rule, choice: Choice | None
) -> dict[str, Any]:
    """`spec` is as written, and `design` has the blocks that ran."""
    surveyed = choice.kelley if choice else None
    kelley = surveyed or Kelley(schemes_of(design, fitted), None, BRIEF)
    blocks = spec.blocks if surveyed else design.spec.blocks
    described = describe(spec, blocks, design.spec.blocks, kelley, _LISTED_IN_A_RUN)
    if choice and choice.trade_off:
        described["trade_off"] = choice.trade_off
    described["advice"] = advise(spec, described, kelley, (design, records, fitted, rule))
    return described


def describe(
    spec: Spec, blocks: Sequence[Block], used: Sequence[Block], kelley: Kelley, listed: int
) -> dict[str, Any]:
    """`kelley` is of `blocks`, of which a run takes those `used`. Up to `listed` schemes, all are shown."""
    schemes = kelley.schemes
    taken = sum(1 << number for number, block in enumerate(blocks) if block in used)

    def figures(outcome: Outcome) -> dict[str, Any]:
        counted = bool(spec.sources)
        return {
            "blocks": [blocks[block].name for block in bits(outcome.scheme)],
            "loss": outcome.rates["omega"].value,
            "loss_high": outcome.rates["omega"].high,
            "pair_share": outcome.pair_share,
            "pairs": round(outcome.pairs) if counted else None,
            "review_share": outcome.review_share,
            "review": round(outcome.review_share * schemes.pairs) if counted else None,
            "false_non_match": outcome.rates["omega1"].value,
            "false_match": outcome.rates["omega2"].value,
            "admissible": outcome.admissible,
        }

    def method(verdict: Verdict | None, number: int) -> dict[str, Any]:
        if verdict is None:
            return {"chosen": [], "exact": True, "schemes": []}
        singles = [1 << block for block in range(len(blocks))] * (listed > _LISTED_IN_A_RUN)
        some = [*singles, *kelley.trade_off, verdict.best.scheme, taken]
        shown = kelley.all_schemes() if kelley.number <= listed else dict.fromkeys(some)
        best = schemes.outcome(taken, number) if not spec.blocks else verdict.best
        return {
            "chosen": figures(best)["blocks"] if best.admissible else [],
            "exact": verdict.exact and bool(spec.blocks),
            "schemes": [figures(schemes.outcome(scheme, number)) for scheme in shown],
        }

    points = [figures(schemes.outcome(scheme, 1)) for scheme in kelley.trade_off]
    return {
        "how": "searched" if not spec.blocks else "chosen" if spec.choose else "declared",
        "method": method_of(spec),
        "omega": {"bound": allowed_loss(spec.bounds), "default": spec.bounds.omega is None},
        "lines": [block_line(block) for block in used],
        "blocks": [
            {"name": block.name, "used": block in used}
            | dict(zip(("pairs", "only_pairs", "only_matches"), schemes.adds(number), strict=True))
            for number, block in enumerate(blocks)
        ],
        "method1": method(kelley.method1, 1),
        "method2": method(kelley.method2, 2),
        "trade_off": [
            {key: point[key] for key in ("blocks", "pairs", "pair_share", "loss", "loss_high")}
            for point in points
        ],
    }

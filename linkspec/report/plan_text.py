"""A plan on the terminal, and what a run says of its blocks."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.report.terminal import table
from linkspec.report.words import BOUND_NAMES, amount, bound_text, plural

_SHOWN_PATTERNS = 64
_SHOWN_SCHEMES = 15
_WIDEST = 40  # characters of a value, or of a scheme's names before numbers stand for them


def blocking_lines(blocking: Mapping[str, Any], reused: bool = False) -> list[str]:
    """Nothing for blocks that were simply declared."""
    if blocking["how"] == "declared":
        return []
    if reused:
        heading = "Used the model's blocks:"
    elif blocking["how"] == "searched":
        heading = f"Searched for blocks, aiming at {_omega(blocking)}. To keep them, paste into the spec:"
    else:
        declared = plural(len(blocking["blocks"]), "block")
        heading = f"Method {blocking['method']} took {len(blocking['lines'])} of the {declared}:"
    return [heading, *(f"  {line}" for line in blocking["lines"]), ""]


def plan_lines(plan: Mapping[str, Any]) -> list[str]:
    lines = _rule(plan)
    if plan["blocks"]:
        names = [block["name"] for block in plan["blocks"]]
        short = len(", ".join(names)) <= _WIDEST
        labels = {name: name if short else str(number) for number, name in enumerate(names, 1)}
        lines += _blocks(plan, short)
        lines += _method(plan, 1, f"the fewest pairs within {_omega(plan)}, under that rule", labels)
        lines += _method(plan, 2, "the least review, with the rule derived again inside the blocks", labels)
        if plan["how"] == "searched" and plan["trade_off"]:
            rows = [
                [f"{p['pairs']:,}", str(len(p["blocks"])), _share(p["loss"]), _share(p["loss_high"])]
                for p in plan["trade_off"]
            ]
            lines += [
                "What the pilot expects of other blocks",
                *table([["pairs", "blocks", "loss", "at most"], *rows], 0),
                "",
            ]
        lines += blocking_lines(plan)
    if plan["missed"]:
        lines.append(f"Not met: {', '.join(BOUND_NAMES[name] for name in plan['missed'])}.")
    for problem in [*(f"In doubt. {doubt}" for doubt in plan["doubts"]), *plan["advice"]]:
        lines += textwrap.wrap(problem, 100, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines).rstrip().splitlines()


def _share(value: float) -> str:
    return f"{value:.5f}" if value >= 1e-4 or value == 0 else f"{value:.1e}".replace("e-0", "e-")


def _omega(blocking: Mapping[str, Any]) -> str:
    omega = blocking["omega"]
    return f"ω {bound_text('omega', omega['bound'])}" + " (the default)" * omega["default"]


def _rule(plan: Mapping[str, Any]) -> list[str]:
    rule = plan["rule"]
    link, reject = rule["link"], rule["reject"]

    def cut(at: Mapping[str, Any]) -> str:
        return f"a weight of {at['weight']:.2f} bits (probability {at['probability']:.4g})"

    lines = [f"The rule, for p = {plan['p']:.4g}: μ = {_share(rule['mu'])} and λ = {_share(rule['lambda'])}"]
    lines.append(
        f"  Link from {cut(link)}."
        if link["weight"] is not None
        else f"  Link {'no' if link['probability'] > 0.5 else 'every'} pair."
    )
    if reject != link:
        lines.append(
            f"  Review from {cut(reject)}." if reject["weight"] is not None else "  Review the rest."
        )
    if 0 < len(patterns := rule["patterns"]) <= _SHOWN_PATTERNS:
        fields, details = list(patterns[0]["levels"]), [""] * any(pattern["detail"] for pattern in patterns)
        rows = [
            [
                *pattern["levels"].values(),
                *[pattern["detail"]] * len(details),
                _share(pattern["m"]),
                _share(pattern["u"]),
                f"{pattern['weight'] * math.log(2):.2f}",
                f"{pattern['weight']:.2f}",
                pattern["decision"].replace("_", "-"),
            ]
            for pattern in patterns
        ]
        lines += [
            "",
            *table(
                [[*fields, *details, "m", "u", "ln(m/u)", "bits", "decision"], *rows], len(fields + details)
            ),
        ]
    return [*lines, ""]


def _blocks(plan: Mapping[str, Any], short: bool) -> list[str]:
    counted = plan["pairs"] is not None
    rows = [["", "pairs", "pairs only here", "matches only here"]]
    for number, block in enumerate(plan["blocks"], 1):
        figures = [block["pairs"], block["only_pairs"], block["only_matches"]]
        shown = (
            [f"{figures[0]:,.0f}", f"{figures[1]:,.0f}", amount(round(figures[2], 1))]
            if counted
            else [_share(figures[0]), _share(figures[1]), _share(figures[2] / max(plan["p"], 1e-300))]
        )
        rows.append([block["name"] if short else f"{number:<2} {block['name']}", *shown])
    heading, *listed = table(rows)
    lines = [
        f"The blocks, among {plural(plan['pairs'], 'pair')}"
        if counted
        else "The blocks, as shares of all pairs and all matches",
        heading,
    ]
    for line, block in zip(listed, plan["blocks"], strict=True):
        groups = [f"{_clipped(group['value'])} ({group['pairs']:,})" for group in block.get("largest", [])]
        lines += [line, *[f"       largest: {', '.join(groups)}"] * bool(groups)]
    return [*lines, ""]


def _clipped(value: str) -> str:
    """Quoted, so that no control character of a record reaches the terminal."""
    return repr(value if len(value) <= _WIDEST else value[: _WIDEST - 1] + "…")


def _method(plan: Mapping[str, Any], number: int, aim: str, labels: Mapping[str, str]) -> list[str]:
    method = plan[f"method{number}"]
    if not method["schemes"]:
        return [f"Method {number} needs a bound on false links and one on missed links.", ""]
    counted, schemes = plan["pairs"] is not None, _worth_showing(method, plan["trade_off"])
    columns = {"loss": "loss", "loss_high": "at most"} if number == 1 else {}
    columns |= {"pair_share": "P(Γ*)", "pairs": "pairs", "review_share": "P(review)", "review": "review"}
    columns |= {"false_non_match": "false non-match", "false_match": "false match"}
    for key in ("review_share",) if counted else ("loss_high", "pairs", "review"):
        columns.pop(key, None)
    rows = [
        [
            _scheme([labels[name] for name in scheme["blocks"]], len(labels)),
            *(f"{scheme[key]:,}" if key in ("pairs", "review") else _share(scheme[key]) for key in columns),
            "chosen" if scheme["blocks"] == method["chosen"] else "yes" if scheme["admissible"] else "no",
        ]
        for scheme in schemes
    ]
    lines = [f"Method {number}: {aim}", *table([["", *columns.values(), "admissible"], *rows])]
    if hidden := len(method["schemes"]) - len(schemes):
        lines.append(f"  --json lists {plural(hidden, 'more scheme')}.")
    if not method["chosen"]:
        lines.append("  No scheme is admissible." if method["exact"] else "  No admissible scheme was found.")
    elif not method["exact"]:
        lines.append("  The schemes are too many to try them all, so the choice is that of a search.")
    return [*lines, ""]


def _scheme(labels: Sequence[str], blocks: int) -> str:
    return "all" if len(labels) == blocks > 3 else ", ".join(labels)


def _worth_showing(method: Mapping[str, Any], trade_off: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    schemes = method["schemes"]
    if len(schemes) <= _SHOWN_SCHEMES:
        return list(schemes)
    notable = [
        method["chosen"],
        *(point["blocks"] for point in trade_off),
        max((s["blocks"] for s in schemes), key=len),
    ]
    return sorted((s for s in schemes if s["blocks"] in notable), key=lambda scheme: scheme["pair_share"])

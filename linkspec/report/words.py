"""Numbers and verdicts in words, alike on the terminal and on the page."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

BOUND_NAMES = {
    "precision": "precision",
    "recall": "recall",
    "mu": "μ",
    "lambda": "λ",
    "omega": "ω",
    "omega1": "ω1",
    "omega2": "ω2",
    "review": "review",
    "pairs": "pairs",
}
_AT_LEAST = ("precision", "recall")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount(value: float) -> str:
    """An expected number of pairs."""
    return f"{value:,.1f}" if 0 < value < 99.95 else f"{value:,.0f}"


def rate(value: float) -> str:
    if value in (0, 1):
        return str(int(value))
    return (
        f"{value:.1e}".replace("e-0", "e-")
        if value < 1e-4
        else f"{value:.5f}"
        if value > 0.999 or value < 0.001
        else f"{value:.4f}"
    )


def bound_text(name: str, bound: float | None) -> str:
    if bound is None:
        return ""
    number = f"{bound:,}" if isinstance(bound, int) else f"{bound:g}".replace("e-0", "e-")
    return f"{'>=' if name in _AT_LEAST else '<='} {number}"


def advice(summary: Mapping[str, Any]) -> list[str]:
    """For each bound that is not met, why not, and what would meet it."""
    lost = summary.get("expected", {}).get("missed_by_blocking", 0)
    blocks = f"the blocks lose about {amount(lost)} matches"
    settled = "accepted or labelled pairs that the model doubts use it up. Tighten the `accept` keys"
    causes = {
        "mu": settled,
        "omega2": settled,
        "precision": settled,
        "lambda": "tied or outranked pairs stay unlinked. "
        "Add a bound on μ or precision, so that they go to review",
        "recall": blocks,
        "omega": blocks,
        "omega1": blocks,
        "review": "too many pairs lie between the cuts. Add fields, or loosen the bounds on either side",
        "pairs": "the blocks are too loose",
    }
    lines = []
    for name, error in summary.get("errors", {}).items():
        if error["holds"] is False:
            reachable = _reachable(name, error["interval"])
            lines.append(
                f"Not met: {BOUND_NAMES[name]} {bound_text(name, error['bound'])}, as {causes[name]}. "
                f"As it stands, this run meets {BOUND_NAMES[name]} {bound_text(name, reachable)}."
            )
    return lines + summary.get("blocking", {}).get("advice", [])


def _reachable(name: str, interval: list[float]) -> float:
    """The unfavourable end, rounded outward to two figures."""
    if name in ("review", "pairs"):
        return int(interval[1])
    return 1 - rounded_up(1 - interval[0]) if name in _AT_LEAST else rounded_up(interval[1])


def rounded_up(error: float) -> float:
    """A rate, to two figures."""
    error = max(error, 1e-15)
    unit = 10 ** (math.floor(math.log10(error)) - 1)
    return min(math.ceil(error / unit - 1e-9) * unit, 1.0)

"""The result against the declared truth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from linkspec.linkage.arrays import probability
from linkspec.report.page.charts import Axis, Chart, linear
from linkspec.report.page.parts import (
    Badge,
    Cell,
    Columns,
    Figure,
    Part,
    Section,
    Table,
    Text,
    percent,
    wilson,
)
from linkspec.report.words import amount

_CALIBRATION_EDGES = (-10, -4, -2, 0, 2, 4, 21)  # bits


def section(summary: Mapping[str, Any]) -> Section:
    if "evaluation" not in summary:
        return Section("truth", "Against the truth")
    facts = summary["evaluation"]
    rows: list[list[Cell]] = []
    for name, expected in summary["expected"].items():
        low, high = summary["intervals"][name]
        place = "above" if facts[name] > high else "below" if facts[name] < low else "inside"
        badge = Badge(place, "quiet" if place == "inside" else "warn")
        interval = f"{amount(low)} to {amount(high)}"
        rows.append([name.replace("_", " "), amount(expected), interval, f"{facts[name]:,}", badge])
    scores: list[list[Cell]] = [
        [name, percent(found["precision"]), percent(found["recall"]), f"{found['f1']:.4f}"]
        for name, found in (("links", facts), ("clusters", facts["clusters"]))
    ]
    parts: list[Part] = [
        Text("The spec declares the truth. It scores the result here, and had no part in the fit."),
        Table(["", "Expected", "95% interval", "True", ""], rows),
        Table(["", "Precision", "Recall", "F1"], scores, note="Here a pair in review counts as not found."),
    ]
    if facts["by_odds"] and facts["matches"]:
        parts.append(Columns([_precision_recall(facts), _calibration(facts["by_odds"])]))
    return Section("truth", "Against the truth", parts)


def _shares(title: str, least: float) -> Axis:
    return linear(title, least, 1, lambda share: f"{100 * share:g}%", least_step=(1 - least) / 6)


def _precision_recall(facts: Mapping[str, Any]) -> Figure:
    curve, pairs, matches = [], 0, 0
    for row in sorted(facts["by_odds"], key=lambda row: -row["bits"]):
        pairs, matches = pairs + row["pairs"], matches + row["matches"]
        curve.append((matches / facts["matches"], matches / pairs))
    run = (facts["recall"], facts["precision"])
    # The corner about this run is the part that matters.
    least = max(1 - 5 * max(1 - min(run), 0.002), 0)
    chart = Chart(_shares("recall", least), _shares("precision", least))
    chart.line("blue", [point for point in curve if min(point) >= least])
    chart.dots("ink", [run], 4.5)
    title = "Precision and recall"
    note = "Recall is of all matches, with those outside the blocks."
    return Figure(
        title, chart.svg(title), [("blue", "a single cut, at each weight"), ("ink", "this run")], note
    )


def _calibration(by_odds: Sequence[Mapping[str, int]]) -> Figure:
    chart = Chart(_shares("probability given", 0), _shares("share that match", 0))
    chart.line("grey", [(0, 0), (1, 1)])
    dots = []
    for start, end in pairwise(_CALIBRATION_EDGES):
        rows = [row for row in by_odds if start <= row["bits"] < end]
        if pairs := sum(row["pairs"] for row in rows):
            given = sum(row["pairs"] * float(probability(row["bits"] + 0.5)) for row in rows) / pairs
            matches = sum(row["matches"] for row in rows)
            chart.line("pale", [(given, share) for share in wilson(matches, pairs)])
            dots.append((given, matches / pairs))
    chart.dots("blue", dots, 4)
    legend = [("blue", "pairs of like probability"), ("pale", "95% interval")]
    return Figure(
        "Calibration", chart.svg("Calibration"), legend, "Where probabilities are true, dots lie on the line."
    )

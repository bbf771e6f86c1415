"""The diagnostics of a statistical match."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.language.spec import Spec
from linkspec.report.page.charts import Chart, linear
from linkspec.report.page.parts import (
    Badge,
    Cell,
    Columns,
    Figure,
    Gauge,
    Noted,
    Part,
    Section,
    Table,
    decimal,
    percent,
)
from linkspec.report.privacy import may_show

Entries = Sequence[Mapping[str, Any]]

_MOST_CHANGED = 7
_MOST_TESTS = 100


def section(part: Mapping[str, Any], spec: Spec) -> Section:
    checks = part["diagnostics"]
    numbers = {node["name"] for node in part["nodes"] if node["kind"] == "number"}

    def largest_gap(entry: Mapping[str, Any], shares: Mapping[str, Sequence[float]]) -> Cell:
        """A number's means, or else the label on which the distributions differ most."""
        if entry["field"] in numbers:
            means = [f"{name} {_mean(found['mean'])}" for name, found in entry["moments"].items()]
            return Noted("means", ", ".join(means)) if may_show(spec, entry["field"], []) else ""
        by_label = zip(entry["labels"], *shares.values(), strict=True)
        label, *parts = max(by_label, key=lambda row: max(row[1:]) - min(row[1:]))
        detail = ", ".join(f"{name} {percent(share)}" for name, share in zip(shares, parts, strict=True))
        return Noted(label if may_show(spec, entry["field"], entry["labels"]) else "one label", detail)

    common: list[list[Cell]] = [
        [
            entry["field"],
            largest_gap(entry, entry["shares"]),
            decimal(entry["distance"]),
            _p_value(entry["p_value"]),
            Badge("differs", "warn") if entry["differs"] else Badge("alike", "good"),
        ]
        for entry in checks["common"]
    ]
    margins: list[list[Cell]] = [
        [
            entry["field"],
            largest_gap(entry, {name: entry[name] for name in ("observed", "imputed")}),
            decimal(entry["distance"]),
            Gauge([(0, entry["distance"], "amber")], track=True),
        ]
        for entry in checks["margins"]
    ]
    parts: list[Part] = [
        Table(
            ["Field", "Largest gap", "Distance", "p", ""],
            common,
            left=2,
            title="Do the files describe one population?",
            note=(
                "Each common field's distribution, file against file. Distance is total variation, from 0 "
                "to 1."
            ),
        ),
        Table(
            ["Field", "Largest gap", "Distance", ""],
            margins,
            left=2,
            title="Does imputation keep each field's distribution?",
            note="Each field as its own file has it, against the same field imputed into the others.",
        ),
        *_associations(checks["associations"]),
        _tests(part["auxiliary"]["tests"] if part["auxiliary"] else []),
        _impossible(checks["impossible"]),
    ]
    return Section("diagnostics", "Diagnostics", parts)


def _mean(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def _p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _associations(entries: Entries) -> list[Part]:
    if not entries:
        return []
    points = [(entry["observed"], entry["imputed"]) for entry in entries]
    low, high = min(0, *map(min, points)), 1.05 * max(0.1, *map(max, points))
    chart = Chart(
        *(linear(title, low, high, least_step=(high - low) / 6) for title in ("observed", "imputed"))
    )
    chart.line("grey", [(low, low), (high, high)])
    chart.dots("blue", points, 3.5)
    title = "Does it keep their associations?"
    note = "A dot is a pair of fields: Cramér's V, the correlation ratio or Pearson's r, by their types."
    changed = sorted(entries, key=lambda entry: -abs(entry["observed"] - entry["imputed"]))[:_MOST_CHANGED]
    rows: list[list[Cell]] = [
        [" and ".join(entry["fields"]), decimal(entry["observed"]), decimal(entry["imputed"])]
        for entry in changed
    ]
    table = Table(["Fields", "Observed", "Imputed"], rows, title="The most changed", plain=True)
    return [Columns([Figure(title, chart.svg(title), note=note), table])]


def _tests(tests: Entries) -> Table:
    rows: list[list[Cell]] = [
        [
            " and ".join(test["fields"]),
            f"{test['rows']:,}",
            f"{test['statistic']:,.1f}",
            f"{test['freedom']:,}",
            _p_value(test["p_value"]),
            Badge("dependent", "warn") if test["rejected"] else Badge("no sign of dependence", "good"),
            "joined by an arc" * test["joined"],
        ]
        for test in sorted(tests, key=lambda test: test["p_value"])[:_MOST_TESTS]
    ]
    note = "Tested on the auxiliary rows, given the common fields."
    note += f" These are the {_MOST_TESTS} with the least p." * (len(tests) > _MOST_TESTS)
    headings = ["Fields", "Rows", "Statistic", "Degrees of freedom", "p", "", ""]
    return Table(headings, rows, title="Are the files' own fields independent?", note=note)


def _impossible(rules: Entries) -> Table:
    rows: list[list[Cell]] = [
        [
            ", ".join(rule["fields"]),
            ", ".join(f"{count:,} in {name}" for name, count in rule["broken_by"].items() if count) or "none",
            f"{rule['combinations']:,}",
        ]
        for rule in rules
    ]
    headings = ["Rule on", "Rows that break it", "Combinations ruled out"]
    return Table(headings, rows, left=2, title="Do the files obey the impossible combinations?")

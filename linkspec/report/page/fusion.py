"""A statistical match: what it assumes, its network, and its tables and correlations with their bounds."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from linkspec.language.spec import Spec
from linkspec.report.page.parts import (
    Badge,
    Cell,
    Figure,
    Gauge,
    Part,
    Section,
    Table,
    Text,
    Tiles,
    decimal,
    listed,
)
from linkspec.report.privacy import may_show
from linkspec.report.words import plural

_MOST_CELLS = 1200  # of all tables together
_NARROWEST = 8
_JOINS = {
    "pooled": "learned from the files' rows together",
    "union": "the union of those learned from each file",
    "intersection": "the intersection of those learned from each file",
    "average": "those found most often in bootstrap samples of the files",
}


def discreet(finding: str, part: Mapping[str, Any] | None, spec: Spec) -> str:
    """A finding that opens with the name of a category may go on to quote its labels."""
    checks = [*part["diagnostics"]["common"], *part["diagnostics"]["margins"]] if part else []
    for name, labels in ((check["field"], check["labels"]) for check in checks):
        if finding.startswith(f"`{name}` ") and '"' in finding and not may_show(spec, name, labels):
            return f"`summary.json` has a finding on `{name}`, which quotes labels that may identify people."
    return finding


def verdict(part: Mapping[str, Any], spec: Spec) -> list[Part]:
    fused, spanning = part["fused"], [table for table in part["tables"] if table["spans_files"]]
    tiles = [
        (
            "Fields",
            f"{len(part['nodes'])}",
            f"{len(part['common'])} common; {plural(len(part['arcs']), 'arc')}",
        )
    ]
    if spanning:
        widest = max(spanning, key=lambda table: table["mean_width"])
        which = "mean over cells" if len(spanning) == 1 else "mean, in the widest table"
        tiles.append(("Width of the bounds", decimal(widest["mean_width"]), which))
    if fused:
        tiles.append(
            (
                "Fused rows",
                f"{fused['rows']:,}",
                f"{plural(fused['draws'], 'draw')} into {listed(fused['into'])}",
            )
        )
    if margins := part["diagnostics"]["margins"]:
        worst = max(margin["distance"] for margin in margins)
        tiles.append(("Imputed margins", decimal(worst), "off at most, in total variation"))
    assumed = "The estimates assume that the files' own fields are independent given the common ones"
    if tests := (part["auxiliary"] or {}).get("tests"):
        assumed += (
            f"{'' if part['independence_assumed'] else ', except where an arc joins them'}. Auxiliary rows "
            f"show dependence in {sum(test['rejected'] for test in tests)} of {plural(len(tests), 'pair')} "
            "of fields."
        )
    else:
        assumed += ". The files cannot test this. The bounds hold without it."
    return [
        Tiles(tiles),
        Text(assumed),
        *(Text(discreet(note, part, spec), "warn") for note in part["notes"]),
    ]


def network(part: Mapping[str, Any]) -> Section:
    from linkspec.fusion.picture import network_svg

    if part["structure"] == "learned":
        lead = (
            f"Arcs among the common fields are {_JOINS[part['join']]}. Each file gives those into its own "
            "fields."
        )
    elif part["structure"] == "saturated":
        lead = "The structure is saturated: each file's own fields depend on all the common ones."
    else:
        lead = "The network is that of an earlier run."
    if dropped := [" → ".join(arc) for arc in part["arcs_dropped"]]:
        lead += f" Dropped, to break a cycle: {listed(dropped)}."
    picture = Markup(re.sub(' xmlns="[^"]*"', "", network_svg(part["nodes"], part["arcs"]), count=1))
    note = "Each field depends directly on those that point to it. Numbers have round ends."
    return Section("network", "Network", [Text(lead), Figure("", picture, note=note)])


def _basis(result: Mapping[str, Any]) -> Badge:
    if not result["spans_files"]:
        return Badge("observed together", "good")
    if result["independence_assumed"]:
        return Badge("assumes independence", "warn")
    return Badge("uses auxiliary rows", "quiet")


def _narrowing(result: Mapping[str, Any]) -> str:
    if "narrowing" not in result:
        return ""
    alone = [f"{entry['field']} {decimal(entry['width'])}" for entry in result["narrowing"][:_NARROWEST]]
    return (
        f" With no common field the width is {decimal(result['width_ignoring_common'])}; with one alone, "
        f"{listed(alone)}."
    )


def tables(part: Mapping[str, Any], spec: Spec) -> Section:
    lead = (
        "The dot is the network's estimate of a cell's probability. The dark bar is all that the files "
        "allow, with no assumption on how their own fields go together, and the pale bar adds sampling "
        "error."
    )
    if part["structure"] != "saturated":
        lead += " Both rest on the network's fit to each file, and so on the arcs that it leaves out."
    parts: list[Part] = [Text(lead)] if part["tables"] else []
    room = _MOST_CELLS
    for table in part["tables"]:
        title = f"{' × '.join(table['fields'])} ({_basis(table).text})"
        note = (
            f"`{table['file']}` has {plural(table['cells'], 'cell')}. The bounds are "
            f"{decimal(table['mean_width'])} wide on average, and {decimal(table['mean_width_95'])} with "
            f"sampling error.{_narrowing(table)}"
        )
        named = all(may_show(spec, *field) for field in zip(table["fields"], table["labels"], strict=True))
        if named and "values" in table and table["cells"] <= room:
            room -= table["cells"]
            headings = [*table["fields"], "Estimate", "Bounds", "With sampling error", ""]
            parts.append(Table(headings, _cells(table), len(table["fields"]), title, note, grouped=True))
        else:
            why = "It is too large to show" if named else "Its labels may identify people, so it is not shown"
            parts.append(Text(f"{title}. {note} {why}."))
    return Section("tables", "Tables", parts)


def _cells(table: Mapping[str, Any]) -> list[list[Cell]]:
    values = [table["values"][name] for name in ("probability", "lower", "upper", "lower_95", "upper_95")]
    top = max(max(column) for column in values) or 1
    return [
        [
            *labels,
            f"{estimate:.4f}",
            f"{lower:.4f} to {upper:.4f}",
            f"{low:.4f} to {high:.4f}",
            Gauge(
                [(low / top, high / top, "pale"), (lower / top, upper / top, "mid")],
                estimate / top,
                track=True,
            ),
        ]
        for labels, estimate, lower, upper, low, high in zip(
            itertools.product(*table["labels"]), *values, strict=True
        )
    ]


def correlations(part: Mapping[str, Any]) -> Section:
    rows: list[list[Cell]] = []
    for entry in part["correlations"]:
        lower, upper, estimate = (entry[name] for name in ("lower", "upper", "correlation"))
        bounds = f"{decimal(lower)} to {decimal(upper)}" if entry["spans_files"] else ""
        gauge = Gauge([((lower + 1) / 2, (upper + 1) / 2, "mid")], (estimate + 1) / 2, 0.5, track=True)
        rows.append(
            [f"{entry['first']} and {entry['second']}", _basis(entry), decimal(estimate), bounds, gauge]
        )
    note = "Bars are all that the files allow, on a scale of −1 to 1, with no sampling error."
    table = Table(["Fields", "", "Estimate", "Bounds", ""], rows, left=2, note=note)
    return Section("correlations", "Correlations", [table] if rows else [])

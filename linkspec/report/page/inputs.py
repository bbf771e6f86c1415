"""What was read, and what was missing from it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from linkspec.report.page.parts import Cell, Gauge, Section, Table, percent


def section(summary: Mapping[str, Any]) -> Section:
    fused = {
        name: facts | {"records": facts["rows"], "invalid": facts["unreadable"]}
        for name, facts in summary.get("fusion", {}).get("sources", {}).items()
    }
    linked = summary.get("records", {})
    records = fused | linked
    rows: list[list[Cell]] = [
        [
            name,
            str(facts.get("path") or "a data frame"),
            "" if facts.get("encoding") in (None, "utf-8") else facts["encoding"],
            f"{facts['rows']:,}",
            _count(facts.get("empty_rows", 0)),
            _count(records.get(name, {}).get("left_out", 0)),
            f"{fused[name]['total_weight']:,.0f}" if name in fused else "",
            f"{fused[name]['effective_size']:,.0f}" if name in fused else "",
            (facts.get("sha256") or "")[:12],
        ]
        for name, facts in summary["inputs"].items()
    ]
    headings = ["Source", "File", "Read as", "Rows", "Empty rows skipped", "Left out by where"]
    headings += ["Total weight", "Effective size", "SHA-256 begins"]
    return Section(
        "inputs", "Inputs", [Table(headings, rows, left=3), _fields([linked, fused], len(records))]
    )


def _count(number: int) -> str:
    return f"{number:,}" if number else ""


def _fields(jobs: list[Mapping[str, Any]], sources: int) -> Table:
    by_field: dict[str, dict[str, list[Cell]]] = {}
    for source, facts in (item for job in jobs for item in job.items()):
        for field, missing in facts["missing"].items():
            share = missing / max(facts["records"], 1)
            by_field.setdefault(field, {})[source] = [
                field,
                source if sources > 1 else "",
                f"{facts['records'] - missing:,}",
                f"{facts['invalid'][field]:,}",
                f"{missing:,}",
                percent(share),
                Gauge([(0, share, "amber")], track=True),
            ]
    return Table(
        ["Field", "Source", "Present", "Invalid", "Missing", "Share", ""],
        [row for rows in by_field.values() for row in rows.values()],
        left=2,
        note="An invalid value is text that the field's type cannot read. It counts as missing, but for an "
        "impossible date, whose digits are still compared.",
        grouped=True,
    )

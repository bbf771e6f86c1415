"""Who got linked: the rate in each group of each category field."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.report.page.parts import Badge, Cell, Gauge, Noted, Part, Section, Table, Text, percent, wilson
from linkspec.report.privacy import FEWEST_RECORDS, MOST_LABELS

Groups = Sequence[Mapping[str, Any]]

_MOST_GROUPS = 800
_NOTABLE_GAP = 0.02  # in a large file, even a trivial gap is beyond chance
_UNLABELLED = {
    "missing": "missing",
    "rare": f"labels with under {FEWEST_RECORDS} records",
    "common": f"labels with {FEWEST_RECORDS} records or more",
}


def section(by_field: Mapping[str, Groups]) -> Section:
    parts: list[Part] = []
    room, left_out = _MOST_GROUPS, []
    for field, groups in by_field.items():
        if len(groups) > room:
            left_out.append(f"`{field}`")
        elif groups:
            room -= len(groups)
            parts.append(_rates(field, groups))
    if left_out:
        parts.append(
            Text(f"The page has room for {_MOST_GROUPS} groups, and leaves out {', '.join(left_out)}.")
        )
    lead = Text(
        "The share of each group's records that have a link. A group that links less often is "
        "under-represented in the linked data, whether its records are harder to link or just have no "
        "match. Bars are 95% intervals on a scale of 0 to 100%, and the line is the whole source's rate."
    )
    return Section("link-rates", "Link rates", [lead, *parts] if parts else [])


def _rates(field: str, groups: Groups) -> Table:
    records, linked = Counter[str](), Counter[str]()
    for group in groups:
        records[group["source"]] += group["records"]
        linked[group["source"]] += group["linked"]
    rows: list[list[Cell]] = []
    for group in groups:
        source = group["source"]
        share, overall = group["linked"] / group["records"], linked[source] / records[source]
        low, high = wilson(group["linked"], group["records"])
        apart = not low <= overall <= high and abs(share - overall) >= _NOTABLE_GAP
        rows.append(
            [
                source,
                group["label"] or Noted("", _UNLABELLED[group["kind"]]),
                f"{group['records']:,}",
                f"{group['linked']:,}",
                percent(share),
                Badge("lower" if share < overall else "higher", "warn") if apart else "",
                Gauge([(low, high, "amber" if apart else "pale")], share, overall, track=True),
            ]
        )
    withheld = any(group["kind"] == "common" and not group["label"] for group in groups)
    why = (
        f"Labels are withheld: there are over {MOST_LABELS}, or they may be part of a name, date or address."
    )
    headings = ["Source", field, "Records", "Linked", "Rate", "", ""]
    return Table(headings, rows, left=2, title=f"By {field}", note=why * withheld, grouped=True)

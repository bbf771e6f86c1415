"""The tables of two finished runs, compared in SQL."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from linkspec.engines.base import Engine, as_rows
from linkspec.jobs.finished import Finished
from linkspec.output.csv_text import never_a_formula

_LINKAGE_TABLES = ("links", "review", "clusters")
_MOST_MEMBERS = 12


@dataclass(frozen=True)
class Run:
    """`sources` numbers the run's sources as the other run numbers the same ones."""

    finished: Finished
    sources: Mapping[str, int]

    def files(self) -> Iterator[Path]:
        fusion = self.finished.summary.get("fusion", {})
        written = [*fusion.get("tables", []), *filter(None, [fusion.get("fused")])]
        stems = [*_LINKAGE_TABLES * self.finished.is_linkage, *map(_stem, written)]
        return map(self.finished.table, stems)

    def table(self, engine: Engine, stem: str) -> dict[str, Any]:
        csv = self.finished.is_csv(stem)
        sources = {never_a_formula(name) if csv else name: number for name, number in self.sources.items()}
        return {"sql": self.finished.table_sql(engine.dialect, stem), "csv": csv, "sources": sources}


def _stem(entry: Mapping[str, Any]) -> str:
    return str(entry["file"].rpartition(".")[0])


def compare_links(
    engine: Engine, runs: Mapping[str, Run], sources: Sequence[str], show: int
) -> dict[str, Any]:
    """Leaves the views `changed_pairs` and `changed_records`."""
    tables = {age: {stem: run.table(engine, stem) for stem in _LINKAGE_TABLES} for age, run in runs.items()}
    engine.execute(
        engine.dialect.render(
            "diff/linkage", runs=tables, sources=sources, show=show, most_members=_MOST_MEMBERS
        )
    )
    [totals], moves = engine.rows("totals"), engine.rows("moves", "old_decision", "new_decision")

    def tally(decision: str) -> dict[str, int]:
        old, new, kept = (
            sum(move["pairs"] for move in moves if all(move[f"{age}_decision"] == decision for age in ages))
            for ages in (["old"], ["new"], ["old", "new"])
        )
        return {"old": old, "new": new, "gained": new - kept, "lost": old - kept}

    return {
        "records": {name: totals[name] for name in ("added", "removed")},
        "links": tally("link")
        | {name: totals[name] for name in ("gained_with_records", "lost_with_records")},
        "review": tally("review"),
        "moves": [move for move in moves if move["old_decision"] != move["new_decision"]],
        "clusters": {name: totals[name] for name in ("split", "merged")},
        "examples": {
            **{kind: engine.rows(f"links_{kind}") for kind in ("gained", "lost")},
            **{kind: _clusters(engine.rows(f"clusters_{kind}")) for kind in ("split", "merged")},
        },
    }


def _clusters(members: list[dict[str, Any]]) -> list[dict[str, Any]]:
    found = []
    for (cluster, records, parts), rows in groupby(
        members, lambda m: (m["cluster"], m["records"], m["parts"])
    ):
        shown = [[[m["source"], m["id"]] for m in part] for _, part in groupby(rows, lambda m: m["part"])]
        found.append({"cluster_id": cluster, "records": records, "parts": parts, "members": shown})
    return found


def compare_joint_tables(engine: Engine, runs: Mapping[str, Run], show: int) -> list[dict[str, Any]]:
    """Those that moved, of the tables that both runs have, in any order of their fields."""
    old, new = (
        {frozenset(table["fields"]): table for table in run.finished.summary["fusion"]["tables"]}
        for run in runs.values()
    )
    found = []
    for key in (key for key in new if key in old):
        entries, fields = {"old": old[key], "new": new[key]}, new[key]["fields"]
        tables = {
            age: (runs[age].table(engine, _stem(entry)), entry["fields"]) for age, entry in entries.items()
        }
        engine.execute(engine.dialect.render("diff/cells", runs=tables, fields=fields, show=show))
        cells = [
            {"labels": [row[f"label_{n}"] for n in range(len(fields))], "old": row["old"], "new": row["new"]}
            for row in engine.rows("cells_moved")
        ]
        widths = {age: entry["mean_width"] for age, entry in entries.items()}
        [totals] = engine.rows("cell_totals")
        if any(totals.values()):
            found.append({"fields": fields, **totals, "mean_width": widths, "cells": cells})
    return found


def compare_fused(engine: Engine, runs: Mapping[str, Run]) -> dict[str, Any] | None:
    """None unless both runs have a fused file, and the two differ."""
    parts = {age: run.finished.summary["fusion"] for age, run in runs.items()}
    if not all(part["fused"] for part in parts.values()):
        return None
    old, new = ({node["name"]: node["kind"] for node in part["nodes"]} for part in parts.values())
    fields = {name: kind == old[name] == "number" for name, kind in new.items() if name in old}
    tables = {age: (runs[age].table(engine, "fused"), list(own)) for age, own in (("old", old), ("new", new))}
    [counts] = as_rows(engine.fetch(engine.dialect.render("diff/fused", runs=tables, fields=fields)))
    changed = {name: counts.pop(f"changed_{n}") for n, name in enumerate(fields)}
    if not (counts["added"] or counts["removed"] or any(changed.values())):
        return None
    return counts | {"changed": {name: rows for name, rows in changed.items() if rows}}

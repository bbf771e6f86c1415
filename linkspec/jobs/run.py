"""The main job: link, fuse, or both, then sum up and publish."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from linkspec import __version__
from linkspec.engines.base import TableFormat
from linkspec.errors import LinkspecError
from linkspec.jobs import model_file
from linkspec.jobs.finished import keep_origin
from linkspec.jobs.workspace import Workspace


def run_job(
    workspace: Workspace, format: TableFormat, report: bool, model: Path | None, labels: Sequence[Path]
) -> dict[str, Any]:
    """Returns the summary."""
    spec = workspace.spec
    if not spec.linked_sources and not spec.fuse:
        raise LinkspecError(
            f"{spec.name} has no `link`, `dedupe` or `fuse`, so there is nothing to run",
            "declare the sources and say how to join them; `linkspec plan` shows the rule without data",
        )
    if labels and not spec.linked_sources:
        raise LinkspecError(
            f"{spec.name} links no records, so there are no pairs to label", "leave out --labels"
        )
    saved = None if model is None else model_file.read(model)
    workspace.claim("summary.json", "model.yaml", *(["report.html"] if report else []))

    summary: dict[str, Any] = {"doubts": []}
    if spec.linked_sources:
        from linkspec.jobs.link import TABLES, link

        workspace.claim(*(f"{table}.{format}" for table in TABLES))
        summary = link(workspace, format, saved, labels, report)
    if spec.fuse:
        from linkspec.jobs.fuse import fuse

        summary["fusion"] = fuse(workspace, format, "links" if spec.linked_sources else None, saved)
        summary["doubts"] = [*summary["doubts"], *summary["fusion"].get("doubts", [])]

    missed = any(error["holds"] is False for error in summary.get("errors", {}).values())
    summary = {"ok": not missed and not summary["doubts"]} | summary
    if spec.warnings:
        summary["warnings"] = [
            f"On line {w.span.line}, {w.message}. To mend it, {w.fix}." for w in spec.warnings
        ]
    summary["spec"] = {"name": spec.name, "sha256": hashlib.sha256(spec.text.encode()).hexdigest()}
    summary["inputs"] = workspace.inputs
    summary["versions"] = {"linkspec": __version__, "duckdb": duckdb.__version__, "numpy": np.__version__}
    summary["versions"] |= workspace.engine.versions
    summary = rounded(summary)
    figures = summary.pop("figures", None)
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    (workspace.folder / "summary.json").write_text(text + "\n", encoding="utf-8", newline="\n")
    keep_origin(workspace)
    if report:
        from linkspec.jobs.report import write_report

        write_report(workspace, summary, figures)
    workspace.publish()
    return summary


def rounded(value: Any) -> Any:
    """The last digits of a long sum depend on the order of its terms."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return float(f"{value:.10g}") if isinstance(value, float) else value

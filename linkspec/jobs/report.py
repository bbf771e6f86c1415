"""report.html, from a run's summary, its figures, and the files that it has written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from linkspec.jobs.workspace import Workspace
from linkspec.report.page import report_page


def write_report(workspace: Workspace, summary: Mapping[str, Any], figures: Mapping[str, Any] | None) -> None:
    """Call it last, with the whole summary. `figures` is None where nothing was linked."""
    workspace.log("draw the report")
    files = sorted((workspace.folder / "sql").glob("*.sql"), key=lambda path: int(path.name.split("_")[0]))
    sql = {path.name: path.read_text(encoding="utf-8") for path in files}
    page = report_page(summary, figures, workspace.spec, sql)
    (workspace.folder / "report.html").write_text(page, encoding="utf-8", newline="\n")

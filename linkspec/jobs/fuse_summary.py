"""The summary's account of the joined network, and of the auxiliary rows' tests."""

from __future__ import annotations

from typing import Any

from linkspec.compiler.fusion import FusionSteps
from linkspec.fusion.auxiliary import verdicts
from linkspec.fusion.data import Study
from linkspec.fusion.labels import Findings
from linkspec.fusion.model import Model


def graph_entry(steps: FusionSteps, study: Study, model: Model) -> dict[str, Any]:
    variables, sources = study.variables, steps.fuse.sources
    names = [variable.name for variable in variables]
    nodes = [
        {
            "name": variable.name,
            "source": None if variable.owner is None else sources[variable.owner],
            "kind": "number" if variable.is_number else "category",
            "labels": None if variable.is_number else variable.size,
        }
        for variable in variables
    ]
    arcs = [
        {
            "from": names[u],
            "to": names[v],
            "required": (names[u], names[v]) in steps.fuse.required,
            "between_files": variables[u].owner not in (None, variables[v].owner),
        }
        for u, v in model.network.arcs
    ]
    by_file = zip(sources, model.graph.by_file, strict=False)
    return {
        "nodes": nodes,
        "arcs": arcs,
        "arcs_by_source": {
            source: [[names[u], names[v]] for u, v in sorted(found)] for source, found in by_file
        },
        "arcs_dropped": [[names[u], names[v]] for u, v in model.graph.dropped],
    }


def auxiliary_entry(
    steps: FusionSteps, study: Study, model: Model, findings: Findings
) -> dict[str, Any] | None:
    if not (steps.fuse.auxiliary_source or steps.fuse.auxiliary_links):
        return None
    tests = []
    for test in verdicts(study, model.independent):
        names = [study.variables[v].name for v in (test.first, test.second)]
        joined = bool({(test.first, test.second), (test.second, test.first)} & set(model.network.arcs))
        numbers = {
            "rows": int(test.rows),
            "statistic": test.statistic,
            "freedom": test.freedom,
            "p_value": test.p_value,
        }
        tests.append({"fields": names, **numbers, "rejected": test.rejected, "joined": joined})
        if test.rejected and not joined:
            findings.notes.append(
                f"The auxiliary rows show that `{names[0]}` and `{names[1]}` are dependent, "
                "but no arc joins them."
            )
    if not tests:
        findings.doubts.append(
            "No auxiliary row shows the files' own fields together, so independence is untested."
        )
    rows = int(study.auxiliary.rows.sum()) if study.auxiliary else 0
    return {"source": steps.fuse.auxiliary_source or "links", "rows": rows, "tests": tests}

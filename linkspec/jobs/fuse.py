"""The network join, from loaded sources to files: count, learn, bound, impute, diagnose."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from linkspec.compiler.fusion import FusionSteps, fusion_sources
from linkspec.engines.base import TableFormat
from linkspec.errors import InputError, LimitError
from linkspec.fusion.data import Study
from linkspec.fusion.labels import Findings
from linkspec.fusion.picture import network_svg
from linkspec.jobs.fuse_counts import Counted, count
from linkspec.jobs.fuse_outputs import table_stems, write_fused
from linkspec.jobs.workspace import Workspace
from linkspec.limits import MAX_FUSED_VALUES, MAX_TABLE_CELLS

if TYPE_CHECKING:
    from linkspec.fusion.model import Model

MODEL_FORMAT = 1
_STRAIN = 0.02  # of a field's distribution; less can be chance in small cells


def fuse(
    workspace: Workspace, format: TableFormat, links: str | None, saved: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Write the fusion's files, and give its part of summary.json. `saved` is a parsed model.yaml."""
    from threadpoolctl import threadpool_limits

    from linkspec.fusion import saved as saved_model
    from linkspec.fusion.formats import network_file

    workspace.load(fusion_sources(workspace.spec))
    steps = FusionSteps(workspace.spec, workspace.engine.dialect, workspace.spellings, links)
    _check_arcs(steps)
    native = network_file([field.is_number for field in steps.fields])
    tables = [
        *table_stems(steps.fuse.tables),
        *["fused"] * bool(steps.fuse.impute_into),
        *["correlations"] * bool(steps.fuse.correlations),
    ]
    workspace.claim(
        "model.yaml",
        "network.dot",
        "network.svg",
        *filter(None, [native]),
        *(f"{stem}.{format}" for stem in tables),
    )
    findings = Findings()
    owners = [
        (f.name, None if f.owner is None else steps.fuse.sources[f.owner], f.is_number) for f in steps.fields
    ]
    counted = count(
        workspace, steps, findings, () if saved is None else saved_model.saved_variables(saved, owners)
    )
    _check_sizes(steps, counted)
    # The last bits of a matrix product depend on how many threads share it.
    with threadpool_limits(1):
        workspace.log("learn the networks")
        model = _learned(steps, counted.study) if saved is None else saved_model.load(saved, counted.study)
        summary = _results(workspace, steps, counted, model, format, findings)
    _write_model(workspace, saved_model.dump(model, steps.fuse.sources))
    _write_network(workspace, model, summary, native)
    return dict(_plain(summary | {"doubts": findings.doubts, "notes": findings.notes}))


def compile_fusion(workspace: Workspace, links: str = "links") -> None:
    """Write the counting steps to `sql/`, without running them."""
    workspace.load(fusion_sources(workspace.spec))
    steps = FusionSteps(workspace.spec, workspace.engine.dialect, workspace.spellings, links)
    for step in (steps.values(), steps.labels(), *steps.counting()):
        workspace.engine.record(step)


def _learned(steps: FusionSteps, study: Study) -> Model:
    from linkspec.fusion.model import learn_model
    from linkspec.fusion.structure import Knowledge

    at, fuse = {field.name: field.number for field in steps.fields}, steps.fuse
    knowledge = Knowledge(
        *(frozenset((at[u], at[v]) for u, v in arcs) for arcs in (fuse.required, fuse.forbidden))
    )
    return learn_model(study, knowledge, fuse.join, fuse.structure == "saturated", steps.spec.seed)


def _results(
    workspace: Workspace,
    steps: FusionSteps,
    counted: Counted,
    model: Model,
    format: TableFormat,
    findings: Findings,
) -> dict[str, Any]:
    from linkspec.fusion import diagnostics
    from linkspec.fusion.model import imputer
    from linkspec.jobs.fuse_results import write_correlations, write_joint_table

    engine, study, fuse, seed = workspace.engine, counted.study, steps.fuse, steps.spec.seed
    at = {field.name: field.number for field in steps.fields}
    workspace.log("bound the tables")
    tables = [
        write_joint_table(workspace, study, model, [at[name] for name in names], stem, format, seed)
        for names, stem in zip(fuse.tables, table_stems(fuse.tables), strict=True)
    ]
    correlations = write_correlations(
        workspace, study, model, [(at[u], at[v]) for u, v in fuse.correlations], format
    )
    pools = []
    for source, name in enumerate(fuse.sources):
        columns = engine.read(f"fusion_pool_{name}", "linkspec_key", "linkspec_id")
        pools.append((counted.coding.records(source, columns), columns["linkspec_weight"]))
    fitted, fused = imputer(study, model, pools, seed), None
    if fuse.impute_into:
        workspace.log("impute")
        fused = write_fused(
            workspace,
            steps,
            counted.coding,
            lambda draw: fitted if fuse.draws == 1 else imputer(study, model, pools, seed, draw),
            format,
        )
        if fused["left_blank"]:
            findings.doubts.append(
                f"{fused['left_blank']:,} values are left blank, as none that was tried satisfies `impossible`."
            )
    if model.strain > _STRAIN:
        findings.doubts.append(
            f"The files contradict `impossible`: obeying it moved {model.strain:.1%} of a field's distribution."
        )
    workspace.log("diagnose")
    checks = {
        "common": diagnostics.common_fields(study, findings),
        "impossible": diagnostics.broken_rules(study, findings),
        **diagnostics.survival(study, fitted, pools),
    }
    graph = _graph(steps, study, model)
    return {
        "sources": counted.inputs,
        "common": list(fuse.common),
        "structure": "saved" if model.saved else fuse.structure,
        "join": fuse.join,
        "pool": fuse.pool,
        "independence_assumed": not (study.auxiliary and any(arc["between_files"] for arc in graph["arcs"])),
        **graph,
        "auxiliary": _auxiliary(steps, study, model, findings),
        "tables": tables,
        "correlations": correlations,
        "fused": fused,
        "diagnostics": checks,
    }


def _graph(steps: FusionSteps, study: Study, model: Model) -> dict[str, Any]:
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


def _auxiliary(steps: FusionSteps, study: Study, model: Model, findings: Findings) -> dict[str, Any] | None:
    from linkspec.fusion.auxiliary import verdicts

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
                f"The auxiliary rows show that `{names[0]}` and `{names[1]}` are dependent, but no arc joins them."
            )
    if not tests:
        findings.doubts.append(
            "No auxiliary row shows the files' own fields together, so independence is untested."
        )
    rows = int(study.auxiliary.rows.sum()) if study.auxiliary else 0
    return {"source": steps.fuse.auxiliary_source or "links", "rows": rows, "tests": tests}


def _check_arcs(steps: FusionSteps) -> None:
    field = {field.name: field for field in steps.fields}
    for parent, child in ((field[u], field[v]) for u, v in steps.fuse.required):
        if parent.is_number and parent.owner is not None and not child.is_number:
            raise InputError(
                f"`require {parent.name} -> {child.name}`: of numbers, only a common one can be a parent of a category",
                f"turn the arc round, or make `{parent.name}` a category with `bin`",
            )


def _check_sizes(steps: FusionSteps, counted: Counted) -> None:
    size = {variable.name: variable.size for variable in counted.study.variables}
    for names in steps.fuse.tables:
        if (cells := math.prod(size[name] for name in names)) > MAX_TABLE_CELLS:
            raise LimitError(
                f"`table {', '.join(names)}` has {cells:,} cells; the limit is {MAX_TABLE_CELLS:,}",
                "ask for fewer fields, or merge labels with `recode`",
            )
    rows = sum(counted.inputs[name]["rows"] for name in steps.fuse.impute_into)
    if (values := rows * steps.fuse.draws * len(size)) > MAX_FUSED_VALUES:
        raise LimitError(
            f"the fused file would hold {values:,} values; the limit is {MAX_FUSED_VALUES:,}",
            "ask for fewer draws",
        )


def _write_model(workspace: Workspace, part: Mapping[str, Any]) -> None:
    path = workspace.folder / "model.yaml"
    start = path.read_text(encoding="utf-8") if path.exists() else f"format: {MODEL_FORMAT}\n"
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump(
        {"fusion": part},
        Dumper=dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=200,
    )
    path.write_text(start + text, encoding="utf-8", newline="\n")


def _write_network(workspace: Workspace, model: Model, summary: dict[str, Any], native: str | None) -> None:
    from linkspec.fusion.formats import network_dot, write_network

    for name, draw in (("network.dot", network_dot), ("network.svg", network_svg)):
        (workspace.folder / name).write_text(
            draw(summary["nodes"], summary["arcs"]), encoding="utf-8", newline="\n"
        )
    if native:
        write_network(model.network, workspace.folder / native)
    summary["network_files"] = [*filter(None, [native]), "network.dot", "network.svg"]


def _plain(value: Any) -> Any:
    """As JSON holds it, without the last digits, which mean nothing."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.12g}") if isinstance(value, float) else value

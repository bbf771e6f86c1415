"""The network join, from loaded sources to files: count, learn, bound, impute, diagnose.

pgmpy takes seconds to import. It is needed only to search for a graph, and to write the files that it reads.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from linkspec.compiler.fusion import FusionSteps, fusion_sources
from linkspec.engines.base import TableFormat
from linkspec.errors import LimitError
from linkspec.fusion import diagnostics
from linkspec.fusion import saved as saved_model
from linkspec.fusion.data import Study
from linkspec.fusion.labels import Findings
from linkspec.fusion.model import Model, fit_model, imputer, reused
from linkspec.fusion.picture import network_dot, network_svg
from linkspec.fusion.structure import Knowledge, saturated
from linkspec.jobs import model_file
from linkspec.jobs.fuse_counts import Counted, count
from linkspec.jobs.fuse_outputs import table_stems, write_fused
from linkspec.jobs.fuse_results import write_correlations, write_joint_table
from linkspec.jobs.fuse_summary import auxiliary_entry, graph_entry
from linkspec.jobs.workspace import Workspace
from linkspec.limits import MAX_FUSED_VALUES, MAX_TABLE_CELLS

_PICTURES = {"network.dot": network_dot, "network.svg": network_svg}
_STRAIN = 0.02  # of a field's distribution; less can be chance in small cells


def fuse(
    workspace: Workspace, format: TableFormat, links: str | None, saved: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Write the fusion's files, and give its part of summary.json. `saved` is a parsed model.yaml."""
    steps = _steps(workspace, links)
    tables = [
        *table_stems(steps.fuse.tables),
        *["fused"] * bool(steps.fuse.impute_into),
        *["correlations"] * bool(steps.fuse.correlations),
    ]
    networks = [*_pgmpy_files(steps), *_PICTURES]
    workspace.claim("model.yaml", *networks, *(f"{stem}.{format}" for stem in tables))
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
        model = _model(steps, counted.study, saved)
        summary = {
            "sources": counted.inputs,
            "common": list(steps.fuse.common),
            "structure": steps.fuse.structure if saved is None else "saved",
            "join": steps.fuse.join,
            "pool": steps.fuse.pool,
            **_results(workspace, steps, counted, model, format, findings),
            "network_files": networks,
        }
    if workspace.out is not None:
        workspace.log("write the network")
        _write_model(workspace, saved_model.dump(model, steps.fuse.sources))
        _write_network(workspace, steps, model, summary)
    return dict(_plain(summary | {"doubts": findings.doubts, "notes": findings.notes}))


def compile_fusion(workspace: Workspace, links: str = "links") -> None:
    """Write the counting steps to `sql/`, without running them."""
    steps = _steps(workspace, links)
    for step in (steps.values(), steps.labels(), *steps.counting()):
        workspace.engine.record(step)


def _steps(workspace: Workspace, links: str | None) -> FusionSteps:
    workspace.load(fusion_sources(workspace.spec))
    return FusionSteps(workspace.spec, workspace.engine.dialect, workspace.spellings, links)


def _model(steps: FusionSteps, study: Study, saved: Mapping[str, Any] | None) -> Model:
    at, fuse, seed = {field.name: field.number for field in steps.fields}, steps.fuse, steps.spec.seed
    knowledge = Knowledge(
        *(frozenset((at[u], at[v]) for u, v in arcs) for arcs in (fuse.required, fuse.forbidden))
    )
    if saved is not None:
        return reused(study, saved_model.load(saved, study), knowledge, seed)
    if fuse.structure == "saturated":
        return fit_model(study, saturated(study, knowledge), knowledge, seed)
    from linkspec.fusion.search import learn

    return fit_model(study, learn(study, knowledge, fuse.join, seed), knowledge, seed)


def _results(
    workspace: Workspace,
    steps: FusionSteps,
    counted: Counted,
    model: Model,
    format: TableFormat,
    findings: Findings,
) -> dict[str, Any]:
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
                f"{fused['left_blank']:,} values are left blank: none that was tried satisfies `impossible`."
            )
    if model.fixed and fuse.draws > 1:
        findings.doubts.append(
            "The saved model was fitted to other files, so all draws share its parameters, "
            "and Rubin's rules would understate the variance."
        )
    if model.strain > _STRAIN:
        findings.doubts.append(
            f"The files contradict `impossible`: it moved {model.strain:.1%} of a field's distribution."
        )
    workspace.log("diagnose")
    checks = {
        "common": diagnostics.common_fields(study, findings),
        "impossible": diagnostics.broken_rules(study, findings),
        **diagnostics.survival(study, fitted, pools),
    }
    return {
        "independence_assumed": not any(coupling.terms for coupling in model.couplings),
        **graph_entry(steps, study, model),
        "auxiliary": auxiliary_entry(steps, study, model, findings),
        "tables": tables,
        "correlations": correlations,
        "fused": fused,
        "diagnostics": checks,
    }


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
    start = path.read_text(encoding="utf-8") if path.exists() else f"format: {model_file.FORMAT}\n"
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


def _pgmpy_files(steps: FusionSteps) -> list[str]:
    """pgmpy has no model of a network with both categories and numbers."""
    numbers = [field.is_number for field in steps.fields]
    return ["network.json"] if all(numbers) else [] if any(numbers) else ["network.bif"]


def _write_network(
    workspace: Workspace, steps: FusionSteps, model: Model, summary: Mapping[str, Any]
) -> None:
    for name, draw in _PICTURES.items():
        text = draw(summary["nodes"], summary["arcs"])
        (workspace.folder / name).write_text(text, encoding="utf-8", newline="\n")
    for name in _pgmpy_files(steps):
        from linkspec.fusion.formats import write_network

        write_network(model.network, workspace.folder / name)


def _plain(value: Any) -> Any:
    """As JSON holds it, without the last digits, which mean nothing."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.12g}") if isinstance(value, float) else value

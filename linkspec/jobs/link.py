"""A linkage, stage by stage: records, blocks, patterns, model, rule, decisions, clusters, files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from linkspec.compiler import decisions as steps
from linkspec.compiler.design import Design
from linkspec.compiler.records import has_truth
from linkspec.engines.base import TableFormat
from linkspec.jobs import model_file
from linkspec.jobs.block_sizes import most_candidates
from linkspec.jobs.blocking import choose_blocks
from linkspec.jobs.blocking_summary import describe_blocking
from linkspec.jobs.explain_bands import keep_bands
from linkspec.jobs.finished import MODEL_AS_USED
from linkspec.jobs.link_evaluation import evaluate
from linkspec.jobs.link_fit import fit_model
from linkspec.jobs.link_patterns import count_patterns
from linkspec.jobs.link_records import prepare_records
from linkspec.jobs.link_summary import summarise
from linkspec.jobs.workspace import Workspace
from linkspec.linkage import guard
from linkspec.linkage.arrays import distinct
from linkspec.linkage.rule import derive

TABLES = ("links", "review", "clusters", "patterns")


def link(
    workspace: Workspace,
    format: TableFormat,
    model: Mapping[str, Any] | None,
    label_files: Sequence[Path],
    report: bool,
) -> dict[str, Any]:
    """Writes the tables and model.yaml, leaves the view `links`, and returns its part of the summary.

    With `report`, that also has the `figures` that the report draws.
    """
    spec, engine = workspace.spec, workspace.engine
    saved = None
    if model is not None:
        if spec.choose or not spec.blocks:
            spec = replace(spec, blocks=model_file.saved_blocks(model, spec))
        saved = model_file.restore(model, Design(spec))
    records = prepare_records(workspace)
    labels = None
    if label_files:
        from linkspec.jobs.labels import load_labels

        labels = load_labels(workspace, records, label_files)
    choice = None
    if saved is None and (spec.choose or not spec.blocks):
        choice = choose_blocks(workspace, records, labels is not None)
        spec, design, fitted, evidence = (
            choice.design.spec,
            choice.design,
            choice.fitted,
            choice.fitted.evidence,
        )
    else:
        design = Design(spec)
        evidence = count_patterns(engine, design, records, saved is None, labels is not None)
        fitted = fit_model(workspace, design, records, evidence, saved, labels is not None)
    fit, graph, ledger, candidates = fitted.fit, fitted.graph, fitted.ledger, fitted.candidates
    rule = derive(ledger, fit.doubt, evidence.pairs, spec.bounds, spec.choose.method if spec.choose else 1)

    codes = [
        np.union1d(states.codes, distinct(evidence.candidates.codes[:, c]))
        for c, states in enumerate(fit.model.states)
    ]
    engine.run(steps.weights_step(engine.dialect, design, fit.model, codes))
    if not graph.shape.plain:
        graph.store_rivals(rule)
    blocks = [*(block.name for block in design.blocks), *["label"] * (labels is not None)]
    engine.run(steps.decisions_step(engine.dialect, design, rule, not graph.shape.plain, blocks))
    workspace.log("cluster the records")
    clusters = graph.store_clusters(rule, fitted.typical)
    engine.run(steps.clusters_step(engine.dialect, design))
    workspace.log("write the tables")
    for table in TABLES:
        workspace.export(table, table, format)
    keep_bands(workspace, sum(records.counts))

    doubts = (
        guard.doubts(fit.model, evidence, candidates, fitted.lost, saved is None) if fit.doubt.noise else []
    )
    if saved:
        doubts += [f"When the model was fitted: {doubt}" for doubt in saved.doubts]
    elif not fit.converged and not doubts:
        doubts.append(
            f"The fit did not converge in {fit.iterations} iterations, so its estimates were still moving. "
            "Add fields or blocks, or give priors for m."
        )
    counts = dict(zip(records.pairing.sources, records.counts, strict=True))
    content = model_file.document(design, fit, counts, graph.scarcity, rule, doubts)
    if model is not None:
        model_file.write(workspace.folder / MODEL_AS_USED, content)
        content = dict(model)
    model_file.write(workspace.folder / "model.yaml", {key: content[key] for key in ("format", "linkage")})

    summary = summarise(workspace, design, records, fitted, rule, clusters)
    summary["doubts"] = doubts
    summary["fit"]["reused"] = saved is not None
    workspace.log("weigh up the blocks")
    summary["blocking"] = describe_blocking(workspace.spec, design, records, fitted, rule, choice)
    workspace.log("sum up")
    if labels:
        summary["labels"] = labels.summary(engine, len(design.blocks))
    if has_truth(spec):
        summary["evaluation"] = evaluate(engine, design, fitted, rule, most_candidates(spec, records))
    if report:
        from linkspec.jobs.report_figures import linkage_figures

        summary["figures"] = linkage_figures(workspace, design, records, fitted, rule)
    return summary

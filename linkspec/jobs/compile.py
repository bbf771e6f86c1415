"""The SQL of a spec, written for audit and not run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from linkspec.compiler import decisions, records
from linkspec.compiler.design import Design
from linkspec.errors import LinkspecError
from linkspec.jobs import model_file
from linkspec.jobs.link_patterns import comparing_steps
from linkspec.jobs.link_records import copy_references, count_records
from linkspec.jobs.workspace import Workspace

_LISTED_STATES = 512


@dataclass(frozen=True)
class Compiled:
    """`steps` has the text of each file of `sql/`; `pending` says what could not be written, and why."""

    steps: dict[str, str]
    pending: list[str]


def compile_job(workspace: Workspace, model: Path | None) -> Compiled:
    """The sources are read, since the SQL depends on how they spell dates and numbers. No pair is made."""
    spec = workspace.spec
    if not spec.linked_sources and not spec.fuse:
        raise LinkspecError(f"{spec.name} has no `link`, `dedupe` or `fuse`, so there is nothing to compile")
    pending = _linkage(workspace, model) if spec.linked_sources else []
    if spec.fuse:
        from linkspec.jobs.fuse import compile_fusion

        compile_fusion(workspace)
    steps = {
        path.name: path.read_text(encoding="utf-8") for path in sorted((workspace.folder / "sql").iterdir())
    }
    workspace.publish()
    return Compiled(steps, pending)


def _linkage(workspace: Workspace, model: Path | None) -> list[str]:
    spec, engine, dialect = workspace.spec, workspace.engine, workspace.engine.dialect
    content = None if model is None else model_file.read(model)
    if content and (spec.choose or not spec.blocks):
        spec = replace(spec, blocks=model_file.saved_blocks(content, spec))
    design = Design(spec)
    saved = content and model_file.restore(content, design)

    counts, _ = count_records(workspace)
    copy_references(workspace)
    engine.record(records.records_step(dialect, spec))
    if not spec.blocks:
        return [
            "The steps from the keys on need a fitted --model, "
            "which holds the blocks that a run searches for."
        ]
    for step in (
        records.keys_step(dialect, design),
        *comparing_steps(dialect, design, counts, training=not saved),
    ):
        engine.record(step)
    if not saved:
        return ["The steps that weigh patterns and decide pairs need a fitted --model."]

    fitted = saved.fit.model
    codes = [
        np.arange(s.component.radix) if s.component.radix <= _LISTED_STATES else s.codes
        for s in fitted.states
    ]
    engine.record(decisions.weights_step(dialect, design, fitted, codes))
    rivals = design.pairing.constrained or bool(spec.accepts)
    engine.record(
        decisions.decisions_step(dialect, design, saved.rule, rivals, [block.name for block in design.blocks])
    )
    pending = ["The cuts are those of the model's own run; a new run derives them again from the bounds."]
    return pending + [f"The last step reads {decisions.RIVALS_PATH}, which only a run can write."] * rivals

"""The tables and correlations that a `fuse` asks for: their files, and their entries in the summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from linkspec.engines.base import TableFormat
from linkspec.fusion.correlation import correlation
from linkspec.fusion.data import Study
from linkspec.fusion.model import Model
from linkspec.fusion.network import ancestors
from linkspec.fusion.tables import JointTable, joint_table, width_given
from linkspec.jobs.fuse_outputs import Heading, write_table
from linkspec.jobs.workspace import Workspace

_SUMMARY_CELLS = 400  # a larger table is only in its file
_DECIMALS = 14


def write_joint_table(
    workspace: Workspace,
    study: Study,
    model: Model,
    at: Sequence[int],
    stem: str,
    format: TableFormat,
    seed: int,
) -> dict[str, Any]:
    table, variables = joint_table(study, model, at, seed), [study.variables[v] for v in at]
    values = {
        part.name: getattr(table, part.name).ravel().round(_DECIMALS) + 0.0 for part in fields(JointTable)
    }
    headings = [Heading(variable.name, variable.labels, of_field=True) for variable in variables]
    codes = [axis.ravel() for axis in np.indices(study.shape(at), dtype=np.int16)]
    write_table(workspace, stem, format, [*headings, *map(Heading, values)], [*codes, *values.values()])
    width = table.upper - table.lower
    entry = {
        "fields": [variable.name for variable in variables],
        "file": f"{stem}.{format}",
        "labels": [list(variable.labels) for variable in variables],
        "cells": width.size,
        **_basis(study, model, at),
        "mean_width": width.mean(),
        "largest_width": width.max(),
        "mean_width_95": (table.upper_95 - table.lower_95).mean(),
    }
    if entry["spans_files"] and not set(at) & set(study.common):
        entry |= _narrowing(
            study, width_given(study, at, ()), [width_given(study, at, [v]) for v in study.common]
        )
    if width.size <= _SUMMARY_CELLS:
        entry["values"] = {name: column.tolist() for name, column in values.items()}
    return entry


def write_correlations(
    workspace: Workspace, study: Study, model: Model, pairs: Sequence[Sequence[int]], format: TableFormat
) -> list[dict[str, Any]]:
    entries = []
    for first, second in pairs:
        basis = _basis(study, model, (first, second))
        found = correlation(study, first, second, study.common, related=not basis["independence_assumed"])
        entry = {
            "first": study.variables[first].name,
            "second": study.variables[second].name,
            **asdict(found),
            **basis,
        }
        if basis["spans_files"]:
            alone = [correlation(study, first, second, [v]) for v in study.common]
            entry |= _narrowing(study, 2.0, [one.upper - one.lower for one in alone])
        entries.append(entry)
    if entries:
        names = [np.array([entry[name] for entry in entries]) for name in ("first", "second")]
        numbers = [
            np.array([entry[name] for entry in entries]).round(_DECIMALS)
            for name in ("correlation", "lower", "upper")
        ]
        headings = [Heading(name) for name in ("first", "second", "correlation", "lower", "upper")]
        write_table(workspace, "correlations", format, headings, [*names, *numbers])
    return entries


def _basis(study: Study, model: Model, at: Sequence[int]) -> dict[str, bool]:
    """Whether the result needs more than one file, and if so whether only independence joins them."""
    owner = [variable.owner for variable in study.variables]
    above = {v: {owner[u] for u in ancestors(model.network.parents, [v])} - {None} for v in at}
    crossing = [
        (u, v) for u in at for v in at if u < v and None not in (owner[u], owner[v]) and owner[u] != owner[v]
    ]
    informed = study.auxiliary is not None and all(above[u] & above[v] for u, v in crossing)
    return {"spans_files": bool(crossing), "independence_assumed": bool(crossing) and not informed}


def _narrowing(study: Study, ignoring: float, alone: Sequence[float]) -> dict[str, Any]:
    """The width of the bounds with no common field, and with each one alone, narrowest first."""
    ranked = sorted(zip(alone, study.common, strict=True))
    return {
        "width_ignoring_common": ignoring,
        "narrowing": [{"field": study.variables[v].name, "width": width} for width, v in ranked],
    }

"""Write the tables of a fusion through the engine: the fused file batch by batch, the others whole."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkspec.compiler.fusion import FusionSteps
from linkspec.engines.base import Engine, TableFormat
from linkspec.fusion.data import MISSING
from linkspec.fusion.impute import Imputer
from linkspec.jobs.fuse_counts import Coding
from linkspec.jobs.workspace import Workspace

BATCH_ROWS = 100_000
_STAGING = "fusion_parts"
_STEM_BYTES = 120


@dataclass(frozen=True)
class Heading:
    """A column. One with `labels` is stored as codes."""

    heading: str
    labels: Sequence[str] = ()
    kind: str = ""
    of_field: bool = False


def write_table(
    engine: Engine,
    stem: str,
    format: TableFormat,
    columns: Sequence[Heading],
    parts: Iterable[Sequence[NDArray[Any]]],
) -> None:
    for number, part in enumerate(parts):
        engine.store(
            f"{_STAGING}/{number:09d}.parquet", {f"column_{at}": values for at, values in enumerate(part)}
        )
    engine.execute(
        engine.dialect.render("fusion/output", columns=_distinct(columns), path=f"{_STAGING}/*.parquet")
    )
    engine.export("fusion_output", stem, format)
    shutil.rmtree(engine.folder / _STAGING)


def write_fused(
    workspace: Workspace,
    steps: FusionSteps,
    coding: Coding,
    imputer_for: Callable[[int], Imputer],
    format: TableFormat,
) -> dict[str, Any]:
    """One complete file after another, a draw each. Gives the summary's entry."""
    engine, fuse = workspace.engine, steps.fuse
    drawn = dict.fromkeys(coding.names, 0)
    totals = {"rows": 0, "left_blank": 0}

    def parts() -> Iterator[list[NDArray[Any]]]:
        for draw in range(fuse.draws):
            imputer = imputer_for(draw)
            for name in fuse.impute_into:
                source, table = fuse.sources.index(name), steps.records_table(name)
                for first in range(1, workspace.inputs[name]["rows"] + 1, BATCH_ROWS):
                    last = first + BATCH_ROWS - 1
                    batch = engine.fetch(
                        engine.dialect.render("fusion/batch", table=table, first=first, last=last)
                    )
                    records = coding.records(source, batch)
                    if not len(records):
                        continue
                    filled = imputer.fill(records.stream(draw))
                    totals["rows"] += len(filled)
                    for v, field in enumerate(coding.names):
                        drawn[field] += int((records.codes[v] == MISSING).sum())
                        totals["left_blank"] += int((filled.codes[v] == MISSING).sum())
                    labels = [
                        np.full(len(filled), source),
                        batch["linkspec_id"],
                        np.full(len(filled), draw + 1),
                    ]
                    yield [*labels, *(filled.values.get(v, codes) for v, codes in filled.codes.items())]

    columns = [Heading("source", fuse.sources), Heading("id"), Heading("draw")]
    for field, variable in zip(steps.fields, coding.variables, strict=True):
        kind = "whole" if field.kind == "number" and field.number in coding.whole else field.kind
        columns.append(Heading(field.name, variable.labels, kind, of_field=True))
    write_table(engine, "fused", format, columns, parts())
    imputed = {field: total // fuse.draws for field, total in drawn.items()}
    return {
        "file": f"fused.{format}",
        "into": list(fuse.impute_into),
        "draws": fuse.draws,
        **totals,
        "imputed": imputed,
    }


def table_stems(tables: Sequence[Sequence[str]]) -> list[str]:
    """`tables/F-G`, with anything in a name that a file system or a glob would act on made plain."""
    stems: list[str] = []
    for fields in tables:
        plain = re.sub(r"[^\w .+-]|^[. -]|[. ]$", "_", "-".join(fields))
        stem = base = plain.encode()[:_STEM_BYTES].decode(errors="ignore")
        while stem.casefold() in map(str.casefold, stems):
            stem = f"{base}_{len(stems) + 1}" if stem == base else f"{stem}_"
        stems.append(stem)
    return [f"tables/{stem}" for stem in stems]


def _distinct(columns: Sequence[Heading]) -> list[Heading]:
    """A field that shares its name with one of the fixed columns gets an underscore after it."""
    fixed = {column.heading for column in columns if not column.of_field}
    taken = {column.heading.casefold() for column in columns}
    renamed = []
    for column in columns:
        heading = column.heading
        if column.of_field and heading.casefold() in fixed:
            while heading.casefold() in taken:
                heading += "_"
        renamed.append(replace(column, heading=heading))
    return renamed

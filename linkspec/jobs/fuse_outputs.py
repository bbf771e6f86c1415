"""Write the tables of a fusion through the engine: the fused file batch by batch, the others whole."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from linkspec.compiler.fusion import FusionSteps
from linkspec.engines.base import Engine, TableFormat, as_rows
from linkspec.fusion.coding import Coding, Filler
from linkspec.fusion.impute import Imputer
from linkspec.jobs.workspace import Workspace

_OUTPUT = "fusion_output"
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
    workspace: Workspace,
    stem: str,
    format: TableFormat,
    columns: Sequence[Heading],
    arrays: Sequence[NDArray[Any]],
) -> None:
    stored = {f"column_{at}": values for at, values in enumerate(arrays)}
    workspace.engine.store(f"{_STAGING}/whole/table.parquet", stored)
    with _staged(workspace.engine, _distinct(columns)):
        workspace.export(_OUTPUT, stem, format)


def write_fused(
    workspace: Workspace,
    steps: FusionSteps,
    coding: Coding,
    imputer_for: Callable[[int], Imputer],
    format: TableFormat,
) -> dict[str, Any]:
    """One complete file after another, a draw each. Gives the summary's entry."""
    engine, fuse = workspace.engine, steps.fuse
    for draw in range(fuse.draws):
        imputer = imputer_for(draw)
        for at, name in enumerate(fuse.impute_into):
            engine.map_batches(
                engine.dialect.render("fusion/recipients", table=steps.records_table(name)),
                Filler(coding, imputer, fuse.sources.index(name), draw),
                f"{_STAGING}/{draw:06d}_{at:03d}",
            )
    columns = [Heading("source", fuse.sources), Heading("id"), Heading("draw")]
    for field, variable in zip(steps.fields, coding.variables, strict=True):
        kind = "whole" if field.kind == "number" and field.number in coding.whole else field.kind
        columns.append(Heading(field.name, variable.labels, kind, of_field=True))
    columns, blanks = _distinct(columns), 0
    with _staged(engine, columns):
        workspace.export(_OUTPUT, "fused", format)
        if fuse.impossible:
            blanks = int(_one_row(engine, "fusion/blanks", columns=columns)["blanks"])
    present = [
        _one_row(engine, "fusion/present", table=steps.records_table(name), fields=steps.record_fields(name))
        for name in fuse.impute_into
    ]
    rows = sum(counts["records"] for counts in present)
    return {
        "file": f"fused.{format}",
        "into": list(fuse.impute_into),
        "draws": fuse.draws,
        "rows": rows * fuse.draws,
        "left_blank": blanks,
        "imputed": {
            field.name: rows - sum(int(counts.get(f"present_{field.number}", 0)) for counts in present)
            for field in steps.fields
        },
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


@contextmanager
def _staged(engine: Engine, columns: Sequence[Heading]) -> Iterator[None]:
    """Within the block, a view shows the staged files with their headings and labels."""
    engine.execute(engine.dialect.render("fusion/output", columns=columns, path=f"{_STAGING}/*/*.parquet"))
    yield
    shutil.rmtree(engine.folder / _STAGING)


def _one_row(engine: Engine, template: str, **values: Any) -> dict[str, Any]:
    return as_rows(engine.fetch(engine.dialect.render(template, **values)))[0]

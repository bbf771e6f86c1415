"""The step that reads a source into `raw_<source>`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from linkspec.compiler.steps import Dialect, Step
from linkspec.errors import InputError
from linkspec.language.expressions import columns_in
from linkspec.language.spec import Spec
from linkspec.sources.parts import Scan


def raw_table(source: str) -> str:
    return f"raw_{source}"


def is_held(scans: Sequence[Scan]) -> bool:
    """Whether `raw_<source>` shows a table in memory, `held_<source>`, and not the files themselves."""
    return not all(scan.is_quick for scan in scans)


def file_stem(spec: Spec, source: str) -> str:
    """The source's name where it is safe in a file's name on any system, and else its number."""
    is_safe = re.fullmatch(r"[A-Za-z]\w{0,59}", source, re.ASCII)
    return source if is_safe else str(list(spec.sources).index(source) + 1)


def used_columns(spec: Spec, name: str) -> tuple[str, ...]:
    """Every column of the source that the spec uses, but for one that serves only as its id."""
    source = spec.sources[name]
    values = [field.values.get(name) for field in spec.fields.values()]
    named = [source.weight, source.strata, source.cluster]
    for value in (*values, source.truth, source.where):
        named += columns_in(value) if value else ()
    columns = tuple(dict.fromkeys(column for column in named if column is not None))
    # SQL does not tell names apart by their case.
    seen = {"linkspec_row": "linkspec_row", "linkspec_id": "linkspec_id"}
    for column in (*columns, *([source.id] if source.id and source.id not in columns else [])):
        if column.lower() in seen:
            raise InputError(
                f"the column `{column}` of source `{name}` cannot be told from `{seen[column.lower()]}`",
                "rename it in the file",
            )
        seen[column.lower()] = column
    return columns


def read_columns(spec: Spec, name: str) -> tuple[str, ...]:
    id = spec.sources[name].id
    return tuple(dict.fromkeys((*([id] if id else []), *used_columns(spec, name))))


def copy_step(dialect: Dialect, spec: Spec, name: str, path: str) -> Step:
    """Reads the copy that another engine made of `raw_<source>`."""
    location = spec.sources[name].location
    step = dialect.step(
        "load/copy", f"read source {name}", location=location, table=raw_table(name), path=path
    )
    return replace(step, name=f"read_{file_stem(spec, name)}")


def load_step(
    dialect: Dialect, spec: Spec, name: str, scans: Sequence[Scan], only: Sequence[str] | None = None
) -> Step:
    source = spec.sources[name]
    if scans[0].format == "spark" and scans[0].paths and not source.id:
        raise InputError(
            f"source `{name}` is a Spark table, which keeps no order, so its records cannot be numbered",
            "name the column that identifies them, as in `id person_id`",
        )
    step = dialect.step(
        f"load/{dialect.name}",
        f"read source {name}",
        location=source.location,
        table=raw_table(name),
        id=source.id,
        read=read_columns(spec, name),
        columns=used_columns(spec, name),
        scans=scans,
        held=f"held_{name}" if only is not None or is_held(scans) else None,
        untidy=not all(scan.is_tidy(column) for scan in scans for column in scan.names),
        only=only,
        has_lists=any(type.endswith("]") for scan in scans for type in scan.types.values()),
        types={type.partition("[")[0] for scan in scans for type in scan.types.values()},
    )
    return replace(step, name=f"read_{file_stem(spec, name)}")

"""From sources to cleaned, encoded records, and what their counts say."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkspec.catalogue.nicknames import NICKNAMES
from linkspec.compiler import records as steps
from linkspec.errors import InputError
from linkspec.jobs.workspace import Workspace
from linkspec.linkage.evidence import Totals
from linkspec.linkage.layout import MISSING, Component
from linkspec.linkage.pairing import Pairing


@dataclass(frozen=True)
class Records:
    """Describes the table `records`."""

    pairing: Pairing
    counts: tuple[int, ...]  # in each source
    bands: dict[str, list[dict[str, Any]]]  # each field's rows of `band_counts`
    unreadable: dict[str, tuple[int, ...]]

    @property
    def pairs(self) -> int:
        return sum(self.pairing.pairs(self.counts))

    def present(self, field: str) -> list[int]:
        return [sum(row[f"in_{s}"] for row in self.bands[field]) for s in range(len(self.counts))]

    def totals(self, component: Component) -> Totals:
        rows: list[tuple[int, int, float, float]]
        if component.role == "sources":
            pairs = self.pairing.pairs(self.counts)
            rows = [(MISSING, 0, 0, 1), *((level, 0, count, 1) for level, count in enumerate(pairs, 1))]
        else:
            rows = [(MISSING, 0, self.pairs - sum(self.pairing.pairs(self.present(component.name))), 1)]
        if component.exact:
            bands = [(1, row["band"], row["pairs"], row["repeats"]) for row in self.bands[component.name]]
            whole = (1, 0, sum(band[2] for band in bands), 1.0)
            rows += bands if component.levels[1].bands > 1 else [whole]
        level, band, count, records = zip(*rows, strict=True)
        return Totals(np.array(level), np.array(band), np.array(count, float), np.array(records, float))


def count_records(workspace: Workspace) -> tuple[tuple[int, ...], dict[str, tuple[int, ...]]]:
    """Loads the sources. Returns the records in each, and for each field how many cannot be read."""
    spec, engine = workspace.spec, workspace.engine
    workspace.load(spec.linked_sources)
    engine.run(steps.fields_step(engine.dialect, spec, workspace.spellings))
    by_source = {row["source"]: row for row in engine.rows("source_counts")}

    def column(name: str) -> tuple[int, ...]:
        return tuple(int(by_source.get(s, {}).get(name, 0)) for s in range(len(spec.linked_sources)))

    unreadable = {name: column(f"unreadable_{name}") for name in steps.linked_fields(spec)}
    for name, counts in unreadable.items():
        _check_readable(workspace, name, counts, column(f"readable_{name}"))
    return column("records"), unreadable


def prepare_records(workspace: Workspace) -> Records:
    spec, engine = workspace.spec, workspace.engine
    counts, unreadable = count_records(workspace)
    copy_references(workspace)
    engine.run(steps.records_step(engine.dialect, spec))
    bands = engine.rows("band_counts", "band")
    by_field = {name: [row for row in bands if row["field"] == name] for name in unreadable}
    return Records(Pairing.of(spec), counts, by_field, unreadable)


def copy_references(workspace: Workspace) -> None:
    if steps.uses_nicknames(workspace.spec):
        (workspace.folder / steps.NICKNAMES_PATH).parent.mkdir(exist_ok=True)
        shutil.copyfile(NICKNAMES, workspace.folder / steps.NICKNAMES_PATH)


def _check_readable(
    workspace: Workspace, name: str, unreadable: Sequence[int], readable: Sequence[int]
) -> None:
    spec = workspace.spec
    field = spec.fields[name]
    for source, bad, good in zip(spec.linked_sources, unreadable, readable, strict=True):
        if bad > good:
            raise InputError(
                f"{bad:,} of the {bad + good:,} values of `{name}` in source `{source}` cannot be read "
                f"as a {field.type} ({spec.name}, line {field.line})",
                "check the column and its format; name any placeholders on the source's line, "
                'as in `missing "unknown"`',
            )

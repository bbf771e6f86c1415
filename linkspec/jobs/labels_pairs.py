"""From the ids in a labels file, as a spreadsheet may have left them, to pairs of records."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from linkspec.compiler.review import WANTED_PATH
from linkspec.engines.base import as_rows
from linkspec.errors import InputError
from linkspec.jobs.labels_file import Given, Names, pair_check
from linkspec.jobs.workspace import Workspace
from linkspec.linkage.pairing import Pairing
from linkspec.output.csv_text import as_written
from linkspec.sources.parts import printable

Pair = tuple[int, int]

_WHOLE_NUMBER = re.compile(r"[1-9][0-9]*|0")


class _Holder(NamedTuple):
    rec: int
    source: int
    id: str


class PairFinder:
    def __init__(self, workspace: Workspace, pairing: Pairing, given: Sequence[Given]) -> None:
        self._workspace, self._pairing = workspace, pairing
        engine = workspace.engine
        ids = {form.lstrip("0") for row in given for id in row.names[1::2] for form in (id, as_written(id))}
        engine.store(WANTED_PATH, {"id": np.array(sorted(ids), object)})
        found = as_rows(engine.fetch(engine.dialect.render("review/label_holders", path=WANTED_PATH)))
        (workspace.folder / WANTED_PATH).unlink()
        self._holders: dict[str, list[_Holder]] = defaultdict(list)
        for record in found:
            self._holders[record["id"].lstrip("0")].append(_Holder(**record))

    def find(self, row: Given) -> Pair | str:
        """The row's pair, or the name of the problem that it has none."""
        readings = list(product(self._holding(*row.names[:2]), self._holding(*row.names[2:])))
        if row.check:
            readings = [(a, b) for a, b in readings if self._fits(row, self._names(a, b))]
            if not readings and row.label is not None:
                self._refuse_if_altered(row)
        if not readings:
            return "unknown_id"
        readings = [(a, b) for a, b in readings if self._pairing.has_pair(a.source, b.source) and a != b]
        if not readings:
            return "out_of_scope"

        def fit(reading: tuple[_Holder, _Holder]) -> tuple[bool, int]:
            a, b = reading
            return a.source <= b.source, (a.id == row.names[1]) + (b.id == row.names[3])

        best = max(map(fit, readings))
        pairs = {(min(a.rec, b.rec), max(a.rec, b.rec)) for a, b in readings if fit((a, b)) == best}
        if len(pairs) > 1 and row.label is not None:
            raise InputError(
                f"the ids in {row.where} fit {len(pairs)} pairs of records",
                "add the columns `left_source` and `right_source`, and write each id with any leading zeros",
            )
        return min(pairs)

    def _holding(self, source: str, id: str) -> list[_Holder]:
        """A spreadsheet drops leading zeros, and keeps the apostrophe that guards a formula."""
        return [
            holder
            for form in dict.fromkeys((id, as_written(id)))
            for holder in self._holders.get(form.lstrip("0"), ())
            if source in ("", self._pairing.sources[holder.source])
            and (holder.id == form or _WHOLE_NUMBER.fullmatch(form))
        ]

    def _names(self, a: _Holder, b: _Holder) -> Names:
        return self._pairing.sources[a.source], a.id, self._pairing.sources[b.source], b.id

    def _fits(self, row: Given, names: Names) -> bool:
        return pair_check(self._workspace.spec, self._workspace.inputs, names) == row.check

    def _refuse_if_altered(self, row: Given) -> None:
        """If the check fits the ids as they stand, a record has merely left its source."""
        left, left_id, right, right_id = row.names
        sources = self._pairing.sources
        lefts, rights = ([source] if source else sources for source in (left, right))
        for names in product(lefts, _earlier_forms(left_id), rights, _earlier_forms(right_id)):
            if self._fits(row, names):
                return
        numbered = [name for name in (*lefts, *rights) if self._workspace.spec.sources[name].id is None]
        ids = f"`{printable(left_id)}` and `{printable(right_id)}`"
        if numbered:
            raise InputError(
                f"{ids} in {row.where} are row numbers of another version of source `{numbered[0]}`, "
                "or have been altered",
                "if no row of that source has moved, delete the column `check`; "
                "give the source an `id`, so that labels outlast changes to it",
            )
        raise InputError(
            f"the ids in {row.where}, {ids}, are not those that were labelled: they do not fit its `check`",
            "a spreadsheet rounds long ids and takes some for dates, so use the file as the page saved it, "
            "or `linkspec review --workbook`; if you changed these ids yourself, empty the row's `check`",
        )


def _earlier_forms(id: str) -> list[str]:
    """What an id may have been before a spreadsheet opened it."""
    zeros = range(1, 16) if _WHOLE_NUMBER.fullmatch(id) else ()
    return [*dict.fromkeys((id, as_written(id))), *("0" * count + id for count in zeros)]

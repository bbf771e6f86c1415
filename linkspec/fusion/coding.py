"""From SQL's coded rows to records, and from a batch of those rows to its part of the fused file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from linkspec.fusion.data import MISSING, Ints, Variable
from linkspec.fusion.impute import Imputer, Records, mixed


@dataclass(frozen=True)
class Coding:
    """From SQL's codes to the variables' own. Each lookup ends in an entry for -1."""

    variables: tuple[Variable, ...]
    lookups: tuple[Ints, ...]
    whole: frozenset[int]  # the numbers that never have a fraction
    seed: int

    def records(self, source: int, columns: Mapping[str, NDArray[Any]]) -> Records:
        """Rows of a `fusion_records_` or `fusion_linked_` table, with every field that they lack missing."""
        keys = mixed(np.asarray(columns["linkspec_key"]).astype(np.uint64), self.seed, source)
        codes, values = {}, {}
        for v, variable in enumerate(self.variables):
            if variable.is_number:
                column = columns.get(f"linkspec_value_{v}", np.full(len(keys), np.nan))
                values[v] = np.ma.filled(column, np.nan)
                codes[v] = variable.classes(values[v])
            else:
                codes[v] = self.lookups[v][columns.get(variable.name, np.full(len(keys), MISSING))]
        return Records(keys, codes, values)


@dataclass(frozen=True)
class Filler:
    """One draw into one source. It pickles, and a row's values do not depend on the rest of its batch."""

    coding: Coding
    imputer: Imputer
    source: int
    draw: int

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`column_0` and on: the source's number, the id, the draw, then each field's code or value."""
        columns = {
            name: batch[name].to_numpy(zero_copy_only=False)
            for name in batch.schema.names
            if name != "linkspec_id"
        }
        filled = self.imputer.fill(self.coding.records(self.source, columns).stream(self.draw))
        arrays = [
            np.full(len(filled), self.source, dtype=np.int16),
            batch["linkspec_id"],
            np.full(len(filled), self.draw + 1, dtype=np.int32),
            *(
                pa.array(filled.values.get(v, codes), mask=codes == MISSING)
                for v, codes in filled.codes.items()
            ),
        ]
        return pa.record_batch(arrays, names=[f"column_{at}" for at in range(len(arrays))])

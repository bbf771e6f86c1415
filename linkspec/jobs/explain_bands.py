"""Each record's frequency bands, kept so that `explain` need not clean and count every value again."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from linkspec.errors import InputError
from linkspec.linkage.arrays import Ints

if TYPE_CHECKING:
    from linkspec.jobs.workspace import Workspace
    from linkspec.language.spec import Spec

BANDS_PATH = "fitted/bands.npy"
_BITS, _PER_WORD = 4, 7
_AT_ONCE = 2_000_000  # records, so that Spark's driver never holds them all


def _fields(spec: Spec) -> list[str]:
    return [comparison.field for comparison in spec.comparisons]


def keep_bands(workspace: Workspace, records: int) -> None:
    """A row per record, in the order of `records`' numbers; four bits per compared field."""
    if workspace.out is None:
        return
    engine, fields = workspace.engine, _fields(workspace.spec)
    words = [fields[start : start + _PER_WORD] for start in range(0, len(fields), _PER_WORD)]
    (workspace.folder / BANDS_PATH).parent.mkdir(exist_ok=True)
    with (workspace.folder / BANDS_PATH).open("wb") as file:
        header = {"descr": "<i4", "fortran_order": False, "shape": (records, len(words))}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, records, _AT_ONCE):
            end = min(start + _AT_ONCE, records)
            query = engine.dialect.render("review/bands", words=words, radix=1 << _BITS, start=start, end=end)
            columns = engine.fetch(query)
            place, packed = columns.pop("rec") - start, np.empty((end - start, len(words)), "<i4")
            for number, word in enumerate(columns.values()):
                packed[place, number] = word
            file.write(packed.data)


def read_bands(path: Path, spec: Spec, recs: Ints) -> dict[str, Ints]:
    """By field, the bands of the records with these numbers."""
    try:
        words = np.load(path, mmap_mode="r")[recs]
        return {
            name: (words[:, number // _PER_WORD] >> _BITS * (number % _PER_WORD) & (1 << _BITS) - 1).astype(
                "i1"
            )
            for number, name in enumerate(_fields(spec))
        }
    except (ValueError, IndexError, EOFError):
        raise InputError(f"{path} is damaged", "run the spec again") from None

"""SAS, SPSS and Stata files. A value with a label reads as its label; a user-missing value is missing."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linkspec.sources.arrow import Cells, CopiedPart
from linkspec.sources.parts import optional

READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
}


class Survey(CopiedPart):
    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path, self.label = path, label
        self._reader = getattr(optional("pyreadstat", "survey", label), READERS[path.suffix.lower()])
        self._options = {"encoding": encoding} if encoding and path.suffix.lower() != ".por" else {}
        _, about = self._read(metadataonly=True)
        self.header = about.column_names
        self._labels = about.variable_value_labels

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        names = [self.header[place] for place in places]
        data, _ = self._read(usecols=names)
        return [self._labelled(name, list(data[name])) for name in names]

    def _labelled(self, name: str, cells: list[Any]) -> list[Any]:
        labels = self._labels.get(name)
        return [labels.get(cell) or cell for cell in cells] if labels else cells

    def _read(self, **options: Any) -> Any:
        return self._reader(str(self.path), output_format="dict", **self._options, **options)

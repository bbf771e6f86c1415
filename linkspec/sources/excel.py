"""A sheet of an Excel or OpenDocument workbook."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from linkspec.errors import InputError
from linkspec.sources.arrow import Cells, CopiedPart, cell_text
from linkspec.sources.parts import HEADER_ROWS, choose, header_row, optional


class Sheet(CopiedPart):
    edited = True

    def __init__(self, path: Path, label: str, sheet: str | None) -> None:
        calamine = optional("python_calamine", "excel", label)
        self.label = label
        with (
            path.open("rb") as file,
            calamine.CalamineWorkbook.from_filelike(file) as book,
        ):
            get_sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                shown = calamine.SheetVisibleEnum.Visible
                names = [about.name for about in book.sheets_metadata if about.visible == shown]
                sheets = {name: found for name in names if (found := get_sheet(name)).height}
                # A sheet of notes has one column.
                tables = [name for name, found in sheets.items() if found.width > 1] or list(sheets)
                chosen = sheets[choose("sheet", None, tables, label)]
            else:
                chosen = get_sheet(choose("sheet", sheet, book.sheet_names, label))
            rows = chosen.to_python()
        top = [[cell_text(cell) or "" for cell in row] for row in rows[:HEADER_ROWS]]
        place = header_row(top)
        if place is None:
            raise InputError(f"sheet `{chosen.name}` of {label} is empty: it has not even a header")
        self.header = top[place]
        self._rows = rows[place + 1 :]

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        rows = [row for row in self._rows if str(row[0]).strip() or "".join(map(str, row)).strip()]
        self.empty_rows = len(self._rows) - len(rows)
        return [[None if row[place] == "" else row[place] for row in rows] for place in places]

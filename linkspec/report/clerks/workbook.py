"""The clerk's workbook: a row for each pair. Every cell is written as text, so none can be a formula."""

from __future__ import annotations

import datetime
import io
from functools import cache
from typing import Any

from linkspec.errors import LinkspecError
from linkspec.jobs.labels_file import PAIR_COLUMNS, WORDS
from linkspec.report.clerks.batch import Batch
from linkspec.report.clerks.marks import mark

_HELP = (
    "Each row of the sheet Pairs has two records, side by side. Do they match?",
    "In the column label, choose or type match, non-match or unsure; m and n will do. A note is optional.",
    "Yellow values are similar, with their differences underlined. Red ones differ, and grey are missing.",
    "Work from the top. You may stop, and leave the rest blank. Please delete no rows or columns.",
    "Save the workbook, and hand it in as it is.",
)
_FILLS = {"same": None, "similar": "#FFF3CF", "different": "#FCE3DE", "missing": "#EEF1F5"}
_LABEL_FILLS = ("#C9EBD5", "#F8CFC7", "#FCE7B0")
_WIDEST, _MOST_CHARACTERS = 32, 32_000
_FIRST_FIELD = 2  # after the label and the note


def review_workbook(batch: Batch) -> bytes:
    file = io.BytesIO()
    try:
        import xlsxwriter
    except ImportError:
        problem = "a workbook needs a package that is not installed"
        raise LinkspecError(problem, 'pip install "linkspec[excel]"') from None
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # Equal inputs give equal bytes.
        _pairs_sheet(book, batch)
        sheet = book.add_worksheet("How to")
        sheet.set_column(0, 0, 110)
        sheet.write_column(0, 0, _HELP)
    return file.getvalue()


def _pairs_sheet(book: Any, batch: Batch) -> None:
    sheet, items = book.add_worksheet("Pairs"), batch.items

    @cache
    def style(fill: str | None = None, edge: bool = False, **more: Any) -> Any:
        plain = {
            "num_format": "@",
            "valign": "top",
            "text_wrap": True,
            "bottom": 1,
            "border_color": "#C5CCD6",
        }
        return book.add_format(plain | {"left": int(edge)} | ({"bg_color": fill} if fill else {}) | more)

    sources = {item.names[::2] for item in items}
    sides = min(sources) if len(sources) == 1 and len({name.lower() for name in min(sources)}) == 2 else None
    fields = [f"{field} ({side})" for field in batch.fields for side in sides or ("left", "right")]
    header = ["label", "note", *fields, *PAIR_COLUMNS, *batch.carried]
    for column, heading in enumerate(header):
        sheet.write_string(0, column, heading, style("#1C2430", bold=True, font_color="#FFFFFF"))

    marks, differing = cache(mark), book.add_format({"bold": True, "underline": 1, "font_color": "#A92A1A"})
    widths = [11, 14, *(max(map(len, heading.split())) + 2 for heading in header[_FIRST_FIELD:])]
    for row, item in enumerate(items, 1):
        cells = [([""], style(bold=True)), ([""], style())]
        for state, left, right in map(marks, item.left, item.right, batch.fields.values()):
            for pieces, edge in ((left, True), (right, False)):
                fill = None if state == "missing" and pieces[0] else _FILLS[state]
                cells.append((pieces, style(fill, edge)))
        cells += [([text], style(edge=True)) for text in (*item.names, item.check, *item.design)]
        for column, (pieces, look) in enumerate(cells):
            text = "".join(pieces)
            widths[column] = max(widths[column], len(text) + 2)
            if sum(map(bool, pieces)) > 1 and len(text) < _MOST_CHARACTERS:
                runs = [[differing, piece] if n % 2 else [piece] for n, piece in enumerate(pieces) if piece]
                sheet.write_rich_string(row, column, *(part for run in runs for part in run), look)
            elif text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for markup of its own.
                sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:_MOST_CHARACTERS], look)
            elif text:
                sheet.write_string(row, column, text[:_MOST_CHARACTERS], look)
            else:
                sheet.write_blank(row, column, None, look)

    shown = len(header) - len(batch.carried)
    for column, width in enumerate(widths):
        sheet.set_column(
            column, column, min(width, _WIDEST) if column < shown else 60, None, {"hidden": column >= shown}
        )
    sheet.set_row(0, 32)
    sheet.freeze_panes(1, 1)
    sheet.set_selection(1, 0, 1, 0)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576", "two_digit_text_year": "A1:XFD1048576"})
    labels = (1, 0, len(items), 0)
    sheet.data_validation(*labels, {"validate": "list", "source": list(WORDS.values()), "show_error": False})
    for word, fill in zip(WORDS.values(), _LABEL_FILLS, strict=True):
        rule = {"type": "text", "criteria": "begins with", "value": word[0]}
        sheet.conditional_format(*labels, rule | {"format": book.add_format({"bg_color": fill})})

"""The rule that keeps text from running as a formula in a spreadsheet, and its undoing.

Text that starts with `=`, `+`, `-`, `@`, a tab or a carriage return, or with apostrophes and then one of
those, gets an apostrophe in front, unless it is a plain number. In SQL the rule is the pair of macros
`d.never_a_formula` and `d.as_written`.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA = re.compile(r"'*[-=+@\t\r]")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def never_a_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def as_written(text: str) -> str:
    """The text that `never_a_formula` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_own_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a small table from Python, as `Engine.export` would. None is an empty cell."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in (header, *rows):
            cells = [never_a_formula(cell) if isinstance(cell, str) else cell for cell in row]
            # Left to itself, the writer would not quote a carriage return.
            every = any("\r" in str(cell) for cell in cells)
            writer = csv.writer(
                file, lineterminator="\n", quoting=csv.QUOTE_ALL if every else csv.QUOTE_MINIMAL
            )
            writer.writerow(cells)

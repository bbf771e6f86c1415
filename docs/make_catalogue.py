"""Writes docs/catalogue.md from the catalogue. Run `python docs/make_catalogue.py` after a change."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from linkspec.catalogue.arguments import MOST_GROWTH
from linkspec.catalogue.comparators import COMPARATORS, Comparator
from linkspec.catalogue.functions import FUNCTIONS
from linkspec.catalogue.levels import default_levels
from linkspec.catalogue.types import TYPES, FieldType
from linkspec.compiler import raw_sql

PAGE = Path(__file__).with_name("catalogue.md")

LAYOUT = """\
<!-- Written by docs/make_catalogue.py. Edit that or the catalogue, not this page. -->
# Types, tests and functions

## Field types

A type says how a value is cleaned, which levels compare it when the spec has no `compare` for the field,
and which keys the blocking search may try. A value that cleans to nothing is missing. Different entities
tend to agree on their *shared* fields together, as a household does.

Folding puts text in lower case and takes the marks off Latin, Greek, Hebrew and Arabic letters: `Łoś` is
`los`, and `Strauß` is `strauss`. Other scripts keep their marks, and no script is turned into another.
Where a whole value is digits and `.0`, as some software saves a whole number, the `.0` does not count.
[Dates and numbers](values.md) have a page of their own.

Levels are tried in order, after `missing` and before `else`. In the keys, `x` is the field. A level that
names another type, in capitals, uses the first field of that type, and is left out if there is none.

{types}

## Tests

Tests see cleaned values, and count characters, not bytes. A score exactly on the threshold passes. String
tests see a date as its eight digits, year first. Tokens are the distinct words of a text or the items of a
list; where a test has `[(q)]`, `(2)` puts each run of two characters in their place.

{tests}

## Functions

A function of a missing value is missing, unless its row says otherwise. So is empty text, and a division
by zero. Counts, separators, cuts, formats and regular expressions must be literals.

{functions}

Regular expressions are limited to what RE2 and Java share: no look-arounds, back-references, named groups,
possessive repeats or nested classes. `\\d` and `\\w` are ASCII; `\\p{{L}}` is a letter in any script.

## `sql("…")`

One scalar expression in DuckDB's SQL, of at most {longest:,} characters, such as `sql("lpad(zip, 5, '0')")`.
Its names are columns or fields, and in a test `left.x` and `right.x`. Columns are text, so cast them to
compute. Where it fails on a value, the result is missing.

It may use operators, `CASE`, `CAST`, `BETWEEN`, `IN`, `LIKE`, `COALESCE` and the functions below. It cannot
hold a subquery, aggregate, window or lambda, or reach a file, a setting or the clock. Replacements and pad
widths must be literals, and may lengthen a text {growth:,} times at most.

{allowed}
"""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _stacked(texts: Iterable[str]) -> str:
    return "<br>".join(f"`{text}`" for text in texts)


def _type_row(field_type: FieldType) -> list[str]:
    return [
        f"`{field_type.name}`" + " (shared)" * field_type.shared,
        field_type.doc,
        _stacked(default_levels(field_type.name, {name: name.upper() for name in TYPES})),
        _stacked(key.format(field="x") for key in field_type.keys),
    ]


def _test_row(test: Comparator) -> list[str]:
    written = test.name + "[(q)]" * test.grams + " with FIELD" * test.other
    threshold = f" {test.operator} {'N' if test.whole else 'T'}" if test.operator else ""
    return [f"`{written}{threshold}`", ", ".join(test.kinds), test.doc]


def page() -> str:
    functions = [[f"`{function.name}({function.usage})`", function.doc] for function in FUNCTIONS.values()]
    return LAYOUT.format(
        types=_table(["Type", "Cleaning", "Levels", "Keys"], map(_type_row, TYPES.values())),
        tests=_table(["Test", "For", "Meaning"], map(_test_row, COMPARATORS.values())),
        functions=_table(["Function", "Gives"], functions),
        longest=raw_sql.LONGEST,
        growth=MOST_GROWTH,
        allowed=textwrap.fill(", ".join(f"`{name}`" for name in sorted(raw_sql.FUNCTIONS)) + ".", 105),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")

"""What every reader provides. A source is one or more parts: a file each, or a data frame."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from linkspec.errors import InputError

if TYPE_CHECKING:
    from linkspec.sources.desk import Desk

# The header is looked for in this many rows.
HEADER_ROWS = 100
# Types whose text is quick to make, and always tidy.
_SIMPLE = re.compile("U?(TINY|SMALL|BIG)INT|U?INTEGER|BOOLEAN|DATE")


@dataclass(frozen=True)
class Scan:
    """All that an engine needs to read one or more files of one shape."""

    format: Literal["csv", "json", "parquet", "spark"]
    paths: tuple[str, ...]  # patterns: absolute, or relative to the output folder
    types: Mapping[str, str]  # of the columns as stored
    names: Mapping[str, str]  # each column wanted, to its name as stored
    options: Mapping[str, str | int | bool] = field(default_factory=dict)
    numbers: frozenset[str] = frozenset()  # the wanted columns that were stored as numbers
    has_empty_rows: bool = False
    guarded: bool = False  # a CSV file that linkspec wrote, with apostrophes before formulas
    plain: frozenset[str] = frozenset()  # wanted columns found to hold only tidy text, or only usual dates

    @property
    def is_quick(self) -> bool:
        """Whether reading the files several times costs less than holding a copy in memory."""
        types = set(self.types.values()) - {"VARCHAR"}
        return self.format == "parquet" and all(map(_SIMPLE.fullmatch, types))

    def is_tidy(self, column: str) -> bool:
        type = self.types[self.names[column]]
        return column in self.plain or type in ("DOUBLE", "FLOAT") or bool(_SIMPLE.fullmatch(type))


class Part(ABC):
    label: str
    header: Sequence[str]  # as in the file
    empty_rows = 0  # left out by the reader itself
    on_spark = False  # Spark reads it, and not linkspec
    edited = False  # in a spreadsheet, perhaps, so it may have rows that are not records

    @abstractmethod
    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        """`wanted` gives each column's place in the header. A Parquet copy, if needed, goes to `copy`."""

    @property
    def columns(self) -> list[str]:
        return [tidy_name(name) or f"column{place}" for place, name in enumerate(self.header, 1)]

    def places(self, wanted: Sequence[str]) -> dict[str, int]:
        columns = self.columns
        places = {}
        for name in wanted:
            found = [place for place, column in enumerate(columns) if column == name]
            found = found or [place for place, column in enumerate(columns) if column.lower() == name.lower()]
            if not found:
                raise InputError(f"{self.label} has no column `{name}`; it has {listed(columns)}")
            if len(found) > 1:
                raise InputError(
                    f"{self.label} has {len(found)} columns called `{name}`",
                    f"rename column {found[0] + 1} or column {found[1] + 1} in the header",
                )
            places[name] = found[0]
        return places


def tidy_name(name: str) -> str:
    """A heading on one line, with no stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name.replace("\ufeff", "").replace("\0", "")).split())


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row about as wide as the table. Those above it are titles; None if every row is blank.

    A wrong choice cannot pass unseen, since the spec's columns would then not be found.
    """
    filled = [[place for place, cell in enumerate(row, 1) if cell.strip()] for row in rows]
    reaches = [places[-1] for places in filled if places]
    if not reaches:
        return None
    usual = sorted(reaches)[len(reaches) // 2]
    width = max(usual, min(2, max(reaches)) if reaches[0] == 1 < reaches[-1] else 1)
    wide = (
        number
        for number, places in enumerate(filled)
        if places and places[-1] >= 0.7 * width and len(places) >= width / 2
    )
    return next(wide, next(number for number, places in enumerate(filled) if places))


def choose(kind: str, written: str | None, names: Sequence[str], label: str) -> str:
    """The sheet or table that the spec names, or else the only one."""
    if not names:
        raise InputError(f"{label} has no {kind} with anything in it")
    if written is None and len(names) == 1:
        return names[0]
    if written is not None and written in names:
        return written
    for name in names:
        if written is not None and tidy_name(name).lower() == tidy_name(written).lower():
            return name
    problem = f"{len(names)} {kind}s" if written is None else f"no {kind} `{written}`; it has"
    raise InputError(
        f"{label} has {problem}: {listed(names)}",
        f'name one on the source\'s line, as in {kind} "{names[0]}"',
    )


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(f"`{printable(name)}`" for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(text: str, most: int = 80) -> str:
    """A value from a file, fit for a terminal."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:most])
    return shown + "…" * (len(text) > most)


def optional(module: str, extra: str, label: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"reading {label} needs a package that is not installed", f'pip install "linkspec[{extra}]"'
        ) from None

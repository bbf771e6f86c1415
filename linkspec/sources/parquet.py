"""Parquet files, read in place, and the Parquet copies of everything that DuckDB cannot read."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path

from linkspec.engines.duckdb_connection import exact_pattern
from linkspec.sources.desk import Desk
from linkspec.sources.parts import Part, Scan


class Parquet(Part):
    def __init__(self, path: Path, label: str, desk: Desk) -> None:
        self.path, self.label = path, label
        self._types = _types(path, desk)
        self.header = _as_in_file(list(self._types), path, desk)

    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        names = {name: list(self._types)[place] for name, place in wanted.items()}
        if any(self._types[stored] == "TIMESTAMP WITH TIME ZONE" for stored in names.values()):
            # Only Arrow knows the column's own zone, and in UTC a midnight there may be the day before.
            import pyarrow.parquet

            from linkspec.sources.arrow import write_copy

            headings = {name: self.header[place] for name, place in wanted.items()}
            table = pyarrow.parquet.ParquetFile(self.path).read(list(headings.values()))
            return write_copy({name: table[heading] for name, heading in headings.items()}, desk, copy)
        return _scan(exact_pattern(self.path), self._types, names)


def _as_in_file(columns: list[str], path: Path, desk: Desk) -> list[str]:
    """After a column `name`, DuckDB calls another `Name` `Name_1`."""
    stems = [re.sub(r"_\d+$", "", column) for column in columns]
    if len({stem.lower() for stem in stems}) == len(stems):
        return columns
    real = {name for (name,) in desk.query("load/parquet_names", path=exact_pattern(path))}
    return [column if column in real else stem for column, stem in zip(columns, stems, strict=True)]


def scan_of_copy(copy: str, desk: Desk, numbers: frozenset[str] = frozenset()) -> Scan:
    types = _types(desk.folder / copy, desk)
    scan = _scan(copy, types, {name: name for name in types})
    return replace(scan, numbers=scan.numbers | numbers)


def with_plain_columns(scan: Scan, desk: Desk) -> Scan:
    """One pass over the files spares every later one the tidying of columns that need none."""
    paths = tuple(os.path.join(exact_pattern(desk.folder), path) for path in scan.paths)
    [(*found, _)] = desk.query("load/is_plain", scan=replace(scan, paths=paths))
    return replace(scan, plain=frozenset(compress(scan.names, found)))


def _types(path: Path, desk: Desk) -> dict[str, str]:
    reader = desk.dialect.render("load/reader", scan=Scan("parquet", (exact_pattern(path),), {}, {}))
    return dict(desk.query("engine/describe", table=reader))


def _scan(path: str, types: Mapping[str, str], names: Mapping[str, str]) -> Scan:
    is_number = re.compile(r"DOUBLE|FLOAT|DECIMAL|U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?\b").match
    numbers = frozenset(name for name, stored in names.items() if is_number(types[stored]))
    return Scan("parquet", (path,), {name: types[name] for name in names.values()}, names, numbers=numbers)

"""A table or view of a SQLite or DuckDB file, opened read-only."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from linkspec.compiler.steps import dialect
from linkspec.engines.duckdb_connection import connect
from linkspec.sources.arrow import Cells, CopiedPart
from linkspec.sources.desk import Desk
from linkspec.sources.parquet import scan_of_copy
from linkspec.sources.parts import Part, Scan, choose


def open_database(path: Path, label: str, table: str | None, desk: Desk) -> Part:
    with path.open("rb") as file:
        is_duckdb = file.read(12).endswith(b"DUCK")
    return _DuckDBTable(path, label, table, desk) if is_duckdb else _SQLiteTable(path, label, table)


class _SQLiteTable(CopiedPart):
    def __init__(self, path: Path, label: str, table: str | None) -> None:
        self.path, self.label = path, label
        self._table = choose("table", table, [name for (name,) in self._ask("sqlite tables")[1]], label)
        self.header, _ = self._ask("sqlite rows", table=self._table, columns=[])

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        _, rows = self._ask("sqlite rows", table=self._table, columns=[self.header[at] for at in places])
        return [[row[place] for row in rows] for place in range(len(places))]

    def _ask(self, ask: str, **values: Any) -> tuple[list[str], list[Any]]:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as connection:
            cursor = connection.execute(dialect("duckdb").render("load/database", ask=ask, **values))
            return [column[0] for column in cursor.description], cursor.fetchall()


class _DuckDBTable(Part):
    """A view in the file is anyone's SQL, so its connection can reach no other file."""

    def __init__(self, path: Path, label: str, table: str | None, desk: Desk) -> None:
        self.path, self.label = path, label
        with self._connect(desk) as connection:
            tables = {
                name if schema == "main" else f"{schema}.{name}": (schema, name)
                for schema, name in desk.query("load/database", connection, ask="duckdb tables")
            }
            chosen = tables[choose("table", table, list(tables), label)]
            self._table = ".".join(map(desk.dialect.identifier, chosen))
            self._types = dict(desk.query("engine/describe", connection, table=self._table))
        self.header = list(self._types)

    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        columns = []
        for name, place in (wanted or {"record": 0}).items():
            stored = self.header[place]
            beyond_parquet = re.fullmatch("U?HUGEINT|BIGNUM", self._types[stored])
            type = "VARCHAR" if beyond_parquet else ""
            columns.append((name, desk.dialect.render("engine/array", data=stored, mask=None, type=type)))
        with self._connect(desk, desk.target(copy)) as connection:
            desk.copy(self._table, columns, copy, connection)
        return scan_of_copy(copy, desk)

    def _connect(self, desk: Desk, *files: Path) -> duckdb.DuckDBPyConnection:
        return connect(database=self.path, files=files, spill=desk.temporary(), resources=desk.resources)

"""What readers share: a private temporary folder, and a DuckDB connection that runs only their own SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from linkspec.compiler.steps import dialect
from linkspec.engines.duckdb_connection import connect, interruptibly, raise_if_exhausted
from linkspec.engines.resources import Resources
from linkspec.output.scratch import Scratch


class Desk:
    """`folder` gives the folder at which the paths of copies start."""

    def __init__(self, folder: Callable[[], Path], resources: Resources) -> None:
        self._folder = folder
        self.resources = resources
        self.dialect = dialect("duckdb")
        self._cleanup = ExitStack()
        self._numbers = count()

    @property
    def folder(self) -> Path:
        return self._folder()

    @cached_property
    def _scratch(self) -> Path:
        scratch = Scratch()
        self._cleanup.callback(scratch.remove)
        return scratch.path

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        connection = connect(files=None, spill=self.temporary(), resources=self.resources)
        self._cleanup.callback(connection.close)
        return connection

    def temporary(self) -> Path:
        return self._scratch / str(next(self._numbers))

    def target(self, copy: str) -> Path:
        (self.folder / copy).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / copy

    def query(
        self, template: str, on: duckdb.DuckDBPyConnection | None = None, /, **values: Any
    ) -> list[tuple[Any, ...]]:
        connection, sql = on or self._connection, self.dialect.render(template, **values)
        try:
            return interruptibly(connection, lambda: connection.execute(sql).fetchall())
        except duckdb.Error as error:
            raise_if_exhausted(error, "read a source")
            raise

    def copy(
        self,
        table: str,
        columns: Sequence[tuple[str, str]],
        copy: str,
        on: duckdb.DuckDBPyConnection | None = None,
    ) -> None:
        path = str(self.target(copy))
        self.query("engine/copy", on, table=table, columns=columns, path=path, format="parquet")

    def clear(self) -> None:
        """Give back the memory and the disk. The desk can still be used."""
        self._cleanup.close()
        for name in ("_connection", "_scratch"):
            vars(self).pop(name, None)

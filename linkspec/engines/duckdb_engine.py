"""Runs steps on an in-memory DuckDB database that spills to a private folder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from linkspec.compiler.steps import Step, dialect
from linkspec.engines.base import Columns, Engine, EngineError, TableFormat
from linkspec.engines.duckdb_connection import (
    connect,
    exact_pattern,
    first_line,
    interruptibly,
    raise_if_exhausted,
)
from linkspec.engines.resources import Resources
from linkspec.output.csv_text import never_a_formula
from linkspec.output.scratch import Scratch

if TYPE_CHECKING:
    import pyarrow

# Comments, strings and quoted names are matched first, so that nothing inside them is taken for a call.
_RELATIVE_READ = re.compile(
    r"""--[^\n]*|'[^']*'|"[^"]*"|\b(?P<call>read_(?:parquet|csv)\(\s*)'(?P<path>\w[\w./*-]*)'(?P<end>\s*\))?"""
)
_ARRAYS = "linkspec_arrays"
_BATCH_ROWS = 32_768


class DuckDBEngine(Engine):
    """SQL can read `readable`, and read and write under `folder`. It can reach nothing else."""

    def __init__(
        self,
        folder: Path,
        spec_name: str,
        on_step: Callable[[str], None] = lambda title: None,
        *,
        readable: Iterable[Path] = (),
        threads: int | None = None,
        memory_limit: str | None = None,
    ) -> None:
        super().__init__(folder.absolute(), spec_name, on_step)
        self.dialect = dialect("duckdb")
        resources = Resources.checked(threads, memory_limit)
        self._threads = threads
        self._spill = Scratch()
        try:
            with self._explained("start DuckDB"):
                self._connection = connect(
                    files=readable,
                    folders=[self.folder],
                    spill=self._spill.path / "spill",
                    resources=resources,
                )
        except BaseException:
            self._spill.remove()
            raise

    def execute(self, sql: str) -> None:
        with self._explained(self._doing(sql)):
            interruptibly(self._connection, lambda: self._connection.execute(self._anchored(sql)))

    def run_together(self, steps: Sequence[Step]) -> None:
        if len(steps) < 2 or self._threads == 1:
            super().run_together(steps)
            return
        self._on_step("; ".join(step.title for step in steps))
        texts = [self.record(step) for step in steps]
        cursors = [self._connection.cursor() for _ in steps]
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                jobs = [
                    pool.submit(cursor.execute, self._anchored(text))
                    for cursor, text in zip(cursors, texts, strict=True)
                ]
                for job, text in zip(jobs, texts, strict=True):
                    with self._explained(self._doing(text)):
                        job.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                for cursor in cursors:
                    cursor.interrupt()
        for cursor in cursors:
            cursor.close()

    def fetch(self, query: str) -> Columns:
        with self._explained(self._doing(query)):
            sql, connection = self._anchored(query), self._connection
            return dict(interruptibly(connection, lambda: connection.execute(sql).fetchnumpy()))

    def arrow(self, table: str, *order: str) -> pyarrow.Table:
        with self._explained(f"read {table}"):
            relation = self._connection.sql(self._select(table, order))
            return interruptibly(self._connection, relation.to_arrow_table)

    def store(self, path: str, columns: Mapping[str, NDArray[Any]]) -> None:
        arrays: Columns = {}
        values = []
        for number, (heading, column) in enumerate(columns.items()):
            data, mask = f"data_{number}", f"mask_{number}" if np.ma.is_masked(column) else None
            array = np.ascontiguousarray(np.ma.getdata(column))
            is_text = array.dtype.kind in "UOT"
            arrays[data] = array.astype(object) if is_text else array
            if mask:
                arrays[mask] = np.ascontiguousarray(np.ma.getmaskarray(column))
            value = self.dialect.render("engine/array", data=data, mask=mask, type="VARCHAR" * is_text)
            values.append((heading, value))
        with self._explained(f"write {path}"):
            self._connection.register(_ARRAYS, arrays)
            self._copy(_ARRAYS, values, path, "parquet")
            self._connection.unregister(_ARRAYS)

    def map_batches(
        self, query: str, function: Callable[[pyarrow.RecordBatch], pyarrow.RecordBatch], path: str
    ) -> None:
        from pyarrow import parquet

        (self.folder / path).mkdir(parents=True)
        with self._explained(self._doing(query)):
            for number, batch in enumerate(self._connection.sql(query).to_arrow_reader(_BATCH_ROWS)):
                rows = function(batch)
                with parquet.ParquetWriter(self.folder / path / f"{number:06d}.parquet", rows.schema) as file:
                    file.write_batch(rows)

    def export(self, table: str, stem: str, format: TableFormat) -> None:
        with self._explained(f"write {stem}.{format}"):
            self._copy(table, self._as_text(table) if format == "csv" else [], f"{stem}.{format}", format)

    def close(self) -> None:
        try:
            self._connection.close()
        finally:
            self._spill.remove()

    def _as_text(self, table: str) -> list[tuple[str, str]]:
        """Each column's heading and value, so that no spreadsheet runs either as a formula."""
        describe = self.dialect.render("engine/describe", table=self.dialect.identifier(table))
        columns = []
        for heading, type in self._connection.execute(describe).fetchall():
            value = self.dialect.identifier(heading)
            if type == "VARCHAR" or type.startswith("ENUM"):
                text = self.dialect.render("engine/array", data=heading, mask=None, type="VARCHAR")
                value = self.dialect.macros.never_a_formula(text)
            columns.append((never_a_formula(heading), value))
        return columns

    def _copy(self, table: str, columns: list[tuple[str, str]], path: str, format: TableFormat) -> None:
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        source = self.dialect.identifier(table)
        sql = self.dialect.render(
            "engine/copy", table=source, columns=columns, path=str(target), format=format
        )
        interruptibly(self._connection, lambda: self._connection.execute(sql))

    def _anchored(self, sql: str) -> str:
        """DuckDB starts a relative path at the process's working directory, which is not ours to change."""

        def anchor(match: re.Match[str]) -> str:
            if not match["call"]:
                return match[0]
            path = self.dialect.literal(f"{exact_pattern(self.folder)}/{match['path']}")
            # A folder above called `year=2020` would otherwise add a column.
            return match["call"] + path + (", hive_partitioning = false)" if match["end"] else "")

        return _RELATIVE_READ.sub(anchor, sql) if "read_" in sql else sql

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise_if_exhausted(error, doing)
            raise EngineError(f"DuckDB could not {doing}: {first_line(error)}", str(error)) from error

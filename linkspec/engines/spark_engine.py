"""Runs steps on Spark. Tables live on the executors' disks, so no folder has to be shared with them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from linkspec.compiler.steps import Step, dialect
from linkspec.engines import spark_transfer as transfer
from linkspec.engines.base import Columns, Engine, TableFormat
from linkspec.engines.duckdb_engine import DuckDBEngine
from linkspec.engines.spark_session import explained, is_connect
from linkspec.output.csv_text import never_a_formula

_NAME = r"`(?:[^`]|``)*`|\w+"
# Comments, strings and quoted names are matched too, so that nothing inside them is taken for SQL.
_TOKEN = re.compile(
    r"--[^\n]*|'(?:[^'\\]|\\.)*'|\b(?:parquet|csv)\.`(?P<path>\w[\w./*-]*)`|`[^`]*`|(?P<end>;)", re.DOTALL
)
_CACHE = re.compile(rf"^CACHE TABLE ({_NAME}) AS\b", re.MULTILINE)
_UNCACHE = re.compile(rf"UNCACHE TABLE IF EXISTS ({_NAME})")
_COMMENTS = re.compile(r"(?:\s|--[^\n]*)*")
_RECORDS_A_PARTITION = 125_000
BROADCAST_CELLS = 500_000
SMALL_JOB = 100_000  # records
_READER_MEMORY = "400MB"


class SparkEngine(Engine):
    """Two things are done other than Spark would do them on replaying `sql/`, to the same effect.

    `CACHE TABLE` becomes a checkpoint, since plans would otherwise grow with each step. And a file under
    `folder`, which executors may be unable to see, is sent to them.
    """

    def __init__(
        self,
        session: SparkSession,
        folder: Path,
        spec_name: str,
        on_step: Callable[[str], None] = lambda title: None,
        *,
        readable: Iterable[Path] = (),
        tables_to: str | None = None,
    ) -> None:
        super().__init__(folder.absolute(), spec_name, on_step)
        self.dialect = dialect("spark")
        self.session = session
        self._tables_to = tables_to
        self._tables: dict[str, DataFrame] = {}
        self._files: dict[Path, DataFrame] = {}  # made on the executors, which still have them
        self._kept: list[DataFrame] = []
        self._named: set[str] = set()
        self._numbers = count(1)
        self._records = 0
        with explained("read the session's settings"):
            alone = re.fullmatch(r"local(\[.*\])?", session.conf.get("spark.master", None) or "")
            self._cores = _cores(session)
        # A second copy lets a job outlive the loss of an executor.
        self._storage = StorageLevel.DISK_ONLY if alone else StorageLevel.DISK_ONLY_2
        self.run(self.dialect.step("engine/spark_settings", "set up the session"))
        self.expect(0)
        self._reader = DuckDBEngine(
            folder, spec_name, on_step, readable=readable, threads=2, memory_limit=_READER_MEMORY
        )
        self._reader.sql_folder = self.folder / "inputs" / "sql"

    @property
    def reader(self) -> Engine:
        return self._reader

    @property
    def versions(self) -> dict[str, str]:
        return {"spark": self.session.version}

    def expect(self, records: int) -> None:
        self._records += records
        partitions = self._cores * (1 + self._records // (_RECORDS_A_PARTITION * self._cores))
        self.session.conf.set("spark.sql.shuffle.partitions", partitions)
        # Planning again after each stage takes a small job longer than its work does.
        self.session.conf.set("spark.sql.adaptive.enabled", self._records > SMALL_JOB)

    def record(self, step: Step) -> str:
        """Spark has no CACHE OR REPLACE."""

        def anew(found: re.Match[str]) -> str:
            again = _key(found[1]) in self._named
            self._named.add(_key(found[1]))
            return (
                self.dialect.render("engine/spark_again", table=found[1]) + "\n" + found[0]
                if again
                else found[0]
            )

        return super().record(replace(step, body=_CACHE.sub(anew, step.body)))

    def execute(self, sql: str) -> None:
        with explained(self._doing(sql)):
            for statement in self._statements(sql):
                if found := _CACHE.match(statement):
                    self.keep_table(found[1], self.session.sql(statement[found.end() :]))
                elif found := _UNCACHE.match(statement):
                    self.release(self._tables.pop(_key(found[1]), None))
                else:
                    self.session.sql(statement)

    def frame(self, query: str) -> DataFrame:
        (statement,) = self._statements(query)
        return self.session.sql(statement)

    def fetch(self, query: str) -> Columns:
        with explained(self._doing(query)):
            return transfer.as_columns(self.frame(query).toArrow())

    def arrow(self, table: str, *order: str) -> pa.Table:
        with explained(f"read {table}"):
            return self.frame(self._select(table, order)).toArrow()

    def store(self, path: str, columns: Mapping[str, NDArray[Any]]) -> None:
        self.release(self._files.pop(self.folder / path, None))
        self._reader.store(path, columns)

    def store_frame(self, path: str, frame: DataFrame) -> None:
        """As `store`, for rows that are on the executors."""
        self._files[self.folder / path] = frame = self.keep(frame)
        if self._tables_to:
            (self.folder / path).parent.mkdir(exist_ok=True)
            self._write_there(frame, path.removesuffix(".parquet"), "parquet")
        else:
            self._download(frame, self.folder / path)

    def map_batches(
        self, query: str, function: Callable[[pa.RecordBatch], pa.RecordBatch], path: str
    ) -> None:
        with explained(self._doing(query)):
            rows = self.frame(query)
            empty = pa.RecordBatch.from_pylist([], transfer.arrow_schema(rows))
            mapped = rows.mapInArrow(
                lambda batches: map(function, batches), from_arrow_schema(function(empty).schema)
            )
            (self.folder / path).mkdir(parents=True)
            self._files[self.folder / path / "all.parquet"] = self.keep(mapped)

    def export(self, table: str, stem: str, format: TableFormat) -> None:
        with explained(f"write {stem}.{format}"):
            rows = self.frame(self._select(table, ()))
            if self._tables_to:
                self._write_there(rows, stem, format)
                return
            self._download(rows, self.folder / "arriving.parquet")
        # One writer for both engines gives equal tables equal bytes.
        self._reader.execute(
            self._reader.dialect.render("engine/file_view", table="arriving", path="arriving.parquet")
        )
        self._reader.export("arriving", stem, format)
        (self.folder / "arriving.parquet").unlink()

    def empty(self, like: DataFrame) -> pa.Table:
        return transfer.arrow_schema(like).empty_table()

    def note(self, line: str) -> None:
        self._on_step(line)

    def keep(self, frame: DataFrame) -> DataFrame:
        """Compute the frame now, and hold its rows until `release` or `close`."""
        return self.keep_counted(frame)[0]

    def keep_counted(self, frame: DataFrame) -> tuple[DataFrame, int]:
        self._kept.append(frame.localCheckpoint(eager=False, storageLevel=self._storage))
        return self._kept[-1], self._kept[-1].count()

    def keep_table(self, name: str, frame: DataFrame) -> DataFrame:
        """`name` is quoted where it needs to be."""
        frame, rows = self.keep_counted(frame)
        is_small = rows * len(frame.columns) <= BROADCAST_CELLS
        (frame.hint("broadcast") if is_small else frame).createOrReplaceTempView(name)
        self.release(self._tables.get(_key(name)))
        self._tables[_key(name)] = frame
        return frame

    def release(self, frame: DataFrame | None) -> None:
        """Under Spark Connect, the server lets go once nothing refers to the frame."""
        held, self._kept = len(self._kept), [kept for kept in self._kept if kept is not frame]
        if frame is not None and held > len(self._kept) and not is_connect(self.session):
            frame._jdf.queryExecution().logical().rdd().unpersist(False)

    def close(self) -> None:
        self._reader.close()
        with suppress(Exception):  # Java may have died first.
            for frame in list(self._kept):
                self.release(frame)
        self._tables.clear()
        self._files.clear()

    def _statements(self, sql: str) -> Iterator[str]:
        """Each without the comments before it, and with a view in place of each file that it reads."""
        statement, done = "", 0
        for token in _TOKEN.finditer(sql + "\n;"):
            statement += sql[done : token.start()]
            done = token.end()
            if not token["end"]:
                statement += self._view_of(token["path"]) if token["path"] else token[0]
                continue
            if statement := _COMMENTS.sub("", statement, count=1):
                yield statement
            statement = ""

    def _view_of(self, pattern: str) -> str:
        made = [path for path in self._files if path.match(pattern) and path.parent.exists()]
        frames = [
            frame
            for path in sorted({*made, *self.folder.glob(pattern)})
            for frame in ([self._files[path]] if path in made else map(self._upload, transfer.pieces(path)))
        ]
        name = f"linkspec_file_{next(self._numbers)}"
        reduce(lambda a, b: a.union(b), frames).createOrReplaceTempView(name)
        return name

    def _upload(self, piece: pa.Table) -> DataFrame:
        return self.keep(self.session.createDataFrame(piece).coalesce(self._cores))

    def _download(self, frame: DataFrame, path: Path) -> None:
        batches = self.keep(transfer.packed(frame))
        transfer.unpack_to(path, batches, transfer.arrow_schema(frame))
        self.release(batches)

    def _write_there(self, rows: DataFrame, stem: str, format: TableFormat) -> None:
        """Spark refuses a folder that exists, so nothing is overwritten."""
        if format == "csv":
            names, guard = self.dialect.identifier, self.dialect.macros.never_a_formula
            values = [guard(names(name)) if type == "string" else names(name) for name, type in rows.dtypes]
            rows = rows.selectExpr(*map(str, values)).toDF(*map(never_a_formula, rows.columns))
        options: dict[str, Any] = {
            "header": True,
            "escape": '"',
            "ignoreLeadingWhiteSpace": False,
            "ignoreTrailingWhiteSpace": False,
        }
        rows.write.format(format).options(**options).save(f"{self._tables_to}/{stem}")


def _key(name: str) -> str:
    return name.strip("`").lower()


def _cores(session: SparkSession) -> int:
    """How many tasks can run at once: Spark cuts a range into that many parts."""
    (last,) = session.range(2**14).selectExpr("spark_partition_id()").tail(1)[0]
    return max(int(last) + 1, 2)

"""Tables to and from the executors, a piece at a time, so that the driver never holds a whole one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from linkspec.engines.base import Columns

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_PIECE_CELLS = 2_000_000


def pieces(path: Path) -> Iterator[pa.Table]:
    """At least one. The columns of a CSV file are named as Spark names them."""
    if path.suffix == ".csv":
        table = csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True))
        yield table.rename_columns([f"_c{place}" for place in range(table.num_columns)])
        return
    with parquet.ParquetFile(path, pre_buffer=False) as file:
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        for batch in file.iter_batches(_PIECE_CELLS // len(file.schema_arrow)):
            yield pa.Table.from_batches([batch])


def packed(frame: DataFrame) -> DataFrame:
    """A row for each batch of rows, compressed."""

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(
                sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
            ) as out:
                out.write_batch(batch)
            yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})

    return frame.mapInArrow(pack, "batch binary")


def arrow_schema(frame: DataFrame) -> pa.Schema:
    from pyspark.sql.pandas.types import to_arrow_schema

    return pa.schema(field.with_nullable(True) for field in to_arrow_schema(frame.schema, timezone="UTC"))


def unpack_to(path: Path, batches: DataFrame, schema: pa.Schema) -> None:
    """Write what `packed` gave as one Parquet file, in its order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with parquet.ParquetWriter(path, schema) as file:
        for (batch,) in batches.toLocalIterator():
            file.write_table(pa.ipc.open_stream(batch).read_all().cast(schema))


def as_columns(table: pa.Table) -> Columns:
    """As DuckDB would give them: masked where there are nulls, and with decimals as floats."""
    columns: Columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string()).cast(pa.float64())
        missing = column.is_null().to_numpy() if column.null_count else None
        if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            column = column.fill_null(pa.scalar(0).cast(column.type))
        values = np.array(column.to_numpy())
        columns[name] = values if missing is None else np.ma.array(values, mask=missing)
    return columns

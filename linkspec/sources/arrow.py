"""Columns held in Python, written as a Parquet copy."""

from __future__ import annotations

import datetime
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet

from linkspec.sources.desk import Desk
from linkspec.sources.parquet import scan_of_copy
from linkspec.sources.parts import Part, Scan

# An Arrow array, or a plain sequence of values of any types.
Cells: TypeAlias = pa.Array | pa.ChunkedArray | Sequence[Any]


class CopiedPart(Part):
    @abstractmethod
    def read(self, places: Sequence[int]) -> Sequence[Cells]: ...

    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        wanted = wanted or {"record": 0}  # Rows are counted even if no column is used.
        return write_copy(dict(zip(wanted, self.read(list(wanted.values())), strict=True)), desk, copy)


def write_copy(columns: Mapping[str, Cells], desk: Desk, copy: str) -> Scan:
    arrays, numbers = {}, set()
    for name, cells in columns.items():
        if not isinstance(cells, pa.Array | pa.ChunkedArray):
            kinds = set(map(type, cells)) - {type(None)}
            if float in kinds and any(isinstance(cell, float) and cell % 1 > 0 for cell in cells):
                numbers.add(name)
            if kinds in ({float}, {datetime.date}):
                cells = pa.array(cells, pa.float64() if float in kinds else pa.date32())
            else:
                cells = pa.array(cells if kinds <= {str} else list(map(cell_text, cells)), pa.large_string())
        arrays[name] = _plain(cells)
    # One chunk, so that the bytes do not depend on how the table was put together.
    table = pa.table(arrays).combine_chunks()
    with desk.target(copy).open("wb") as file:
        pyarrow.parquet.write_table(table, file, row_group_size=122_880, store_schema=False)
    return scan_of_copy(copy, desk, frozenset(numbers))


def _plain(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """In a type that Parquet holds, and DuckDB reads, without loss."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        if pa.types.is_string_view(kind.value_type):
            array = array.cast(pa.dictionary(kind.index_type, pa.large_string()))
        return _plain(array.cast(array.type.value_type))
    if pa.types.is_timestamp(kind) and kind.tz:
        from pyarrow.compute import local_timestamp

        return local_timestamp(array)
    if pa.types.is_null(kind) or pa.types.is_string_view(kind):
        return array.cast(pa.large_string())
    if pa.types.is_decimal256(kind) or pa.types.is_duration(kind) or pa.types.is_union(kind):
        return pa.array(list(map(cell_text, array.to_pylist())), pa.large_string())
    return array


def cell_text(cell: Any) -> str | None:
    """One value of a column of mixed types, spelt as the load step spells a typed column."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | set | frozenset):
        items = map(cell_text, cell if isinstance(cell, list | tuple) else sorted(cell, key=str))
        return "[" + ", ".join(_list_item(item) for item in items if item is not None) + "]"
    if hasattr(cell, "tolist"):  # numpy's scalars and arrays
        return cell_text(cell.tolist())
    if cell != cell:  # NaN
        return None
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    if isinstance(cell, Decimal):
        text = f"{cell:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(cell, datetime.datetime):
        return str(cell.replace(tzinfo=None)).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell.hex().upper()
    return str(cell)


def _list_item(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' if re.search(r"^[\"']|[,;|]", text) else text

"""pandas, Polars and Arrow tables that stand in for a source. No frame is changed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from linkspec.errors import InputError
from linkspec.sources.arrow import Cells, CopiedPart


def open_frame(frame: Any, label: str) -> CopiedPart:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _Pandas(frame, label)
    if polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        return _Polars(frame.lazy(), label)
    if hasattr(frame, "__arrow_c_stream__"):
        return _Arrow(pa.table(frame), label)
    raise InputError(
        f"{label} is a {type(frame).__name__}, not a table", "give a path, or a pandas, Polars or Arrow table"
    )


class _Arrow(CopiedPart):
    def __init__(self, table: pa.Table, label: str) -> None:
        self._table, self.label, self.header = table, label, table.column_names

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        return [self._table.column(place) for place in places]


class _Polars(CopiedPart):
    def __init__(self, frame: Any, label: str) -> None:
        self._frame, self.label, self.header = frame, label, frame.collect_schema().names()

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        import polars

        columns = []
        for series in self._frame.select(polars.nth(*places)).collect():
            if series.dtype == polars.Object:
                columns.append(series.to_list())
            else:
                beyond_arrow = str(series.dtype).endswith("Int128")
                columns.append((series.cast(polars.String) if beyond_arrow else series).to_arrow())
        return columns


class _Pandas(CopiedPart):
    """A named index counts as a column."""

    def __init__(self, frame: Any, label: str) -> None:
        self._frame, self.label = frame, label
        self._levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.header = [str(name) for name in (*frame.columns, *self._levels)]

    def read(self, places: Sequence[int]) -> Sequence[Cells]:
        return [self._cells(self._series(place)) for place in places]

    def _series(self, place: int) -> Any:
        level = place - len(self._frame.columns)
        if level < 0:
            return self._frame.iloc[:, place]
        return self._frame.index.get_level_values(self._levels[level]).to_series()

    @staticmethod
    def _cells(series: Any) -> Cells:
        # Left to infer a type for Python objects, Arrow would cut a datetime to a date, among other things.
        if series.dtype != object:
            try:
                array = pa.array(series, from_pandas=True)
            except (pa.ArrowException, TypeError):
                array = None
            if array is not None and "pandas." not in str(array.type):  # periods and intervals
                return array
        return series.astype(object).where(series.notna(), None).tolist()

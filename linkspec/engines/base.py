"""What a job needs from an engine: run steps, return arrays, write tables. No statistics."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from linkspec.compiler.steps import Dialect, Step
from linkspec.errors import LinkspecError

if TYPE_CHECKING:
    import pyarrow

Columns = dict[str, NDArray[Any]]
TableFormat = Literal["csv", "parquet"]


def as_rows(columns: Columns) -> list[dict[str, Any]]:
    lists = [values.tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


class EngineError(LinkspecError):
    """The engine refused a step. `detail` is all that it said."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class Engine(ABC):
    """`folder` is the output folder being built. Relative paths in SQL start there."""

    dialect: Dialect

    def __init__(self, folder: Path, spec_name: str, on_step: Callable[[str], None]) -> None:
        self.folder = folder
        self.sql_folder = folder / "sql"
        self.steps: list[Step] = []
        self._spec_name = spec_name
        self._on_step = on_step

    @property
    def reader(self) -> Engine:
        """The engine on this machine that reads local files."""
        return self

    @property
    def versions(self) -> dict[str, str]:
        """Of what runs the steps, beside DuckDB."""
        return {}

    def expect(self, records: int) -> None:  # noqa: B027
        """Hear of a source's size, by which an engine may divide its work."""

    def run(self, step: Step) -> None:
        """Write the step to `sql/`, and run that same text."""
        self._on_step(step.title)
        self.execute(self.record(step))

    def run_together(self, steps: Sequence[Step]) -> None:
        """Run steps that do not depend on each other; an engine may do so side by side."""
        for step in steps:
            self.run(step)

    def withdraw(self, count: int) -> None:
        """Forget all but the first `count` steps, so that `sql/` holds none that failed."""
        while len(self.steps) > count:
            self._last_step_path().unlink()
            self.steps.pop()

    def record(self, step: Step) -> str:
        """Write the step to `sql/` under the next number, without running it."""
        self.steps.append(step)
        text = step.text(len(self.steps), self._spec_name)
        path = self._last_step_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
        return text

    def read(self, table: str, *order: str) -> Columns:
        """A table or view that a step has made, as arrays; masked where a column has nulls."""
        return self.fetch(self._select(table, order))

    def rows(self, table: str, *order: str) -> list[dict[str, Any]]:
        """A small table or view, as plain Python values."""
        return as_rows(self.read(table, *order))

    def _last_step_path(self) -> Path:
        return self.sql_folder / f"{len(self.steps):02d}_{self.steps[-1].name}.sql"

    def _doing(self, sql: str) -> str:
        heading = re.match(r"-- Step (\d+): (.*?)\. Generated from", sql)
        if heading:
            return f"run step {heading[1]} ({heading[2]})"
        return f"run a query after step {len(self.steps)}"

    def _select(self, table: str, order: tuple[str, ...]) -> str:
        quote = self.dialect.identifier
        return self.dialect.render("select", table=quote(table), order=[quote(name) for name in order])

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def fetch(self, query: str) -> Columns: ...

    @abstractmethod
    def arrow(self, table: str, *order: str) -> pyarrow.Table:
        """A table or view as an Arrow table, which outlives the engine."""

    @abstractmethod
    def store(self, path: str, columns: Mapping[str, NDArray[Any]]) -> None:
        """Write arrays as Parquet, under `folder`, for a later step to read."""

    @abstractmethod
    def map_batches(
        self, query: str, function: Callable[[pyarrow.RecordBatch], pyarrow.RecordBatch], path: str
    ) -> None:
        """Pass the query's rows through `function`, into files `path/*.parquet` named in their order."""

    @abstractmethod
    def export(self, table: str, stem: str, format: TableFormat) -> None:
        """Write a table or view, in its own order, as `stem.csv` or `stem.parquet` under `folder`."""

    @abstractmethod
    def close(self) -> None: ...

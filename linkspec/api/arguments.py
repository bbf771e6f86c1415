"""What callers may pass for a spec or a path."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkspec.errors import LinkspecError

if TYPE_CHECKING:
    from linkspec.engines.spark_session import SparkChoice

PathLike = str | os.PathLike[str]


def as_spec(spec: PathLike) -> Path | str:
    return (
        spec if isinstance(spec, str) and ("\n" in spec or spec.split()[:1] == ["linkspec"]) else Path(spec)
    )


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def as_spark(
    engine: str | None, master: str | None = None, spark: Any = None, tables_to: str | None = None
) -> SparkChoice | None:
    """None for DuckDB. A setting that only Spark has chooses Spark."""
    if engine not in (None, "duckdb", "spark"):
        raise LinkspecError(f"there is no engine called `{engine}`", "use duckdb or spark")
    if engine != "spark" and master is None and spark is None and tables_to is None:
        return None
    if engine == "duckdb":
        raise LinkspecError(
            "a master, a session or a folder for the tables is for Spark", "use --engine spark"
        )
    from linkspec.engines.spark_session import SparkChoice

    return SparkChoice(master, spark, tables_to and os.fspath(tables_to))


def as_paths(paths: PathLike | Sequence[PathLike] | None) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))

"""A DuckDB connection that can touch only the files that it is given, and never loads an extension."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import duckdb

from linkspec.compiler.steps import dialect
from linkspec.engines.resources import Resources
from linkspec.errors import LimitError
from linkspec.output.scratch import disk_full

T = TypeVar("T")
_GLANCE_SECONDS = 0.1


def exact_pattern(path: Path) -> str:
    """DuckDB reads every path as a glob. This one matches `path` alone."""
    return glob.escape(str(path))


def connect(
    *,
    files: Iterable[Path] | None = (),
    folders: Iterable[Path] = (),
    spill: Path | None = None,
    database: Path | None = None,
    resources: Resources,
) -> duckdb.DuckDBPyConnection:
    """In memory, or read-only on `database`. `files=None` allows any file, and is not for users' SQL."""
    connection = duckdb.connect(
        str(database or ":memory:"),
        read_only=database is not None,
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill or ""),
            **({"threads": resources.threads} if resources.threads else {}),
            **({"memory_limit": f"{_own_share(resources.memory)}B"} if resources.memory else {}),
        },
    )
    allowed = None if files is None else _spellings(files)
    connection.execute(dialect("duckdb").render("engine/lock", files=allowed, folders=_spellings(folders)))
    return connection


def _own_share(memory: int) -> int:
    """Half of a large limit is left for the arrays of pairs, which cannot spill."""
    return max(memory // 2, min(memory, 10**9))


def _spellings(paths: Iterable[Path]) -> list[str]:
    return sorted({text for path in paths for text in (str(path), exact_pattern(path))})


def interruptibly(connection: duckdb.DuckDBPyConnection, work: Callable[[], T]) -> T:
    """DuckDB can be deaf to Ctrl-C for as long as a query runs, so `work` has a thread of its own."""
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(work)
        try:
            while not job.done():
                wait([job], _GLANCE_SECONDS)
        finally:
            while not job.done():
                connection.interrupt()
                wait([job], _GLANCE_SECONDS)
    return job.result()


def first_line(error: BaseException) -> str:
    """DuckDB's own words, less the advice on settings that a user of linkspec cannot reach."""
    return str(error).strip().partition("\n")[0][:300]


def raise_if_exhausted(error: duckdb.Error, doing: str) -> None:
    if re.search("No space left|quota exceeded|File too large|max_temp_directory_size", first_line(error)):
        raise disk_full(doing) from None
    if isinstance(error, duckdb.OutOfMemoryException):
        raise LimitError(
            f"there is not enough memory to {doing}",
            "raise --memory-limit, lower --threads, or use tighter blocks",
        ) from None

"""Questions that the compiler puts to an empty DuckDB: how text parses, and what a literal cleans to."""

from __future__ import annotations

from functools import cache
from typing import Any

import duckdb


@cache
def _database() -> duckdb.DuckDBPyConnection:
    closed = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    return duckdb.connect(config={**dict.fromkeys(closed, False), "threads": 1})


def ask(query: str, *parameters: str) -> Any:
    """The first value of the query's first row."""
    with _database().cursor() as cursor:
        return cursor.execute(query, parameters).fetchall()[0][0]

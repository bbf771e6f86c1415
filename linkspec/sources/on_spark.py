"""Sources that Spark reads itself, on the executors: catalog tables, URLs, folders and Spark data frames."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from linkspec.engines.spark_session import explained, frame_view, is_spark_frame
from linkspec.errors import InputError, LinkspecError
from linkspec.language.spec import Location
from linkspec.sources.opening import OpenSource
from linkspec.sources.parts import Part, Scan

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from linkspec.sources.desk import Desk

_TABLE = "table:"
_FORMATS = {"csv": "csv", "tsv": "csv", "txt": "csv", "json": "json", "jsonl": "json", "ndjson": "json"}
_FORMATS |= {"orc": "orc", "avro": "avro", "parquet": "parquet", "pq": "parquet"}
_NUMBER = re.compile(r"double|float|decimal|(tiny|small|big)?int\b")


def open_on_spark(
    location: Location, folder: Path, stand_in: Any, session: Callable[[], SparkSession]
) -> OpenSource | None:
    """None for a source that linkspec's own readers take."""
    if is_spark_frame(stand_in):
        label = f"the table given for `{location.name}`"
        return OpenSource(location.name, None, (), [SparkPart(label, stand_in, (frame_view(location.name),))])
    if stand_in is not None and not isinstance(stand_in, str | os.PathLike):
        return None
    written, folder = (location.path, folder) if stand_in is None else (os.fspath(stand_in), Path.cwd())
    local = os.path.abspath(folder / os.path.expanduser(written))
    is_url = re.match(r"(?i)(?!https?:|s?ftp:)[a-z][\w+.-]+:/", written)
    if not (
        written.startswith(_TABLE) or is_url or os.path.isdir(local) or written.endswith((".orc", ".avro"))
    ):
        return None
    spark = session()
    try:
        with explained(f"read {written}"):
            if written.startswith(_TABLE):
                names = tuple(
                    quoted or bare
                    for quoted, bare in re.findall(r"`([^`]+)`|([^.]+)", written[len(_TABLE) :])
                )
                part = SparkPart(written, spark.table(".".join(f"`{name}`" for name in names)), names)
            else:
                url = written if is_url else "file:" + re.sub(r"[][{}\\]", r"\\\g<0>", local)
                options = _options(spark, url, location)
                reader = spark.read.format(options["format"])
                part = SparkPart(written, reader.options(**options).load(), options=options)
    except LinkspecError as error:
        raise InputError(str(error)) from error
    return OpenSource(location.name, written, (), [part])


class SparkPart(Part):
    """A table has `names`; files have `options`."""

    on_spark = True

    def __init__(
        self,
        label: str,
        frame: DataFrame,
        names: tuple[str, ...] = (),
        options: Mapping[str, str] | None = None,
    ) -> None:
        self.label, self.header, self._types = label, frame.columns, dict(frame.dtypes)
        self._names, self._options = names, options or {}

    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        names = {name: self.header[place] for name, place in wanted.items()}
        numbers = frozenset(name for name, stored in names.items() if _NUMBER.match(self._types[stored]))
        is_csv = self._options.get("format") == "csv"
        return Scan("spark", self._names, self._types, names, self._options, numbers, has_empty_rows=is_csv)


def _options(spark: SparkSession, url: str, location: Location) -> dict[str, str]:
    """The first file's name gives the format. A row that does not fit it stops the run."""
    from pyspark.errors import AnalysisException

    try:
        spark.read.format("binaryFile").load(f"{url}/_delta_log/*.json").inputFiles()
        return {"format": "delta", "path": url}  # Its Parquet files hold deleted rows too.
    except AnalysisException:
        files = spark.read.format("binaryFile").load(url).inputFiles()
    if not files:
        raise InputError(f"there is no file in {url}")
    suffixes = PurePosixPath(min(files)).name.lower().split(".")[:0:-1]
    format = next((_FORMATS[suffix] for suffix in suffixes if suffix in _FORMATS), "parquet")
    options = {"format": format, "path": url}
    if format in ("csv", "json"):
        options |= {"mode": "FAILFAST", "encoding": location.encoding or "UTF-8"}
    if format == "json":
        options |= {"primitivesAsString": "true"}
    if format == "csv":
        lines = spark.read.text(url).head(1)
        separator = max(",;\t|", key=(lines[0][0] if lines else "").count)
        options |= {"sep": separator, "header": "true", "escape": '"', "multiLine": "true"}
        options |= {"enforceSchema": "false", "columnPruning": "false"}
    return options

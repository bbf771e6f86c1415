"""A source, opened far enough to know its columns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from linkspec.engines.duckdb_connection import first_line
from linkspec.errors import InputError, LinkspecError
from linkspec.language.spec import Location
from linkspec.output.scratch import is_disk_full
from linkspec.sources.delimited import Delimited
from linkspec.sources.desk import Desk
from linkspec.sources.json_lines import JsonLines
from linkspec.sources.parquet import Parquet
from linkspec.sources.parts import Part, Scan, printable
from linkspec.sources.paths import find_files
from linkspec.sources.text import inner_suffix

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DATABASES = (".duckdb", ".ddb", ".db", ".sqlite", ".sqlite3", ".db3")
_SURVEYS = (".sas7bdat", ".xpt", ".sav", ".zsav", ".por", ".dta")


@dataclass(frozen=True)
class OpenSource:
    name: str
    written: str | None  # the path; None for a data frame
    files: Sequence[Path]
    parts: Sequence[Part]

    @property
    def columns(self) -> list[str]:
        """Those of the first file. The others must have each that the spec uses, in any order."""
        return list(dict.fromkeys(self.parts[0].columns))

    def scans(self, wanted: Sequence[str], desk: Desk, stem: str) -> list[Scan]:
        """Neighbouring files of one shape share a scan."""
        scans: list[Scan] = []
        for number, part in enumerate(self.parts, 1):
            copy = f"inputs/{stem}.parquet" if len(self.parts) == 1 else f"inputs/{stem}/{number}.parquet"
            with reading(part.label):
                scan = part.scan(part.places(wanted), desk, copy)
            last = scans[-1] if scans else None
            if last and replace(last, paths=scan.paths) == scan and list(last.types) == list(scan.types):
                scans[-1] = replace(scan, paths=last.paths + scan.paths)
            else:
                scans.append(scan)
        return scans


def open_source(location: Location, folder: Path, stand_in: Any, desk: Desk) -> OpenSource:
    """`stand_in` is None, a data frame, or a path that starts at the working directory."""
    if stand_in is None:
        written = location.path
    elif isinstance(stand_in, str | os.PathLike):
        written, folder = os.fspath(stand_in), Path.cwd()
    else:
        from linkspec.sources.frames import open_frame

        label = f"the table given for `{location.name}`"
        with reading(label):
            return OpenSource(location.name, None, (), [open_frame(stand_in, label)])
    with reading(written):
        files = find_files(written, folder)
    parts = []
    for path in files:
        label = written if len(files) == 1 else os.path.relpath(path, folder)
        with reading(label):
            parts.append(_open_file(path, label, location, desk))
    return OpenSource(location.name, written, files, parts)


def _open_file(path: Path, label: str, location: Location, desk: Desk) -> Part:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        from linkspec.sources.excel import Sheet

        return Sheet(path, label, location.sheet)
    if suffix in _DATABASES:
        from linkspec.sources.databases import open_database

        return open_database(path, label, location.table, desk)
    if suffix in _SURVEYS:
        from linkspec.sources.survey import Survey

        return Survey(path, label, location.encoding)
    if suffix in (".parquet", ".pq", ".parq"):
        return Parquet(path, label, desk)
    if inner_suffix(path) in (".jsonl", ".ndjson", ".json"):
        return JsonLines(path, label, location.encoding, desk)
    return Delimited(path, label, location.encoding, desk)


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Each library has exceptions of its own for a damaged file. To the user they are all one."""
    try:
        yield
    except (LinkspecError, MemoryError):
        raise
    except Exception as error:
        if is_disk_full(error):
            raise
        cause = getattr(error, "strerror", None) or first_line(error) or type(error).__name__
        raise InputError(f"cannot read {label}: {printable(cause, 300)}") from error

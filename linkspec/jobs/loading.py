"""Reading sources into the engine, and making sure that no record was lost or misnamed on the way."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

from linkspec.compiler.load import (
    copy_step,
    file_stem,
    is_held,
    load_step,
    raw_table,
    read_columns,
    used_columns,
)
from linkspec.compiler.steps import Step
from linkspec.engines.base import Engine, EngineError, as_rows
from linkspec.errors import InputError
from linkspec.language.spec import Spec
from linkspec.output.manifest import sha256
from linkspec.sources.delimited import Delimited, Lines
from linkspec.sources.desk import Desk
from linkspec.sources.opening import OpenSource, reading
from linkspec.sources.parquet import with_plain_columns
from linkspec.sources.parts import printable
from linkspec.sources.text import TextPart

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


class Load:
    """One source on its way in. Its files are hashed, and their lines counted, while the engine reads."""

    def __init__(
        self,
        spec: Spec,
        source: OpenSource,
        engine: Engine,
        desk: Desk,
        background: Executor,
        only: Sequence[str] | None = None,
    ) -> None:
        self.name, self.engine = source.name, engine
        self._spec, self._source, self._desk = spec, source, desk
        self._background, self._only = background, only
        self._prepare()
        files = source.files or [desk.folder / path for scan in self._scans for path in scan.paths]
        self._sha256 = background.submit(lambda: None if source.parts[0].on_spark else files_sha256(files))

    def _prepare(self) -> None:
        wanted = read_columns(self._spec, self.name)
        self._scans = self._source.scans(wanted, self._desk, file_stem(self._spec, self.name))
        self.is_view = (
            self.engine.dialect.name == "duckdb" and self._only is None and not is_held(self._scans)
        )
        if self.is_view:
            with reading(self._source.written or self.name):
                self._scans = [with_plain_columns(scan, self._desk) for scan in self._scans]
        self._lines: dict[Delimited, Future[Lines]] = {
            part: self._background.submit(part.lines)
            for part in self._source.parts
            if isinstance(part, Delimited) and self._only is None
        }

    @property
    def step(self) -> Step:
        return load_step(self.engine.dialect, self._spec, self.name, self._scans, self._only)

    @property
    def numbers(self) -> frozenset[str]:
        """The columns that were stored as numbers, whose spelling is therefore not in doubt."""
        return frozenset().union(*(scan.numbers for scan in self._scans))

    @property
    def dates(self) -> frozenset[str]:
        """The columns that were stored as dates, and are known to be spelt as 1985-03-04 is."""
        found = (
            frozenset(name for name in scan.plain if scan.types[scan.names[name]] == "DATE")
            for scan in self._scans
        )
        return frozenset.intersection(*found)

    def run_with_care(self) -> None:
        """What DuckDB refuses in place goes by way of a copy, which mends it or says what is wrong."""
        done = len(self.engine.steps)
        try:
            self.engine.run(self.step)
        except EngineError:
            parts = [part for part in self._source.parts if isinstance(part, TextPart) and part.in_place]
            if not parts:
                raise
            self.engine.withdraw(done)
            for part in parts:
                with reading(part.label):
                    part.give_up_in_place()
            self._prepare()
            self.engine.run(self.step)

    def check(self) -> dict[str, Any]:
        """What summary.json says of this input."""
        if self._only is not None:
            return {"sha256": self._sha256.result()}
        id = self._spec.sources[self.name].id
        edited = any(part.edited for part in self._source.parts)
        headings = [(column, column) for column in used_columns(self._spec, self.name)]
        headings += [("linkspec_id", id)] if id else []
        [counts] = self._ask("load/count", id=id, headings=headings if edited else [])
        with reading(self._source.written or self.name):
            empty_rows = self._empty_rows(counts["records"])
            digest = self._sha256.result()
        if edited:
            self._refuse_rows_that_are_not_records(counts)
        if counts["ids"] < counts["records"]:
            raise self._bad_ids(counts)
        facts = {
            "path": self._source.written,
            "sha256": digest,
            "rows": counts["records"],
            "empty_rows": empty_rows,
        }
        if len(self._source.files) > 1:
            facts["files"] = len(self._source.files)
        if encodings := sorted({part.encoding for part in self._source.parts if isinstance(part, TextPart)}):
            facts["encoding"] = ", ".join(encodings)
        return facts

    def hand_over(self, engine: Engine) -> None:
        """To the engine that runs the job, if that is another, by way of a copy."""
        if engine is not self.engine:
            stem = f"inputs/{file_stem(self._spec, self.name)}.tidy"
            self.engine.export(raw_table(self.name), stem, "parquet")
            engine.run(copy_step(engine.dialect, self._spec, self.name, f"{stem}.parquet"))

    def _empty_rows(self, records: int) -> int:
        """Each line of a CSV file is a record, part of a record, or empty."""
        left_out = sum(part.empty_rows for part in self._source.parts)
        lines = {part: future.result() for part, future in self._lines.items()}
        spare = sum(found.count for found in lines.values()) - records
        if spare != sum(found.blank_at_end for found in lines.values()):
            spare -= sum(part.breaks_in_values(self._desk) for part, found in lines.items() if found.quoted)
        return left_out + (max(spare, 0) if len(lines) == len(self._source.parts) else 0)

    def _refuse_rows_that_are_not_records(self, counts: dict[str, Any]) -> None:
        if counts.get("second_header"):
            raise InputError(
                f"record {counts['second_header']:,} of source `{self.name}` repeats the header",
                "remove that row; a glob reads several files without joining them first",
            )
        for last in self._ask("load/record", row=counts["records"]):
            del last["linkspec_row"]
            id = last["linkspec_id"] if self._spec.sources[self.name].id else None
            words = {cell for cell in last.values() if cell and any(map(str.isalpha, cell))}
            if len(words) == 1 and _TOTAL.fullmatch(word := words.pop()) and id in (None, word):
                raise InputError(
                    f"the last row of source `{self.name}` is a total, not a record", "remove it"
                )

    def _bad_ids(self, counts: dict[str, Any]) -> InputError:
        found = self._ask("load/bad_ids")
        where = f"the id `{self._spec.sources[self.name].id}` of source `{self.name}`"
        fix = "give each record an id of its own, or leave out `id` to number the records"
        if found[0]["id"] is None:
            others = found[0]["times"] - 1
            more = f" and {others:,} more" if others else ""
            return InputError(f"{where} is missing in record {found[0]['first_row']:,}{more}", fix)
        shown = "; ".join(
            f"`{printable(bad['id'])}` is in records {bad['first_row']:,} and {bad['last_row']:,}"
            + (f" and {bad['times'] - 2:,} more" if bad["times"] > 2 else "")
            for bad in found
        )
        return InputError(
            f"{where} repeats ({counts['ids']:,} ids for {counts['records']:,} records): {shown}", fix
        )

    def _ask(self, template: str, **values: Any) -> list[dict[str, Any]]:
        query = self.engine.dialect.render(template, table=raw_table(self.name), **values)
        return as_rows(self.engine.fetch(query))


def run_loads(engine: Engine, loads: Sequence[Load]) -> None:
    """Numbering a file's rows takes one thread, so sources are read side by side."""
    done = len(engine.steps)
    if len(copied := [load for load in loads if not load.is_view and load.engine is engine]) > 1:
        try:
            engine.run_together([load.step for load in copied])
            loads = [load for load in loads if load not in copied]
        except EngineError:
            engine.withdraw(done)
    for load in loads:
        load.run_with_care()


def files_sha256(files: Sequence[Path]) -> str:
    """Of the file; for several, of their hashes, each on a line."""
    digests = [sha256(file) for file in files]
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(f"{digest}\n" for digest in digests).encode()).hexdigest()

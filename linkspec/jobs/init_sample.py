"""The SQL behind `init`: a sample of each file, its profile, its readings and its likely matches."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from linkspec.catalogue.nicknames import NICKNAMES
from linkspec.catalogue.types import TYPES
from linkspec.compiler.expressions import Scope
from linkspec.compiler.load import raw_table
from linkspec.compiler.spellings import DATE_PATTERNS, NUMBER_PATTERNS
from linkspec.engines.base import Engine, as_rows
from linkspec.engines.duckdb_connection import exact_pattern
from linkspec.errors import InputError
from linkspec.jobs.spelling_rules import Tally
from linkspec.language.loader import load_spec
from linkspec.starting.columns import DOUBTFUL_PLACEHOLDERS, PLACEHOLDERS, SHAPES, Column, File
from linkspec.starting.readings import Reading
from linkspec.starting.sample import Pairs, Values

_LEAST_RECORDS = 4_000
_MOST_CELLS = 600_000
_SHAPED_VALUES = 400
_PAIRS_PER_RECORD = 30


class Sampler:
    """Of one file, which is loaded. `source` is its number."""

    def __init__(self, engine: Engine, source: int, file: File) -> None:
        self._engine, self._source, self._file = engine, source, file

    def profile(self, columns: Sequence[str]) -> None:
        """Draws the sample, and fills in the file's `sampled`, `missing` and `columns`."""
        file = self._file
        # Two samples of 25√n records from files of n have some 600 of their matches in common.
        wanted = max(_LEAST_RECORDS, int(25 * math.sqrt(file.rows)))
        file.sampled = min(file.rows, wanted, _MOST_CELLS // len(columns))
        self._run("sample", columns=columns, size=file.sampled)
        file.missing = self._placeholders()
        found = self._ask(
            "profile",
            columns=columns,
            shapes=SHAPES,
            numbers=NUMBER_PATTERNS,
            most=_SHAPED_VALUES,
            nicknames=exact_pattern(NICKNAMES),
        )
        by_place = {row["place"]: row for row in found}
        file.columns = [_column(name, place, by_place.get(place)) for place, name in enumerate(columns)]
        self._refuse_values_as_headings(sum(row["has_heading"] for row in found))
        if file.missing:
            self._run("blank", columns=columns)

    def tally(self, column: Column, kind: str) -> Tally:
        about = {
            "table": "tally",
            "label": "",
            "kind": kind,
            "sql": self._engine.dialect.identifier(column.name),
        }
        patterns = {"date_patterns": DATE_PATTERNS, "numbers": NUMBER_PATTERNS}
        self._engine.execute(
            self._engine.dialect.render(
                "values/settle_spellings", raw=f"sample_{self._source}", columns=[about], **patterns
            )
        )
        return Tally(self._engine.rows("tally"))

    def values(self, readings: Sequence[Reading]) -> list[Values]:
        """Leaves the table that `likely_pairs` reads."""
        self._run("readings", readings=[self._compiled(reading) for reading in readings])
        table = self._engine.read(f"readings_{self._source}", "reading", "record")
        arrays = (table[name].reshape(len(readings), -1) for name in ("label", "plain", "amount"))
        return [Values(*parts) for parts in zip(readings, *arrays, strict=True)]

    def is_id(self, column: Column) -> bool:
        return column.distinct == self._file.sampled and self._ask("is_id", column=column.name)[0]["is_id"]

    def _placeholders(self) -> list[str]:
        """`Na` and `Null` are surnames and `None` is an answer, unless they turn up in several columns."""
        found = self._ask("placeholders", certain=PLACEHOLDERS, doubtful=DOUBTFUL_PLACEHOLDERS)
        columns = Counter(row["value"] for row in found)
        chosen = []
        for row in found:
            value, often = row["value"], row["n"] >= max(3, 0.003 * self._file.sampled)
            if row["doubtful"]:
                is_placeholder = columns[value] > 1 or (often and not value.istitle())
            else:
                is_placeholder = often or not any(map(str.isdigit, value))
            chosen += [value] * is_placeholder
        return list(dict.fromkeys(chosen))

    def _refuse_values_as_headings(self, recurring: int) -> None:
        """With no header, a run would lose the first record, and the spec would show it."""
        columns = self._file.columns
        telling = r"\S+@\S+\.\S+|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{7,}"
        alike = any(
            re.fullmatch(telling, column.name)
            and len(column.name) in range(column.lengths[0] - 2, column.lengths[1] + 3)
            for column in columns
        )
        if alike or recurring >= max(2, len(columns) / 3):
            raise InputError(
                f"the first row of {self._file.path} looks like a record, not a header",
                "add a first row that names the columns",
            )

    def _compiled(self, reading: Reading) -> dict[str, str]:
        """The reading's SQL comes from its text, as in a run."""
        line = f"field `the reading`: {reading.type} = {reading.expression}"
        text = f'linkspec 1\nsource s "s"\ndedupe s\n{line}\n'
        names = [column.name for column in reading.columns]
        (field,) = load_spec(text, "the draft", Path(), lambda _: names).fields.values()
        value, kind = field.values["s"], TYPES[reading.type].kind
        scope = Scope(self._engine.dialect, {value: reading.spelling} if reading.spelling else {})
        sql = scope.date_digits(value) if kind == "date" else scope.sql(value)
        if reading.columns[0].has_few_values and kind == "text" and reading.type not in ("code", "postcode"):
            return {"sql": sql, "kind": "label"}
        return {
            "sql": sql,
            "kind": "words" if reading.is_wordy else "number" if reading.role == "year" else kind,
        }

    def _render(self, template: str, values: dict[str, Any]) -> str:
        common = {"source": self._source, "raw": raw_table(self._file.name), "missing": self._file.missing}
        return self._engine.dialect.render(f"init/{template}", **common, **values)

    def _run(self, template: str, **values: Any) -> None:
        self._engine.execute(self._render(template, values))

    def _ask(self, template: str, **values: Any) -> list[dict[str, Any]]:
        return as_rows(self._engine.fetch(self._render(template, values)))


def likely_pairs(engine: Engine, files: Sequence[File]) -> tuple[list[Pairs], list[Pairs]]:
    """Of the first file with each other, records that are each other's nearest; and each record's nearest
    in its own file."""
    records = sum(file.sampled for file in files)
    found = engine.fetch(
        engine.dialect.render(
            "init/likely_pairs",
            sources=len(files),
            records=records,
            most_pairs=_PAIRS_PER_RECORD * max(records, _LEAST_RECORDS),
            # More than the rarest word gives by itself.
            least_bits=round(1.4 * math.log2(records), 2),
        )
    )
    pairs = Pairs(found["left"], found["right"], found["similarity"])

    def between(left: int, right: int) -> np.ndarray:
        return np.asarray((found["left_source"] == left) & (found["right_source"] == right))

    across = [pairs.where(between(0, other) & found["mutual"]) for other in range(1, len(files))]
    return across, [pairs.where(between(source, source)) for source in range(len(files))]


def _column(name: str, place: int, row: dict[str, Any] | None) -> Column:
    if row is None:
        return Column(name, place)
    shares = {key.removeprefix("is_"): share for key, share in row.items() if key.startswith("is_")}
    lengths, span = (row["shortest"], row["longest"]), (row["low"], row["high"])
    return Column(
        name, place, row["filled"], row["distinct"], row["usual"], row["words"], lengths, span, shares
    )

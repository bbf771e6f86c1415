"""Settle how a source spells its dates and numbers, from its own values, or say which line would."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from linkspec.compiler.expressions import Scope
from linkspec.compiler.spellings import DATE_PATTERNS, NUMBER_PATTERNS, PLAIN, Spelling, Spellings
from linkspec.engines.base import Engine
from linkspec.errors import InputError
from linkspec.jobs.spelling_rules import Doubt, Tally, date_spelling, number_spelling
from linkspec.language.expressions import Column, Convert, Expr, columns_in, walk
from linkspec.language.names import as_typed
from linkspec.language.spec import Field, Source, Spec


@dataclass(frozen=True)
class _Reading:
    """A conversion of text to a date or number, and the first field, if any, that makes it."""

    convert: Convert
    field: Field | None

    @property
    def label(self) -> str:
        names = ", ".join(f"`{name}`" for name in columns_in(self.convert))
        return f"column {names}" if isinstance(self.convert.value, Column) else f"the text made from {names}"


def settle_spellings(
    engine: Engine, spec: Spec, source_name: str, typed: Collection[str] = (), dates: Collection[str] = ()
) -> Spellings:
    """Run after the source's load step. Raises InputError where the values cannot settle it.

    `typed` names the columns that were stored as numbers, whose text always has a decimal point, and
    `dates` those known to hold only plain dates.
    """
    source = spec.sources[source_name]
    settler = _Settler(engine, spec, source)
    pending = []
    for reading in _readings(spec, source):
        if reading.convert.kind == "number" and set(columns_in(reading.convert)) <= set(typed):
            settler.spellings[reading.convert] = Spelling(decimal=".")
        elif reading.convert in [Convert("date", Column("text", name)) for name in dates]:
            settler.spellings[reading.convert] = Spelling(plain=True)
        else:
            pending.append(reading)
    while pending:
        # A conversion inside another is settled first, since the outer one reads its result.
        waiting = {reading.convert for reading in pending}
        ready = [reading for reading in pending if waiting.isdisjoint(walk(reading.convert.value))]
        settler.settle(ready)
        pending = [reading for reading in pending if reading not in ready]
    return settler.spellings


def _readings(spec: Spec, source: Source) -> list[_Reading]:
    found: dict[Expr, _Reading] = {}
    for expr, field in _expressions(spec, source):
        for node in walk(expr):
            if (
                isinstance(node, Convert)
                and node.kind in PLAIN
                and node.value.kind == "text"
                and columns_in(node)
            ):
                found.setdefault(node, _Reading(node, field))
    return list(found.values())


def _expressions(spec: Spec, source: Source) -> Iterator[tuple[Expr, Field | None]]:
    yield from (
        (field.values[source.name], field) for field in spec.fields.values() if source.name in field.values
    )
    yield from ((expr, None) for expr in (source.where, source.truth) if expr)
    if source.weight:
        yield Convert("number", Column("text", source.weight)), None


class _Settler:
    def __init__(self, engine: Engine, spec: Spec, source: Source) -> None:
        self.spellings: dict[Expr, Spelling] = {}
        self._engine, self._spec, self._source = engine, spec, source
        self._scope = Scope(engine.dialect, self.spellings)
        self._raw = f"raw_{source.name}"

    def settle(self, readings: list[_Reading]) -> None:
        declared = self._source.location.decimal
        numbers = [reading for reading in readings if reading.convert.kind == "number"]
        odd = self._not_plain(readings)
        tallies = self._tally(odd)
        # 1.234 is plain only in a source that shows no sign of decimal commas.
        commas = any(tally.count("comma") > tally.count("point") for tally in tallies.values())
        if commas or declared == ",":
            tallies |= self._tally([reading for reading in numbers if reading not in odd])
        for reading in readings:
            try:
                if reading.convert not in tallies:
                    spelling = Spelling(plain=True)
                elif reading in numbers:
                    spelling = number_spelling(tallies[reading.convert], declared, commas)
                else:
                    spelling = date_spelling(tallies[reading.convert])
            except Doubt as doubt:
                place = f"{reading.label} of source `{self._source.name}`"
                raise InputError(f"{place} {doubt}", self._fix(reading, doubt)) from None
            self.spellings[reading.convert] = spelling

    def _not_plain(self, readings: list[_Reading]) -> list[_Reading]:
        table = f"plain_{self._source.name}"
        columns = [
            {"sql": self._scope.sql(reading.convert.value), "plain": PLAIN[reading.convert.kind]}
            for reading in readings
        ]
        title = f"check the dates and numbers of {self._source.name}"
        self._run("values/settle_plain", title, table=table, columns=columns)
        (counts,) = self._engine.rows(table)
        return [reading for reading, count in zip(readings, counts.values(), strict=True) if count]

    def _tally(self, readings: list[_Reading]) -> dict[Expr, Tally]:
        if not readings:
            return {}
        columns = [
            {
                "table": f"spellings_{self._source.name}_{number}",
                "label": reading.label,
                "kind": reading.convert.kind,
                "sql": self._scope.sql(reading.convert.value),
            }
            for number, reading in enumerate(readings, 1)
        ]
        title = f"count the spellings of dates and numbers in {self._source.name}"
        patterns = {"date_patterns": DATE_PATTERNS, "numbers": NUMBER_PATTERNS}
        self._run("values/settle_spellings", title, columns=columns, **patterns)
        return {
            reading.convert: Tally(self._engine.rows(column["table"]))
            for reading, column in zip(readings, columns, strict=True)
        }

    def _run(self, template: str, title: str, **values: object) -> None:
        self._engine.run(self._engine.dialect.step(template, title, raw=self._raw, **values))

    def _fix(self, reading: _Reading, doubt: Doubt) -> str:
        convert, field, source = reading.convert, reading.field, self._source
        if convert.kind == "number":
            return (
                f"at the end of the source's line ({source.location.line}), add "
                '`decimal "."` if 1,234.5 is how it writes numbers, or `decimal ","` if 1.234,5 is'
            )
        lines = ""
        for formats, meaning in doubt.choices:
            value = as_typed(convert.value.name) if isinstance(convert.value, Column) else "…"
            call = "parse_date({}, {})".format(value, ", ".join(f'"{text}"' for text in formats))
            lines += f"\n      {_field_line(reading, source.name, call) or call}  # {meaning}"
        line = field.line if field else source.location.line
        return f"on line {line} of {self._spec.name}, write{' one of' if doubt.choices[1:] else ''}{lines}"


def _field_line(reading: _Reading, source_name: str, call: str) -> str | None:
    """The field's whole statement with `call` for this source, where every source reads a bare column."""
    field = reading.field
    if field is None or field.values[source_name] != reading.convert:
        return None
    parts = []
    for name, value in field.values.items():
        if not (isinstance(value, Convert) and isinstance(value.value, Column)):
            return f"{as_typed(source_name)} = {call}" if len(field.values) > 1 else None
        parts.append(f"{as_typed(name)} = {call if name == source_name else as_typed(value.value.name)}")
    start = f"field {as_typed(field.name)}: {field.type}"
    return f"{start} {{ {'  '.join(parts)} }}" if parts[1:] else f"{start} = {call}"

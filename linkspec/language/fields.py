"""Checks `field` and `shared` lines, and knows which sources have each field."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from linkspec.catalogue.types import TYPES
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import Expr
from linkspec.language.outline import Outline
from linkspec.language.records import Absent, Record
from linkspec.language.spec import Field
from linkspec.language.syntax import branches, line_of, mistake, tokens


class Fields:
    """`used` names the sources that the spec links or fuses; no other needs any field."""

    def __init__(self, outline: Outline, records: Mapping[str, Record], used: Sequence[str]) -> None:
        self._outline, self._records = outline, records
        self._absent: dict[tuple[str, str], Absent] = {}
        self._doubtful: set[str] = set()
        shared = [
            name for line in outline.all("shared") for name in outline.known(tokens(line, "NAME"), "field")
        ]
        self.checked: dict[str, Field] = {}
        for name, statement in outline.fields.items():
            type_name = outline.field_types[name]
            values = self._values(name, used)
            is_shared = TYPES[type_name].shared or name in shared
            self.checked[name] = Field(name, type_name, values, is_shared, line_of(statement))

    def has(self, field: str, source: str) -> bool:
        """Whether the source has the field, or would have but for a mistake that is already reported."""
        return (field, source) not in self._absent

    def is_certain(self, field: str) -> bool:
        """Whether it is known which sources have the field."""
        return field not in self._doubtful

    def require(self, field: str, sources: Iterable[str]) -> None:
        for source in sources:
            with self._outline.report.part():
                if not self.has(field, source):
                    self._doubtful.add(field)
                    raise self._absent[field, source]

    def _values(self, name: str, used: Sequence[str]) -> dict[str, Expr]:
        report, statement = self._outline.report, self._outline.fields[name]
        items = branches(statement, "value")
        named = self._outline.known((tokens(item)[0] for item in items), "source")
        with report.part():
            if tokens(statement, "LBRACE") and not items:
                raise mistake(
                    statement, f"the group of `{name}` is empty", "add `SOURCE = column`, or remove it"
                )
        values = {}
        for source in dict.fromkeys((*used, *named)):
            try:
                values[source] = self._records[source].value(name)
            except Absent as absent:
                self._absent[name, source] = absent
            except Mistake as problem:
                self._doubtful.add(name)
                with report.part():
                    raise problem
        if len(named) < len(items) or (tokens(statement, "LBRACE") and not items):
            self._doubtful.add(name)
            self._absent = {
                key: absent for key, absent in self._absent.items() if key[0] != name or key[1] in named
            }
        if not items and any(self._records[source].columns is None for source in used):
            self._doubtful.add(name)
        self.require(name, named)
        if not items and not any(self.has(name, source) for source in used):
            self.require(name, used)
        if not self._records and not items:
            with report.part():
                Record("", None, self._outline).value(name)
        return {source: value for source, value in values.items() if source in used}

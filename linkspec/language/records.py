"""What names mean within one record of one source: its columns, and the fields made from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from lark import Tree

from linkspec import limits
from linkspec.catalogue.types import TYPES
from linkspec.language.diagnostics import Diagnostic, Mistake
from linkspec.language.expressions import Clean, Column, Expr, Kind
from linkspec.language.names import as_typed, folded, listing, nearest, suggestion
from linkspec.language.outline import Outline
from linkspec.language.parser import too_deep
from linkspec.language.syntax import Node, branches, mistake, text_of, tokens
from linkspec.language.typer import Typer


class Absent(Mistake):
    """A source lacks a column or a field. That is a mistake only where the spec needs it there."""

    def __init__(self, describe: Callable[[], Mistake]) -> None:
        self._describe = describe

    @cached_property
    def diagnostic(self) -> Diagnostic | None:  # type: ignore[override]
        return self._describe().diagnostic


class Record:
    """`columns` is None where the source could not be read: any name may then be a column."""

    def __init__(self, source: str, columns: Sequence[str] | None, outline: Outline) -> None:
        self.source, self.columns, self.outline = source, columns, outline
        self._by_folded: dict[str, list[str]] = {}
        for column in columns or ():
            self._by_folded.setdefault(folded(column), []).append(column)
        self._values: dict[str, Expr | Mistake] = {}
        self._chain_lengths: dict[str, int] = {}
        self.depth = 0  # of the expression being checked, through every field that it names
        self._open: list[str] = []  # the fields being worked out, each named by the one before

    def find_column(self, name: str, node: Node) -> str | None:
        """The header that `name` means: itself, or else the one that differs only in case and spaces."""
        matches = self._by_folded.get(folded(name), [])
        if self.columns is None or matches.count(name) == 1:
            return name
        if len(matches) > 1:
            fix = (
                "rename one in the file"
                if name in matches
                else "write the one you mean exactly, in backticks"
            )
            raise mistake(
                node, f"`{name}` could be the column {listing(matches, 'or')} of `{self.source}`", fix
            )
        return matches[0] if matches else None

    def column(self, name: str, node: Node) -> str:
        if (column := self.find_column(name, node)) is None:
            raise self.no_column(name, node)
        return column

    def no_column(self, name: str, node: Node, others: Sequence[str] = ()) -> Absent:
        def describe() -> Mistake:
            columns = self.columns or ()
            longer = [c for c in columns if as_typed(c) != c and folded(c).startswith(folded(name))]
            fix = suggestion(name, columns, "columns")
            if match := nearest(name, [*columns, *others]) or next(iter(longer), None):
                fix = suggestion(match, [match], "columns")
            return mistake(node, f"`{self.source}` has no column `{name}`", fix)

        return Absent(describe)

    def value(self, field: str) -> Expr:
        """The field's expression over this source's columns, not yet cleaned."""
        if field not in self._values:
            self._open.append(field)
            try:
                self._values[field] = self._work_out(field)
            except Mistake as problem:
                self._values[field] = problem
            self._open.pop()
        if isinstance(value := self._values[field], Mistake):
            raise value.with_traceback(None)
        return value

    def cleaned(self, field: str, node: Node) -> Expr:
        """A field that another expression names, written out in place."""
        if field in self._open:
            circle = " → ".join([*self._open[self._open.index(field) :], field])
            fix = "define one of them from a column"
            raise mistake(node, f"these fields are defined by each other: {circle}", fix)
        too_long = len(self._open) >= limits.MAX_FIELD_CHAIN
        if not too_long:
            value = self.value(field)
            length = self._chain_lengths.get(field, 1) + 1
            too_long = bool(self._open) and length > limits.MAX_FIELD_CHAIN
        if too_long:
            message = f"more than {limits.MAX_FIELD_CHAIN} fields are defined one by the next"
            raise mistake(node, message, "define some of them from columns")
        if self._open:
            self._chain_lengths[self._open[-1]] = max(length, self._chain_lengths.get(self._open[-1], 1))
        return Clean(value.kind, self.outline.field_types[field], value)

    def _work_out(self, field: str) -> Expr:
        statement = self.outline.fields[field]
        name, type_name = tokens(statement, "NAME")
        definitions = branches(statement)
        if tokens(statement, "LBRACE"):
            definitions = [
                branches(item)[0] for item in definitions if text_of(tokens(item)[0]) == self.source
            ]
            if not definitions:
                fix = f"add `{as_typed(self.source)} = …` to its group, or write `compare {name} never`"
                raise Absent(
                    lambda: mistake(name, f"the field `{field}` has no value in `{self.source}`", fix)
                )
        definition = definitions[0] if definitions else Tree("name", [name])
        return _FieldTyper(self, field).check(definition, TYPES[text_of(type_name)].kind)


class _RecordTyper(Typer):
    def __init__(self, record: Record) -> None:
        super().__init__(record.outline.field_types)
        self.record = record

    def typed(self, node: Tree, want: Kind | None = None) -> Expr:
        self.record.depth += 1
        try:
            if self.record.depth > limits.MAX_NESTING:
                raise too_deep(node)
            return super().typed(node, want)
        finally:
            self.record.depth -= 1

    def _column(self, name: str, node: Node) -> Expr | None:
        column = self.record.find_column(name, node)
        return None if column is None else Column("text", column)


class _FieldTyper(_RecordTyper):
    """In a field's expression a name is a column if there is one, and else a field."""

    def __init__(self, record: Record, field: str) -> None:
        super().__init__(record)
        self.field = field

    def look_up(self, name: str, node: Node) -> Expr | None:
        is_other_field = name in self.field_types and name != self.field
        if (column := self._column(name, node)) or not is_other_field:
            return column
        return self.record.cleaned(name, node)

    def unknown(self, name: str, node: Node) -> Mistake:
        if name != self.field and self.record.outline.is_excused(name):
            return Mistake()
        return self.record.no_column(name, node, [other for other in self.field_types if other != self.field])

    def holds_dates(self, node: Tree) -> bool:
        name = text_of(tokens(node)[0]) if node.data == "name" else ""
        return self.field_types.get(name) == "date" and not branches(self.record.outline.fields[name])


class RowTyper(_RecordTyper):
    """In `where` and `truth` a name is a field if the source has one, and else a column."""

    def look_up(self, name: str, node: Node) -> Expr | None:
        if self.record.outline.is_excused(name) and name not in self.field_types:
            raise Mistake
        if name not in self.field_types:
            return self._column(name, node)
        try:
            return self.record.cleaned(name, node)
        except Absent:
            if column := self._column(name, node):
                return column
            raise

    def unknown(self, name: str, node: Node) -> Mistake:
        return self.record.no_column(name, node, list(self.field_types))

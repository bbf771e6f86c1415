"""A checked expression as SQL. What cannot be computed is NULL, never an error of the engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from linkspec.catalogue.arguments import has_group
from linkspec.catalogue.date_formats import ISO, parse_format
from linkspec.catalogue.functions import FUNCTIONS
from linkspec.catalogue.types import TYPES
from linkspec.compiler.spellings import DATE_FORMATS, EVIDENT, NUMBER_PATTERNS, Spelling, Spellings
from linkspec.compiler.steps import Dialect, dialect
from linkspec.language.expressions import (
    Call,
    Clean,
    Column,
    Constant,
    Convert,
    Expr,
    FieldValue,
    Operation,
    RawSql,
    Test,
)

_UNSETTLED = Spelling(formats=tuple(DATE_FORMATS[name] for name in (*EVIDENT, "own_order")))
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "between", "in")
_OPERATIONS = {
    "negate": "(- {{ a[0] }})",
    "/": "({{ a[0] }} / {{ d.null_if(a[1], 0) }})",
    "!=": "({{ a[0] }} <> {{ a[1] }})",
    "between": "({{ a[0] }} BETWEEN {{ a[1] }} AND {{ a[2] }})",
    "in": "({{ a[0] }} IN ({{ a[1:] | join(', ') }}))",
    "not": "(NOT {{ a[0] }})",
    "is_missing": "({{ a[0] }} IS NULL)",
}
_INFIX = "({{ a | join(' ' ~ operator | upper ~ ' ') }})"
_CAST = "CAST({{ x }} AS {{ d.value_type(kind) }})"
_TRY_CAST = "TRY_" + _CAST


class Scope:
    """`field` and `test` give the SQL of the nodes whose meaning depends on the step."""

    def __init__(
        self,
        dialect: Dialect,
        spellings: Spellings = MappingProxyType({}),
        field: Callable[[FieldValue], str] | None = None,
        test: Callable[[Test], str] | None = None,
    ) -> None:
        self._dialect = dialect
        self._d = dialect.macros
        self._snippet = dialect.snippet
        self._spellings = spellings
        self._field = field
        self._test = test

    def sql(self, expr: Expr) -> str:
        match expr:
            case Constant():
                return self._constant(expr)
            case Column():
                return self._dialect.identifier(expr.name)
            case FieldValue() if self._field:
                return self._field(expr)
            case Test() if self._test:
                return self._snippet("({{ x }})", x=self._test(expr))
            case Clean(kind="text", value=Constant()):
                return self._constant(Constant("text", _cleaned_literal(expr.type, _literal(expr.value))))
            case Clean():
                return self._snippet(TYPES[expr.type].clean, x=self.sql(expr.value))
            case Convert():
                return self._convert(expr)
            case Call(function="parse_date" | "date"):
                return str(self._d.date_from_digits(self.date_digits(expr)))
            case Call():
                return self._call(expr)
            case Operation():
                return self._operation(expr)
            case RawSql():
                return self._raw(expr)
        raise TypeError(f"{expr} has no meaning in this scope")

    def date_digits(self, expr: Expr) -> str:
        """A date as yyyymmdd text. An impossible date has its digits too, in that order."""
        match expr:
            case Clean():
                return self.date_digits(expr.value)
            case Convert(value=value) if value.kind != "date":
                text, spelling = self._text(value), self._spellings.get(expr, _UNSETTLED)
                if spelling.plain:
                    return self._snippet("replace({{ x }}, '-', '')", x=text)
                return self._macro("dates", "any_format", text, spelling.formats)
            case Call(function="parse_date", arguments=(value, *written)):
                formats = [parse_format(str(_literal(text))) for text in written]
                macro = "first_format" if formats[1:] else "any_format"
                # A typed date column reaches us as ISO text, whatever format its CSV twin needs.
                return self._macro("dates", macro, self.sql(value), tuple(dict.fromkeys([*formats, ISO])))
            case Call(function="date"):
                return self._call(expr)
            case Call(function="if", arguments=(condition, *choices)):
                parts = [self.sql(condition), *map(self.date_digits, choices)]
                return self._snippet(FUNCTIONS["if"].sql, x=parts[0], a=parts)
            case Call(function="coalesce"):
                parts = [self._d.digits_from_date(self.sql(expr)), *map(self.date_digits, expr.arguments)]
                return self._snippet(FUNCTIONS["coalesce"].sql, a=parts)
            case Call(function="nullif"):
                parts = [self.date_digits(argument) for argument in expr.arguments]
                return self._bound(parts, (0,), lambda a: self._snippet(FUNCTIONS["nullif"].sql, x=a[0], a=a))
        return str(self._d.digits_from_date(self.sql(expr)))

    def unreadable(self, expr: Expr) -> str | None:
        """A condition, never NULL: there was text, but it could not be read. None if nothing can fail."""
        match expr:
            case Clean():
                return self.unreadable(expr.value)
            case Convert(value=value):
                plain = expr.kind == "number" and self._spellings.get(expr, _UNSETTLED).plain
                safe = plain or expr.kind in ("text", "list", value.kind)
                return self._any([self.unreadable(value), None if safe else self._failed(expr, [value])])
            case Call(function="parse_date" | "date" | "point"):
                inputs = expr.arguments[:1] if expr.function == "parse_date" else expr.arguments
                return self._any([*map(self.unreadable, inputs), self._failed(expr, inputs)])
            case Call(function="if", arguments=(condition, *choices)):
                failures = [self.unreadable(choice) or "FALSE" for choice in choices]
                if set(failures) == {"FALSE"}:
                    return self.unreadable(condition)
                parts = [self.sql(condition), *failures, "FALSE"]
                chosen = self._snippet(FUNCTIONS["if"].sql, x=parts[0], a=parts)
                return self._any([self.unreadable(condition), chosen])
            case Call(function="coalesce"):
                # Another reading makes up for one that failed. A literal in its place does not.
                failed = self._any([self.unreadable(argument) for argument in expr.arguments])
                read = replace(
                    expr, arguments=tuple(a for a in expr.arguments if not isinstance(a, Constant))
                )
                return failed and self._snippet("({{ x }} IS NULL AND {{ y }})", x=self.sql(read), y=failed)
            case Call(arguments=parts_of) | Operation(operands=parts_of):
                return self._any([self.unreadable(part) for part in parts_of])
            case RawSql():
                return self._any([self.unreadable(meaning) for _, meaning in expr.names])
        return None

    def _failed(self, expr: Expr, inputs: Sequence[Expr]) -> str:
        return self._snippet(
            "({% for given in inputs %}{{ given }} IS NOT NULL AND {% endfor %}{{ x }} IS NULL)",
            inputs=[self.sql(given) for given in inputs],
            x=self.sql(expr),
        )

    def _any(self, conditions: Sequence[str | None]) -> str | None:
        present = list(dict.fromkeys(filter(None, conditions)))
        return self._snippet(_INFIX, a=present, operator="or") if present[1:] else next(iter(present), None)

    def _constant(self, expr: Constant) -> str:
        value = float(expr.value) if expr.kind == "number" and expr.value is not None else expr.value
        literal = self._dialect.literal(value)
        if value is None or expr.kind == "date":
            return self._snippet(_TRY_CAST, x=literal, kind=expr.kind)
        return literal

    def _text(self, expr: Expr) -> str:
        return self.sql(expr if expr.kind == "text" else Convert("text", expr))

    def _convert(self, expr: Convert) -> str:
        value, spelling = expr.value, self._spellings.get(expr, _UNSETTLED)
        if value.kind == expr.kind:
            return self.sql(value)
        if expr.kind == "text" or {expr.kind, value.kind} == {"number", "boolean"}:
            return self._macro("conversions", f"{value.kind}_to_{expr.kind}", self.sql(value))
        if spelling.plain:
            return self._snippet(_TRY_CAST, x=self.sql(value), kind=expr.kind)
        if expr.kind == "date":
            return str(self._d.date_from_digits(self.date_digits(expr)))
        if expr.kind == "number":
            marks = ".," if spelling.decimal == "." else ",."
            return self._macro("conversions", "text_to_number", self._text(value), marks, NUMBER_PATTERNS)
        return self._macro("conversions", f"text_to_{expr.kind}", self._text(value))

    def _call(self, expr: Call) -> str:
        function = FUNCTIONS[expr.function]
        literals = [_literal(argument) for argument in expr.arguments]
        return self._bound(
            [self.sql(argument) for argument in expr.arguments],
            [place for place in function.reuses if not isinstance(expr.arguments[place], Constant)],
            lambda a: self._snippet(function.sql, x=a[0], a=a, v=literals, has_group=has_group),
        )

    def _bound(self, arguments: list[str], places: Sequence[int], body: Callable[[list[str]], str]) -> str:
        """`body` of the arguments, with those at `places` computed once however often it writes them."""
        if not places:
            return body(arguments)
        place = places[0]

        def inside(name: str) -> str:
            return self._bound([*arguments[:place], name, *arguments[place + 1 :]], places[1:], body)

        return str(self._d.let(arguments[place], f"linkspec_{place + 1}_", caller=inside))

    def _operation(self, expr: Operation) -> str:
        operator, kinds = expr.operator, [operand.kind for operand in expr.operands]
        a = [self._compared(part) if operator in _COMPARISONS else self.sql(part) for part in expr.operands]
        if operator == "-" and kinds == ["date", "date"]:
            return self._snippet(_CAST, x=self._d.days_between(a[1], a[0]), kind="number")
        if expr.kind == "date":
            date, days = a if kinds[0] == "date" else reversed(a)
            return str(
                self._d.add_days(date, self._macro("conversions", "whole_days", days, operator.strip("+")))
            )
        # An engine may write the subject of IN out once for each choice.
        places = [0] if operator == "in" else []
        template = _OPERATIONS.get(operator, _INFIX)
        result = self._bound(a, places, lambda bound: self._snippet(template, a=bound, operator=operator))
        return self._macro("conversions", "finite", result) if operator in ("*", "/") else result

    def _compared(self, expr: Expr) -> str:
        """Where no arithmetic can overflow, a whole number is written as a person would write it."""
        value = _literal(expr)
        if expr.kind == "number" and value is not None and abs(value) < 1e15 and value == int(value):
            return self._dialect.literal(int(value))
        return self.sql(expr)

    def _raw(self, expr: RawSql) -> str:
        from linkspec.compiler.raw_sql import rewritten

        text, kind = rewritten(expr)
        if kind != expr.kind:
            return self.sql(Convert(expr.kind, replace(expr, kind=kind)))
        if self._dialect.name == "spark":
            from linkspec.compiler.raw_sql_spark import for_spark

            text = for_spark(expr)
        # Brackets make `let` bind even a bare name, as the rewritten text needs.
        meanings = [self._snippet("({{ x }})", x=self.sql(meaning)) for _, meaning in expr.names]
        body = self._macro("conversions", "from_raw", text, kind)
        return self._bound(meanings, range(len(meanings)), lambda _: body)

    def _macro(self, file: str, macro: str, *arguments: Any) -> str:
        template = "{% import 'values/' ~ file ~ '.sql.j2' as macros %}{{ macros[macro](*arguments) }}"
        return self._snippet(template, file=file, macro=macro, arguments=arguments)


def _cleaned_literal(type_name: str, text: str | None) -> Any:
    """Cleaned now, so that the step shows the value and not the whole of its cleaning."""
    from linkspec.compiler.lookup import ask

    duckdb = dialect("duckdb")
    cleaned = duckdb.snippet(
        TYPES[type_name].clean, x=duckdb.snippet(_CAST, x=duckdb.literal(text), kind="text")
    )
    return ask(duckdb.snippet("SELECT {{ x }}", x=cleaned))


def _literal(expr: Expr) -> Any:
    return expr.value if isinstance(expr, Constant) else None

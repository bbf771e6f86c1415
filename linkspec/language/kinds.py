"""Bringing a value to the kind that its place wants, and literals to the spelling of cleaned values."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping, Sequence

from linkspec.catalogue.types import AS_IT_IS, TYPES
from linkspec.language.expressions import Call, Clean, Constant, Convert, Expr, FieldValue, Kind
from linkspec.language.syntax import Node, mistake, written

Typed = tuple[Expr, Node]  # a value, and where it is written

A_KIND: dict[Kind, str] = {
    "text": "text",
    "number": "a number",
    "date": "a date",
    "boolean": "a condition",
    "list": "a list",
    "point": "a point",
}

_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# These give back some part of their first argument, spelt as it was.
_KEEP_SPELLING = ("prefix", "suffix", "substring", "split", "extract", "coalesce", "nullif", "longest_word")
_FIXES: dict[tuple[Kind, Kind], str] = {
    ("date", "number"): "take `year(…)` of it, or subtract another date to get days",
    ("number", "boolean"): "compare it with something, as in `… > 0`",
    ("date", "boolean"): 'compare it with something, as in `… >= "2000-01-01"`',
    ("boolean", "number"): "write `if(…, 1, 0)`",
}


def is_literal(expr: Expr) -> bool:
    return isinstance(expr, Constant)


def is_blank(expr: Expr) -> bool:
    """Blank text is read as missing, so a blank literal can only mean that."""
    return isinstance(expr, Constant) and (expr.value is None or not str(expr.value).strip())


def looks_like(expr: Expr) -> Kind | None:
    """What a text literal would be without its quotation marks."""
    if isinstance(expr, Constant) and isinstance(expr.value, str):
        return "date" if _DATE.fullmatch(expr.value) else "number" if _NUMBER.fullmatch(expr.value) else None
    return None


def as_kind(expr: Expr, kind: Kind, node: Node) -> Expr:
    if expr.kind == kind:
        return expr
    if isinstance(expr, Constant) and (literal := _literal_as(expr, kind, node)):
        return literal
    if "text" in (expr.kind, kind) or (expr.kind, kind) == ("number", "date"):
        return Convert(kind, expr)
    fix = _FIXES.get((expr.kind, kind), f"use {A_KIND[kind]} here")
    raise mistake(node, f"this is {A_KIND[expr.kind]}, where {A_KIND[kind]} is needed", fix)


def date_literal(text: str, node: Node) -> Constant:
    try:
        if _DATE.fullmatch(text):
            return Constant("date", datetime.date.fromisoformat(text).isoformat())
    except ValueError:
        pass
    fix = 'write a real date, year first, as "2000-01-31"; or compare `year(…)` with a number'
    raise mistake(node, f"{written(node)} is not a date", fix)


def _literal_as(literal: Constant, kind: Kind, node: Node) -> Constant | None:
    if literal.value is None or is_blank(literal):
        return Constant(kind, None)
    if kind == "date":
        return date_literal(str(literal.value), node)
    if kind == "text":
        as_typed = written(node).strip("()")  # `007` and `1.50` keep their zeros
        is_plain = literal.kind == "number" and _NUMBER.fullmatch(as_typed)
        return Constant("text", as_typed if is_plain else str(literal.value).lower())
    if kind == "number" and looks_like(literal) == "number":
        return Constant("number", float(literal.value))
    if kind in ("number", "boolean") and literal.kind == "text":
        fix = f"a name takes backticks, not quotation marks: `{literal.value}`"
        raise mistake(node, f"{written(node)} is text, where {A_KIND[kind]} is needed", fix)
    return None


def common_kind(values: Sequence[Typed]) -> Kind:
    """Text gives way to any other kind, since a column is text until it is read as something."""
    others = [(expr, node) for expr, node in values if expr.kind != "text"]
    for expr, node in others:
        first, where = others[0]
        if expr.kind != first.kind:
            fix = _FIXES.get((first.kind, expr.kind)) or _FIXES.get((expr.kind, first.kind))
            raise mistake(
                node,
                f"{A_KIND[first.kind]} and {A_KIND[expr.kind]} do not go together",
                'write a date as "2000-01-31", or take `year(…)` of it'
                if {first.kind, expr.kind} == {"date", "number"}
                else fix or "use values of one kind",
                A_KIND[expr.kind],
                (where, A_KIND[first.kind]),
            )
    return others[0][0].kind if others else "text"


def spelt_like(literal: Expr, other: Expr, field_types: Mapping[str, str]) -> Expr:
    """A text literal with the cleaning that `other` has had: else "Smith" would never equal "smith"."""
    while isinstance(other, Call) and other.function in _KEEP_SPELLING:
        other = other.arguments[0]
    if not isinstance(other, Clean | FieldValue) or not is_literal(literal) or is_blank(literal):
        return literal
    field_type = TYPES[other.type if isinstance(other, Clean) else field_types[other.name]]
    if not literal.kind == field_type.kind == "text" or field_type.clean == AS_IT_IS:
        return literal
    # One that cleans to nothing stays as it is: were it missing, `!=` would be true of no record.
    return Call("text", "coalesce", (Clean("text", field_type.name, literal), literal))

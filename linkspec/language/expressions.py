"""Checked expressions. Every name is resolved, every node has a kind, and every conversion is explicit.

Nodes compare by value, so the same key written in two blocks is one key.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

Kind = Literal["text", "number", "date", "boolean", "list", "point"]
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Expr:
    kind: Kind


@dataclass(frozen=True)
class Constant(Expr):
    """A literal. A date is held as ISO text, and None is the missing value."""

    value: str | int | float | bool | None


@dataclass(frozen=True)
class Column(Expr):
    """A column of the source in hand, under the name in its header. Columns are always text."""

    name: str


@dataclass(frozen=True)
class FieldValue(Expr):
    """A field's cleaned value: of one record in a key, or of one side of a pair in a test."""

    name: str
    side: Side | None = None


@dataclass(frozen=True)
class Convert(Expr):
    """`value` read as `kind`. What cannot be read is missing."""

    value: Expr


@dataclass(frozen=True)
class Clean(Expr):
    """`value` after the cleaning of a field type."""

    type: str
    value: Expr


@dataclass(frozen=True)
class Call(Expr):
    """A function of `linkspec.catalogue.functions`."""

    function: str
    arguments: tuple[Expr, ...]


@dataclass(frozen=True)
class Operation(Expr):
    """One of `+ - * / negate = != < <= > >= between in and or not is_missing`.

    `between` has three operands; `in` has the value, then the choices; `and` and `or` have two or more.
    A date less a date is a number of days, and a date plus or less a number is a date.
    """

    operator: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class RawSql(Expr):
    """`sql("…")`: one scalar expression. `names` pairs each name in it, as written, with its meaning."""

    text: str
    names: tuple[tuple[str, Expr], ...] = ()


@dataclass(frozen=True)
class Test(Expr):
    """A comparator of `linkspec.catalogue.comparators`, applied to both sides of `field`."""

    __test__ = False

    comparator: str
    field: str
    threshold: float | None = None
    grams: int | None = None  # the q of q-grams; None means tokens
    other: str | None = None  # the second field of `swapped with`


def children(expr: Expr) -> list[Expr]:
    if isinstance(expr, RawSql):
        return [meaning for _, meaning in expr.names]
    parts = [getattr(expr, part.name) for part in fields(expr)]
    flat = [child for part in parts for child in (part if isinstance(part, tuple) else (part,))]
    return [child for child in flat if isinstance(child, Expr)]


def walk(expr: Expr) -> Iterator[Expr]:
    """`expr` and every expression below it, parents first."""
    yield expr
    for child in children(expr):
        yield from walk(child)


def columns_in(expr: Expr) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in walk(expr) if isinstance(node, Column)))


def fields_in(expr: Expr) -> tuple[str, ...]:
    names: list[str | None] = []
    for node in walk(expr):
        if isinstance(node, FieldValue):
            names.append(node.name)
        elif isinstance(node, Test):
            names += [node.field, node.other]
    return tuple(dict.fromkeys(name for name in names if name is not None))

"""Syntax trees of expressions to checked expressions. A subclass says what the names mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle, islice

from lark import Tree

from linkspec import limits
from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.functions import FUNCTIONS, Function
from linkspec.errors import LinkspecError
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import Call, Column, Constant, Expr, Kind, Operation, RawSql, children
from linkspec.language.kinds import (
    A_KIND,
    Typed,
    as_kind,
    common_kind,
    date_literal,
    is_blank,
    is_literal,
    looks_like,
    spelt_like,
)
from linkspec.language.names import suggestion
from linkspec.language.parser import too_deep
from linkspec.language.syntax import (
    Node,
    blame,
    branches,
    canonical,
    mistake,
    number_of,
    text_of,
    tokens,
    written,
)

RARE_WORDS = "rare_words"
_WORDS = {
    "true": Constant("boolean", True),
    "false": Constant("boolean", False),
    "missing": Constant("text", None),
}


class Typer:
    def __init__(self, field_types: Mapping[str, str]) -> None:
        self.field_types = field_types

    def look_up(self, name: str, node: Node) -> Expr | None:
        """What a bare name means here, if anything."""
        raise NotImplementedError

    def unknown(self, name: str, node: Node) -> Mistake:
        raise NotImplementedError

    def dotted(self, parts: Sequence[str], node: Node) -> Expr:
        if parts[0] in ("left", "right") and len(parts) == 2:
            message = f"`{parts[0]}.` belongs in a level of `compare`: here there is one record, not a pair"
            raise mistake(node, message, f"write `{parts[1]}` alone")
        raise mistake(
            node, "a name with a dot needs backticks", f"write `{'.'.join(parts)}`, with the backticks"
        )

    def holds_dates(self, node: Tree) -> bool:
        """Whether this is a column of text that the spec elsewhere reads as dates."""
        return False

    def check(self, node: Tree, kind: Kind | None = None) -> Expr:
        """The whole expression, as `kind` if one is given."""
        expr = self.typed_as(node, kind) if kind else self.typed(node)
        parts, depth = _measure(expr, {})
        if depth > limits.MAX_NESTING:
            raise too_deep(node)
        if parts > limits.MAX_EXPRESSION_PARTS:
            message = (
                f"written out in full, this expression has more than {limits.MAX_EXPRESSION_PARTS:,} parts"
            )
            raise mistake(node, message, "make it, or the fields that it names, simpler")
        return expr

    def typed_as(self, node: Tree, kind: Kind) -> Expr:
        return as_kind(self.typed(node, kind), kind, node)

    def typed(self, node: Tree, want: Kind | None = None) -> Expr:
        """`want` settles what the expression leaves open; the result may still be of another kind."""
        below = branches(node)
        match node.data:
            case "literal":
                return self._literal(node)
            case "name":
                return self._name(text_of(tokens(node)[0]), node)
            case "sided":
                return self.dotted([text_of(part) for part in tokens(node, "NAME")], node)
            case "bracketed":
                return self.typed(below[0], want)
            case "call":
                return self._call(node, want)
            case "negative":
                value = self.typed_as(below[0], "number")
                if isinstance(value, Constant) and isinstance(value.value, int | float):
                    return Constant("number", -value.value)
                return Operation("number", "negate", (value,))
            case "arithmetic":
                return self._arithmetic(node, want)
            case "expr" | "conjunction" | "negation":
                return Operation(
                    "boolean", str(tokens(node)[0]), tuple(self.typed_as(x, "boolean") for x in below)
                )
            case "comparison":
                return self._relation(canonical(tokens(node)[0]), node)
            case "between":
                return _negated(self._relation("between", node), bool(tokens(node, "NOT")))
            case "membership":
                return _negated(self._relation("in", node), bool(tokens(node, "NOT")))
            case "absence":
                return _negated(_is_missing(self.typed(below[0])), bool(tokens(node, "NOT")))
        raise mistake(node, "`with` belongs in a level of `compare`", "remove it, and the name after it")

    def _literal(self, node: Tree) -> Expr:
        token = tokens(node)[0]
        if token.type == "NUMBER":
            return Constant("number", number_of(token))
        return date_literal(str(token), node) if token.type == "DATE" else Constant("text", text_of(token))

    def _name(self, name: str, node: Node) -> Expr:
        if meaning := self.look_up(name, node) or _WORDS.get(name):
            return meaning
        raise self.unknown(name, node)

    def _operand(self, node: Tree, want: Kind | None = None) -> Expr:
        expr = self.typed(node, want)
        return as_kind(expr, "date", node) if self.holds_dates(node) or looks_like(expr) == "date" else expr

    def _arithmetic(self, node: Tree, want: Kind | None) -> Expr:
        operator, (first, second) = str(tokens(node)[0]), branches(node)
        if operator in "*/":
            return Operation(
                "number", operator, (self.typed_as(first, "number"), self.typed_as(second, "number"))
            )
        left, right = self._operand(first, want), self._operand(second)
        if operator == "+" and right.kind == "date":
            (left, first), (right, second) = (right, second), (left, first)
        # Text taken from a date is another date, unless the result is to be one.
        from_date = (left.kind, right.kind) == ("date", "text") and want != "date" and not looks_like(right)
        if operator == "-" and (right.kind == "date" or from_date):
            return Operation("number", "-", (as_kind(left, "date", first), as_kind(right, "date", second)))
        for side, where in ((left, first), (right, second)):
            if operator == "+" and side.kind == "text" and is_literal(side) and not looks_like(side):
                raise mistake(where, "`+` adds numbers, and this is text", "join text with `concat(x, y…)`")
        kind: Kind = "date" if left.kind == "date" or (left.kind, want) == ("text", "date") else "number"
        return Operation(kind, operator, (as_kind(left, kind, first), as_kind(right, "number", second)))

    def _relation(self, operator: str, node: Tree) -> Expr:
        orders = operator not in ("=", "!=", "in")
        values = [(self._operand(x) if orders else self.typed(x), x) for x in branches(node)]
        filled = [expr for expr, _ in values if not is_blank(expr)]
        if len(filled) < len(values):
            if operator in ("=", "!=") and filled:
                return _negated(_is_missing(filled[0]), operator == "!=")
            raise mistake(node, "nothing compares with a missing value", "test for it with `is missing`")
        kind = common_kind(values)
        if orders and kind == "text":
            kind = _ordered_kind(values, node)
        if orders and kind in ("list", "point", "boolean"):
            raise mistake(node, f"{A_KIND[kind]} has no order", "use `=` or `!=`")
        if kind == "list" and any(is_literal(expr) for expr in filled):
            raise mistake(node, "a list is compared with one piece of text", 'write `contains(…, "item")`')
        first, *others = (as_kind(expr, kind, where) for expr, where in values)
        operands = (self._spelt_like(first, others[0]), *(self._spelt_like(other, first) for other in others))
        if operator == "between" and _backwards(*others):
            raise mistake(node, "nothing lies between these ends", "put the lower end first")
        return Operation("boolean", operator, operands)

    def _spelt_like(self, literal: Expr, other: Expr) -> Expr:
        return spelt_like(literal, other, self.field_types)

    def _call(self, node: Tree, want: Kind | None) -> Expr:
        head, given = tokens(node)[0], branches(node)
        name = text_of(head)
        if name == "sql":
            return self._raw_sql(node)
        if name == RARE_WORDS:
            message = f"`{name}` depends on all the records, so it can only be a whole key of a block"
            raise mistake(node, message, f"write `block on {name}(FIELD)`, or use `words` or `longest_word`")
        if name in COMPARATORS and name not in FUNCTIONS:
            fix = f"write it with no arguments, in a `compare` for the field: `{comparator_form(name)}`"
            raise mistake(node, f"`{name}` is a test, not a function", fix)
        if name not in FUNCTIONS:
            raise mistake(
                head, f"there is no function `{name}`", suggestion(name, [*FUNCTIONS, "sql"], "functions")
            )
        function = FUNCTIONS[name]
        usage = f"write `{name}({function.usage})`"
        positions = _positions(function, len(given))
        if positions is None:
            count = f"{len(given)} argument{'s' * (len(given) != 1)}"
            raise mistake(node, f"`{name}` cannot take {count}", usage)
        wanted = [function.parameters[position] for position in positions]
        values = [
            (self.typed(x, want if kind == "any" else kind), x) for x, kind in zip(given, wanted, strict=True)
        ]
        same = _same_kind([value for value, kind in zip(values, wanted, strict=True) if kind == "any"], want)
        arguments = []
        for (expr, where), kind, position in zip(values, wanted, positions, strict=True):
            argument = as_kind(expr, same if kind == "any" else kind, where)
            if position in function.constant and not (
                isinstance(argument, Constant) and argument.value is not None
            ):
                raise mistake(where, f"this argument of `{name}` must be written out, not computed", usage)
            arguments.append(argument)
        if function.check and (problem := function.check(tuple(arguments))):
            raise mistake(node, problem, usage)
        for index in range(len(arguments))[_SOUGHT.get(name, slice(0))]:
            arguments[index] = self._spelt_like(arguments[index], arguments[0])
        result = function.result_for(len(given))
        return Call(same if result == "same" else result, name, tuple(arguments))

    def _raw_sql(self, node: Tree) -> Expr:
        from linkspec.compiler.raw_sql import names_in, rewritten

        given = [self.typed(argument) for argument in branches(node)]
        if (
            len(given) != 1
            or not isinstance(given[0], Constant)
            or not isinstance(text := given[0].value, str)
        ):
            raise mistake(node, "`sql` takes one piece of quoted text", 'write `sql("upper(surname)")`')
        try:
            names = tuple((name, self._sql_name(name, node)) for name in names_in(text))
            _, kind = rewritten(
                RawSql("text", text, tuple((name, Constant(x.kind, None)) for name, x in names))
            )
        except LinkspecError as error:
            raise blame(node, error, "write one scalar SQL expression") from None
        return RawSql(kind, text, names)

    def _sql_name(self, name: str, node: Node) -> Expr:
        side, _, rest = name.partition(".")
        return (
            self.dotted((side, rest), node) if side in ("left", "right") and rest else self._name(name, node)
        )


# The arguments that a function looks for in its first.
_SOUGHT = {"nullif": slice(1, None), "recode": slice(1, None, 2), "contains": slice(1, 2)}


def comparator_form(name: str) -> str:
    """A test as it might be written."""
    comparator = COMPARATORS[name]
    if comparator.operator:
        return f"{name} {comparator.operator} {'0.9' if comparator.highest == 1 else '1'}"
    return f"{name} with FIELD" if comparator.other else name


def _negated(condition: Expr, negate: bool) -> Expr:
    return Operation("boolean", "not", (condition,)) if negate else condition


def _is_missing(value: Expr) -> Expr:
    return Operation("boolean", "is_missing", (value,))


def _backwards(low: Expr, high: Expr) -> bool:
    if not (isinstance(low, Constant) and isinstance(high, Constant)):
        return False
    if low.kind == "number":
        return float(low.value or 0) > float(high.value or 0)
    return low.kind == "date" and str(low.value) > str(high.value)


def _ordered_kind(values: Sequence[Typed], node: Tree) -> Kind:
    """As text, "10" comes before "9" and dates sort by their first digits: seldom what was meant."""
    if not any(isinstance(expr, Column) for expr, _ in values):
        return "text"
    if any(looks_like(expr) == "number" for expr, _ in values):
        return "number"
    literal = next(((expr, where) for expr, where in values if isinstance(expr, Constant)), None)
    if literal and str(literal[0].value)[0].isdigit():
        date_literal(str(literal[0].value), literal[1])
    if all(isinstance(expr, Column) for expr, _ in values):
        fix = (
            f"say which: declare `{written(values[0][1])}` as a field, or write `{written(values[0][1])} + 0`"
        )
        raise mistake(node, "these columns could be ordered as numbers, dates or text", fix + " for numbers")
    return "text"


def _same_kind(values: Sequence[Typed], want: Kind | None) -> Kind:
    """In `coalesce(code, 0)` the 0 must not turn the code 007 into the number 7."""
    computed = [(expr, node) for expr, node in values if not is_literal(expr)]
    if computed and all(expr.kind == "text" for expr, _ in computed):
        return want if want and any(expr.kind == want for expr, _ in values) else "text"
    if not computed and any(expr.kind == "text" and not is_blank(expr) for expr, _ in values):
        return "text"
    return common_kind(values)


def _positions(function: Function, count: int) -> list[int] | None:
    """The parameter that each of `count` arguments fills, or None if there cannot be so many or so few."""
    declared = range(len(function.parameters))
    extra = count - len(declared)
    if count < function.required or (extra > 0 and (not function.repeats or extra % function.repeats)):
        return None
    return [*declared[:count], *islice(cycle(declared[-function.repeats :]), max(extra, 0))]


def _measure(expr: Expr, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """The parts and depth of `expr` written out in full, found without writing it out."""
    if id(expr) not in known:
        below = [_measure(child, known) for child in children(expr)]
        parts = sum(count for count, _ in below)
        known[id(expr)] = 1 + parts, 1 + max((depth for _, depth in below), default=0)
    return known[id(expr)]

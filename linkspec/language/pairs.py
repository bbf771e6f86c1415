"""What names mean once records are cleaned: fields in a key, and tests and sides in a level."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from lark import Token, Tree

from linkspec.catalogue.comparators import COMPARATORS, Comparator
from linkspec.catalogue.types import TYPES
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import Expr, FieldValue, Kind, Side, Test
from linkspec.language.kinds import A_KIND
from linkspec.language.names import as_typed, listing, nearest, suggestion
from linkspec.language.syntax import (
    Node,
    branches,
    canonical,
    mistake,
    number_of,
    text_of,
    tokens,
    whole_number,
    written,
)
from linkspec.language.typer import Typer, comparator_form

_LONGEST_GRAM = 10
_MOST_CHARACTERS = 1_000


class FieldTyper(Typer):
    """In a key or an `impossible` rule, a name is a field."""

    def __init__(self, field_types: Mapping[str, str], is_excused: Callable[[str], bool]) -> None:
        super().__init__(field_types)
        self.is_excused = is_excused

    def kind_of(self, field: str) -> Kind:
        return TYPES[self.field_types[field]].kind

    def look_up(self, name: str, node: Node) -> Expr | None:
        return FieldValue(self.kind_of(name), name) if name in self.field_types else None

    def unknown(self, name: str, node: Node) -> Mistake:
        if self.is_excused(name):
            return Mistake()
        fix = suggestion(name, self.field_types, "fields")
        if not nearest(name, self.field_types):
            fix = f"a column must be declared first, as `field {as_typed(name)}: text`"
        return mistake(node, f"there is no field `{name}`", fix)


class LevelTyper(FieldTyper):
    """In a level of `field`, a bare name is a test, and a field has a side."""

    def __init__(self, field: str, field_types: Mapping[str, str], is_excused: Callable[[str], bool]) -> None:
        super().__init__(field_types, is_excused)
        self.field = field

    def look_up(self, name: str, node: Node) -> Expr | None:
        return None

    def unknown(self, name: str, node: Node) -> Mistake:
        if name in self.field_types:
            fix = f"write `left.{as_typed(name)}` or `right.{as_typed(name)}`"
            return mistake(node, f"a level sees two records: which one's `{name}` is this?", fix)
        if name in ("m", "u", "M", "U"):
            return mistake(node, f"`{name}` is not a test", f"write `{name.lower()} = 0.9` after the test")
        if self.is_excused(name):
            return Mistake()
        fix = suggestion(name, [*self._tests_for(self.kind_of(self.field)), "else"], "tests")
        if match := nearest(name, COMPARATORS):
            fix = f"did you mean `{match}`?"
        return mistake(node, f"there is no test `{name}`", fix)

    def dotted(self, parts: Sequence[str], node: Node) -> Expr:
        if len(parts) != 2 or parts[0] not in ("left", "right"):
            name = as_typed(parts[-1])
            raise mistake(
                node,
                "the two records of a pair are `left` and `right`",
                f"write `left.{name}` or `right.{name}`",
            )
        side: Side = "left" if parts[0] == "left" else "right"
        return FieldValue(self._kind_of_known(parts[1], node), parts[1], side)

    def typed(self, node: Tree, want: Kind | None = None) -> Expr:
        head = branches(node)[0] if node.data == "comparison" else node
        if head.data in ("name", "call", "paired") and (name := text_of(tokens(head)[0])) in COMPARATORS:
            return self._test(COMPARATORS[name], head, node)
        if node.data == "paired":
            paired = [name for name, comparator in COMPARATORS.items() if comparator.other]
            raise mistake(
                node, f"`{tokens(node)[0]}` does not go with `with`", f"write {listing(paired, 'or')}"
            )
        return super().typed(node, want)

    def _kind_of_known(self, field: str, node: Node) -> Kind:
        if field not in self.field_types:
            raise super().unknown(field, node)
        return self.kind_of(field)

    def _tests_for(self, kind: Kind) -> list[str]:
        return [name for name, comparator in COMPARATORS.items() if kind in comparator.kinds]

    def _test(self, comparator: Comparator, head: Tree, node: Tree) -> Test:
        name, kind = comparator.name, self.kind_of(self.field)
        if kind not in comparator.kinds:
            fix = f"use {listing(self._tests_for(kind), 'or')}; or change the field's type"
            raise mistake(head, f"`{name}` does not apply to `{self.field}`, which is {A_KIND[kind]}", fix)
        operator = canonical(tokens(node)[0]) if node is not head else None
        has_right_form = (
            operator == comparator.operator
            and (head.data == "paired") == comparator.other
            and (head.data != "call" or (comparator.grams and _is_number(*branches(head))))
        )
        if not has_right_form:
            fix = f"write `{comparator_form(name)}`"
            if comparator.grams:
                fix += f", or `{name}(3) {comparator.operator} …` to compare runs of 3 characters"
            raise mistake(node, f"`{name}` is not written this way", fix)
        grams = other = None
        if head.data == "call":
            if kind == "list":
                raise mistake(
                    head, "a list is compared by its items, not by q-grams", f"write `{name}` alone"
                )
            grams = whole_number(branches(head)[0], "the length of a q-gram", 1, _LONGEST_GRAM)
        if head.data == "paired":
            other = self._other_field(tokens(head)[-1], name)
        threshold = _threshold(comparator, branches(node)[1]) if operator else None
        return Test("boolean", name, self.field, threshold, grams, other)

    def _other_field(self, token: Token, test: str) -> str:
        other, kind = text_of(token), self.kind_of(self.field)
        if other == self.field:
            raise mistake(token, f"`{other}` cannot be {test} with itself", "name the other field")
        if self._kind_of_known(other, token) != kind:
            message = f"`{self.field}` is {A_KIND[kind]} and `{other}` is {A_KIND[self.kind_of(other)]}"
            raise mistake(token, f"{message}, so they cannot be {test}", "name a field of the same kind")
        return other


def _is_number(*nodes: Tree) -> bool:
    return len(nodes) == 1 and nodes[0].data == "literal" and bool(tokens(nodes[0], "NUMBER"))


def _threshold(comparator: Comparator, node: Tree) -> float:
    name = comparator.name
    if not _is_number(node):
        raise mistake(
            node, f"the threshold of `{name}` is a number of 0 or more", f"write `{comparator_form(name)}`"
        )
    if comparator.whole:
        return whole_number(
            node, f"the threshold of `{name}`", int(comparator.operator == ">="), _MOST_CHARACTERS
        )
    value = number_of(node)
    if comparator.highest is not None and value > comparator.highest:
        fix = f"did you mean {written(node).rstrip('%')}%?"
        raise mistake(
            node, f"`{name}` is never above {comparator.highest:g}", fix if value <= 100 else "lower it"
        )
    if comparator.operator == ">=" and value == 0:
        raise mistake(node, f"every pair has `{name} >= 0`", "raise the threshold, or write `else`")
    if comparator.operator == "<=" and comparator.highest is None and written(node).endswith("%"):
        raise mistake(node, f"`{name}` is not a share", "write a plain number, or use `relative_difference`")
    if comparator.operator == ">=" and value > 1 and value != int(value):
        raise mistake(node, f"a threshold of `{name}` above 1 is a count", "write a whole number")
    return value

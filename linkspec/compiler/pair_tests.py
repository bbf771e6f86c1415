"""Tests and keys as SQL over a pair's records, `l` and `r`, and their values, `l_FIELD` and `r_FIELD`."""

from __future__ import annotations

from dataclasses import dataclass

from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.forms import FORMS, form_sql
from linkspec.catalogue.types import TYPES
from linkspec.compiler.design import Design, identity, is_whole
from linkspec.compiler.expressions import Scope
from linkspec.compiler.steps import Dialect
from linkspec.language.expressions import Expr, FieldValue, Kind, Test, walk
from linkspec.language.spec import Key, Spec

_PREPARED = (*FORMS, "full_name")


@dataclass(frozen=True)
class Form:
    """One column of a field's table of values."""

    field: str
    form: str
    size: int | None = None

    @property
    def column(self) -> str:
        return (
            f"{self.form}_form{'' if self.size is None else self.size}"
            if self.form in _PREPARED
            else self.form
        )


def kind_of(spec: Spec, field: str) -> Kind:
    return TYPES[spec.fields[field].type].kind


def _form(spec: Spec, node: Test | FieldValue) -> Form:
    if isinstance(node, FieldValue):
        return Form(node.name, "date" if kind_of(spec, node.name) == "date" else "value")
    comparator = COMPARATORS[node.comparator]
    form, kind = comparator.form, kind_of(spec, node.field)
    if (form, kind) == ("number", "number") or (form, kind, node.grams) == ("tokens", "list", None):
        form = "value"
    return Form(node.field, form, comparator.size(node.threshold, node.grams))


def forms_needed(spec: Spec) -> list[Form]:
    """Beside the value, code and band that every field has."""
    tests = [level.test for comparison in spec.comparisons for level in comparison.levels if level.test]
    nodes = [node for test in tests for node in walk(test) if isinstance(node, Test | FieldValue)]
    forms = dict.fromkeys(_form(spec, node) for node in nodes)
    return [form for form in forms if form.form in _PREPARED]


class PairTests:
    def __init__(self, dialect: Dialect, design: Design) -> None:
        self._dialect, self._design, self._spec = dialect, design, design.spec
        self.joined: dict[tuple[str, str], str] = {}  # each side and field whose values have been named

    def column(self, side: str, form: Form) -> str:
        if form.form == "code":
            return self._column(side, f"code_{form.field}")
        alias = self.joined[side, form.field] = self._dialect.identifier(f"{side}_{form.field}")
        return f"{alias}.{form.column}"

    def level(self, test: Expr) -> str:
        """Two records of one source have no left and right, so a test passes if it does either way round."""
        forward = self._scope("l", "r").sql(test)
        if not self._design.pairing.within or not any(isinstance(node, FieldValue) for node in walk(test)):
            return forward
        either = "({{ forward }} OR (l.source = r.source AND {{ backward }}))"
        return self._dialect.snippet(either, forward=forward, backward=self._scope("r", "l").sql(test))

    def key_column(self, key: Key) -> str:
        """The column of `keyed` that holds a key."""
        if not is_whole(key):
            return f"key_{self._design.keys.index(identity(key)) + 1}"
        assert isinstance(key.value, FieldValue)
        return f"code_{key.value.name}"

    def key_value(self, key: Key) -> str | None:
        """A key over the columns `value_FIELD`, unless a field's code is the key already."""
        is_days = key.within is not None and key.value.kind == "date"
        if is_whole(key):
            return None

        def field(node: FieldValue) -> str:
            value = self._dialect.identifier(f"value_{node.name}")
            return form_sql(self._dialect, "date", "date", value) if node.kind == "date" else value

        scope = Scope(self._dialect, field=field)
        if is_days:
            return form_sql(
                self._dialect, "number", "date", self._dialect.macros.digits_from_date(scope.sql(key.value))
            )
        return scope.sql(key.value)

    def key_agrees(self, key: Key) -> str:
        left, right = (self._column(side, self.key_column(key)) for side in "lr")
        if key.value.kind == "list":
            return str(self._dialect.macros.share_an_item(left, right))
        name = "exact" if key.within is None else "relative_difference" if key.relative else "difference"
        return self._dialect.snippet(COMPARATORS[name].sql, l=left, r=right, t=_number(key.within))

    def _column(self, side: str, column: str) -> str:
        return f"{side}.{self._dialect.identifier(column)}"

    def _scope(self, left: str, right: str) -> Scope:
        def field(node: FieldValue) -> str:
            return self.column(left if node.side == "left" else right, _form(self._spec, node))

        def test(node: Test) -> str:
            def sides(form: Form, prefix: str = "") -> dict[str, str]:
                return {prefix + "l": self.column(left, form), prefix + "r": self.column(right, form)}

            other = sides(Form(node.other, "value"), "other_") if node.other else {}
            sql = COMPARATORS[node.comparator].sql
            return self._dialect.snippet(
                sql, **sides(_form(self._spec, node)), **other, t=_number(node.threshold)
            )

        return Scope(self._dialect, field=field, test=test)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return str(int(value)) if value == int(value) and abs(value) < 1e9 else repr(float(value))

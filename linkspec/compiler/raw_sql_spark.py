"""`sql("…")` for Spark: the checked tree, printed with each function's twin. What has no twin is refused."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from linkspec.compiler.lookup import ask
from linkspec.compiler.raw_sql import Node, parameter_tree
from linkspec.compiler.raw_sql_twins import CASTS, TWINS
from linkspec.compiler.steps import dialect
from linkspec.errors import LinkspecError
from linkspec.language.expressions import RawSql, walk
from linkspec.language.spec import Spec

_LONGEST = 500_000  # characters
# DuckDB's types, each with its letter in `TWINS` and its name in Spark.
_TYPES = {
    "VARCHAR": ("t", "STRING"),
    "(?:TINY|SMALL|BIG)INT|INTEGER": ("i", r"\g<0>"),
    r"DOUBLE|FLOAT|DECIMAL\(.*\)": ("n", r"\g<0>"),
    "DATE|TIMESTAMP": ("d", "DATE"),
    "BOOLEAN": ("b", "BOOLEAN"),
    r"VARCHAR\[\]": ("l", "ARRAY<STRING>"),
    "INTERVAL": ("v", "INTERVAL"),
    '"NULL"': (".", "VOID"),
}
_OPERATORS = {
    "COMPARE_EQUAL": "{} = {}",
    "COMPARE_NOTEQUAL": "{} <> {}",
    "COMPARE_LESSTHAN": "{} < {}",
    "COMPARE_GREATERTHAN": "{} > {}",
    "COMPARE_LESSTHANOREQUALTO": "{} <= {}",
    "COMPARE_GREATERTHANOREQUALTO": "{} >= {}",
    "COMPARE_DISTINCT_FROM": "{} IS DISTINCT FROM {}",
    "COMPARE_NOT_DISTINCT_FROM": "{} IS NOT DISTINCT FROM {}",
    "COMPARE_BETWEEN": "{} BETWEEN {} AND {}",
    "OPERATOR_IS_NULL": "{} IS NULL",
    "OPERATOR_IS_NOT_NULL": "{} IS NOT NULL",
    "OPERATOR_NOT": "NOT {}",
}
_AS_FUNCTIONS = {
    "ARRAY_EXTRACT": "list_extract",
    "ARRAY_SLICE": "list_slice",
    "ARRAY_CONSTRUCTOR": "list_value",
}
_BY_PART = ("date_part", "date_trunc", "date_diff", "date_sub")


@dataclass(frozen=True)
class _Value:
    """In DuckDB a failure anywhere makes the whole result missing. `fails` says when that would happen."""

    sql: str
    letter: str
    type: str
    fails: str | None = None
    literal: str | None = None


def refuse_what_has_no_twin(spec: Spec) -> None:
    """Before any work, and not at the step that needs it."""
    expressions = [
        *(value for field in spec.fields.values() for value in field.values.values()),
        *(value for source in spec.sources.values() for value in (source.truth, source.where)),
        *(level.test for comparison in spec.comparisons for level in comparison.levels),
        *(key.value for block in (*spec.accepts, *spec.blocks) for key in block.keys),
        *(spec.fuse.impossible if spec.fuse else ()),
    ]
    for node in (node for expression in expressions if expression for node in walk(expression)):
        if isinstance(node, RawSql):
            for_spark(node)


@cache
def for_spark(expr: RawSql) -> str:
    """As `raw_sql.rewritten`."""
    tree = parameter_tree(expr)
    value = _Printer(expr, tree).value(tree["statements"][0]["node"]["select_list"][0])
    return _tried(value)


def _tried(value: _Value) -> str:
    return f"CASE WHEN {value.fails} THEN NULL ELSE {value.sql} END" if value.fails else value.sql


def _any(conditions: Iterable[str | None]) -> str | None:
    present = list(dict.fromkeys(filter(None, conditions)))
    return f"({' OR '.join(present)})" if present else None


class _Printer:
    def __init__(self, expr: RawSql, tree: Node) -> None:
        self._text, self._tree, self._spark = expr.text, tree, dialect("spark")
        self._kinds = {f"linkspec_{n}_": meaning.kind for n, (_, meaning) in enumerate(expr.names, 1)}

    def value(self, node: Node) -> _Value:
        letter, type = self._type(node)
        if "column_names" in node:
            return _Value(node["column_names"][0], letter, type)
        if "literal" in node:
            if node["literal"]["kind"] == "NULL_LITERAL":
                return _Value("NULL", ".", "VOID")
            text = node["literal"]["text"]
            sql = self._spark.literal(text) if letter == "t" else f"({text})"
            return _Value(sql, letter, type, literal=text)
        sql, fails = self._compound(node, letter, type)
        if len(sql) + len(fails or "") > _LONGEST:
            raise self._refusal("so many nested calls")
        exact = f"CAST({sql} AS {type})" if letter in "ind" and node["class"] != "CAST" else f"({sql})"
        return _Value(exact, letter, type, fails)

    def _compound(self, node: Node, letter: str, type: str) -> tuple[str, str | None]:
        kind = node["type"]
        if node["class"] == "CAST":
            value = self.value(node["child"])
            cast = self._cast(value, letter, type, node["type_expr"]["type_name"])
            return cast, _any([value.fails, None if node["try_cast"] else self._failed(cast, [value])])
        if node["class"] == "CASE":
            branches = [(self.value(c["when_expr"]), self.value(c["then_expr"])) for c in node["case_checks"]]
            return self._case(branches, self.value(node["else_expr"]))
        if node["class"] == "FUNCTION":
            return self._call(
                node["function_name"].lower(), [self.value(a["expression"]) for a in node["arguments"]]
            )
        nodes = node.get("children") or [
            node[k] for k in ("left", "right", "input", "lower", "upper") if k in node
        ]
        if kind == "ARRAY_SLICE":  # An end that is left out is an empty list.
            ends = [_Value(end, "i", "INTEGER") for end in ("1", "(-1)", "NULL")]
            values = [
                ends[n - 1] if n and "arguments" in part and not part["arguments"] else self.value(part)
                for n, part in enumerate(nodes)
            ]
        else:
            values = [self.value(part) for part in nodes]
        if kind in _AS_FUNCTIONS:
            return self._call(_AS_FUNCTIONS[kind], values)
        if kind == "OPERATOR_TRY":
            return _tried(values[0]), None
        if kind == "OPERATOR_COALESCE":
            known = [
                (_Value(f"{value.sql} IS NOT NULL", "b", "", value.fails), value) for value in values[:-1]
            ]
            return f"coalesce({', '.join(value.sql for value in values)})", self._case(known, values[-1])[1]
        parts = [value.sql for value in self._alike(values)]
        if kind.startswith("CONJUNCTION"):
            sql = f" {kind.rpartition('_')[2]} ".join(parts)
        elif kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
            sql = f"{parts[0]} {'NOT ' * ('NOT' in kind)}IN ({', '.join(parts[1:])})"
        elif kind in _OPERATORS:
            sql = _OPERATORS[kind].format(*parts)
        else:
            raise self._refusal(kind.lower().replace("_", " "))
        return sql, _any(value.fails for value in values)

    def _alike(self, values: Sequence[_Value]) -> list[_Value]:
        """DuckDB reads text that is compared with another type as that type."""
        other = next((value for value in values if value.letter not in "t."), None)
        return [
            self._as(value, other.letter, other.type) if other and value.letter == "t" else value
            for value in values
        ]

    def _as(self, value: _Value, letter: str, type: str) -> _Value:
        sql = self._cast(value, letter, type, type)
        return _Value(f"({sql})", letter, type, _any([value.fails, self._failed(sql, [value])]))

    def _case(self, branches: Sequence[tuple[_Value, _Value]], otherwise: _Value) -> tuple[str, str | None]:
        sql = "".join(f" WHEN {test.sql} THEN {result.sql}" for test, result in branches)
        fails = "".join(
            (f" WHEN {test.fails} THEN TRUE" if test.fails else "")
            + f" WHEN {test.sql} THEN {result.fails or 'FALSE'}"
            for test, result in branches
        )
        can_fail = otherwise.fails or any(value.fails for branch in branches for value in branch)
        fails = f"CASE{fails} ELSE {otherwise.fails or 'FALSE'} END"
        return f"CASE{sql} ELSE {otherwise.sql} END", fails if can_fail else None

    def _cast(self, value: _Value, letter: str, type: str, written: str) -> str:
        if value.letter == "." or (value.type.startswith("DECIMAL") and letter in "ti"):
            return f"TRY_CAST({'round' * (letter == 'i')}({value.sql}) AS {type})"
        template = next(
            (sql for types, sql in CASTS.items() if re.fullmatch(types, value.letter + letter)), None
        )
        if template is None or written.upper().startswith("TIMESTAMP"):
            raise self._refusal(f"this CAST to {written}")
        return self._spark.snippet(template, x=value.sql, type=type)

    def _call(self, name: str, values: list[_Value]) -> tuple[str, str | None]:
        name = name.replace("datediff", "date_diff")
        if name == "if":
            return self._case([(values[0], values[1])], values[2])
        if name in _BY_PART:
            name += ":" + str(values.pop(0).literal).lower().removesuffix("s")
        if name == "regexp_replace" and values[3:]:
            name += f":{values.pop().literal}"
        if name in ("concat", "concat_ws") or (name == "||" and values[0].letter != "l"):
            values = [value if value.letter in "t." else self._as(value, "t", "STRING") for value in values]
        template = self._twin(name, values)
        a = [value.sql for value in values]
        names = {
            "name": name,
            "types": [value.letter for value in values],
            "v": [value.literal for value in values],
        }
        try:
            sql = self._spark.snippet(template.lstrip("!"), a=a, **dict(zip("xy", a, strict=False)), **names)
        except ValueError as error:
            raise self._refusal(str(error)) from None
        own = self._failed(sql, values) if template.startswith("!") else None
        return sql, _any([*(value.fails for value in values), own])

    def _twin(self, name: str, values: Sequence[_Value]) -> str:
        letters = "".join(
            value.letter.upper() if value.literal is not None else value.letter for value in values
        )
        for (names, types), template in TWINS.items():
            # A small letter takes a literal too.
            pattern = re.sub(
                r"\[([a-z]+)\]|([a-z])", lambda m: f"[{m[1] or m[2]}{(m[1] or m[2]).upper()}.]", types
            )
            if name in names.split() and re.fullmatch(pattern, letters):
                return template
        raise self._refusal(f"`{name}` with these arguments")

    def _failed(self, sql: str, values: Sequence[_Value]) -> str:
        known = (f"{value.sql} IS NOT NULL" for value in values if value.literal is None)
        return f"({' AND '.join([*known, f'({sql}) IS NULL'])})"

    def _type(self, node: Node) -> tuple[str, str]:
        statement = self._tree["statements"][0]
        alone = {
            **self._tree,
            "statements": [{**statement, "node": {**statement["node"], "select_list": [node]}}],
        }
        sql = ask("SELECT json_deserialize_sql(?)", json.dumps(alone)).removeprefix("SELECT ")
        found = ask(dialect("duckdb").render("values/raw_type", sql=sql, kinds=self._kinds))
        for pattern, (letter, name) in _TYPES.items():
            if match := re.fullmatch(pattern, found):
                return letter, match.expand(name)
        raise self._refusal(f"a value of type {found}")

    def _refusal(self, what: str) -> LinkspecError:
        return LinkspecError(
            f'sql("{self._text}") cannot run on Spark, which has no exact twin of {what}',
            "use the spec's own functions, or --engine duckdb",
        )
